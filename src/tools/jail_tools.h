/* The built-in tools that run inside the jail, in a process that is sealed like the guest. */

#ifndef MINIAPP_TOOLS_JAIL_TOOLS_H
#define MINIAPP_TOOLS_JAIL_TOOLS_H

#include "base/buffer.h"

/* A tool that waits gives up when the other end of `socket` closes. */
void jail_tools_watch(int socket);

/*
 * `arguments` have passed the tool's schema. On success `answer` gets the result as JSON text,
 * and otherwise the payload of FRAME_TOOL_ERROR.
 */
bool jail_tool_run(struct span name, struct span arguments, struct buffer *answer);

#endif
