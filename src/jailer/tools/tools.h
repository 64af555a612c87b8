/* The built-in tools that run inside the jail, in a process that is sealed like the guest. */

#ifndef MINIAPP_JAILER_TOOLS_TOOLS_H
#define MINIAPP_JAILER_TOOLS_TOOLS_H

#include "protocol/tool_call.h"

/* A tool that waits gives up when the other end of `socket` closes. */
void jail_tools_watch(int socket);

/* As tool_call_run(). */
bool jail_tool_run(struct span name, struct span arguments, struct buffer *answer);

/* Adds the member "value", if `text` is JSON. `source` names the text in the message if not. */
bool jail_add_parsed(struct tool_call *call, struct span text, const char *source);

#endif
