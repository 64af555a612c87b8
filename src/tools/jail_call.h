/* What the tools that run inside the jail share. */

#ifndef MINIAPP_TOOLS_JAIL_CALL_H
#define MINIAPP_TOOLS_JAIL_CALL_H

#include "base/buffer.h"
#include "protocol/frame.h"

#define MAX_ANSWER_MIB (FRAME_MAX_TOOL / (1024 * 1024))

struct jail_call {
    struct span arguments;
    struct buffer *answer; /* an open object: a tool adds members, each followed by a comma */
    struct buffer message; /* the summary, or why the tool failed */
    struct buffer details; /* further members of a failure, in the form of the answer's */
    int helper;            /* hangs up when the answer is no longer wanted; or -1 */
};

/* Sets the message. The first returns true and the second false, as a tool then does. */
bool jail_call_succeed(struct jail_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool jail_call_fail(struct jail_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool jail_call_fail_too_large(struct jail_call *call);

/* Adds the member "value", if `text` is JSON. `source` names the text in the message if not. */
bool jail_call_add_parsed(struct jail_call *call, struct span text, const char *source);

bool tool_read(struct jail_call *call);
bool tool_read_json(struct jail_call *call);
bool tool_exec(struct jail_call *call);
bool tool_json_parse(struct jail_call *call);
bool tool_json_stringify(struct jail_call *call);

#endif
