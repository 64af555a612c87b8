/* The built-in tools that read a database, in a miniapp-store process. */

#ifndef MINIAPP_STORE_TOOLS_H
#define MINIAPP_STORE_TOOLS_H

#include "protocol/tool_call.h"

/* As tool_call_run(). */
bool store_tool_run(struct span name, struct span arguments, struct buffer *answer);

#endif
