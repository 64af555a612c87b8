/* One call of a built-in tool, in the process that serves it. */

#ifndef MINIAPP_PROTOCOL_TOOL_CALL_H
#define MINIAPP_PROTOCOL_TOOL_CALL_H

#include "base/buffer.h"
#include "protocol/frame.h"

#define MAX_ANSWER_MIB (FRAME_MAX_TOOL / (1024 * 1024))

struct tool_call {
    struct span arguments;
    struct buffer *answer; /* an open object: a tool adds members, each followed by a comma */
    struct buffer message; /* the summary, or why the tool failed */
    struct buffer details; /* further members of a failure, in the form of the answer's */
    int helper;            /* hangs up when the answer is no longer wanted; or -1 */
};

/* Sets the message. The first returns true and the second false, as a tool then does. */
bool tool_call_succeed(struct tool_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool tool_call_fail(struct tool_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool tool_call_fail_too_large(struct tool_call *call);

struct tool_handler {
    const char *name;
    bool (*run)(struct tool_call *call);
};

/*
 * Runs the handler of that name, from a table that ends with a NULL one. The arguments have passed
 * the tool's schema. On success the answer is the result, else the payload of FRAME_TOOL_ERROR.
 */
bool tool_call_run(struct tool_call *call, const struct tool_handler *handlers, struct span name);

#define DECLARE_SERVED_BY_MODULE(handler)
#define DECLARE_SERVED_IN_JAIL(handler)  bool handler(struct tool_call *call);
#define DECLARE_SERVED_BY_STORE          DECLARE_SERVED_IN_JAIL
#define TOOL(name, server, handler, ...) DECLARE_##server(handler)
#include "protocol/tools.def"
#undef TOOL

#endif
