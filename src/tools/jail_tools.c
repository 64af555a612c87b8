#include "tools/jail_tools.h"

#include "tools/jail_call.h"
#include "json/quote.h"

#define ROW_SERVED_IN_JAIL(name, handler) {name, handler},
#define ROW_SERVED_BY_MODULE(name, handler)
#define TOOL(name, server, handler, ...) ROW_##server(name, handler)

static const struct {
    const char *name;
    bool (*run)(struct jail_call *call);
} tools[] = {
#include "protocol/tools.def"
};

static int helper = -1;

void
jail_tools_watch(int socket)
{
    helper = socket;
}

bool
jail_call_succeed(struct jail_call *call, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&call->message, format, arguments);
    va_end(arguments);
    return true;
}

bool
jail_call_fail(struct jail_call *call, const char *format, ...)
{
    va_list arguments;

    buffer_free(&call->message);
    va_start(arguments, format);
    buffer_vprintf(&call->message, format, arguments);
    va_end(arguments);
    return false;
}

bool
jail_call_fail_too_large(struct jail_call *call)
{
    return jail_call_fail(call, "The answer would be over %u MiB.", MAX_ANSWER_MIB);
}

static bool
run(struct jail_call *call, struct span name)
{
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        if (span_is(name, tools[i].name))
            return tools[i].run(call);
    }
    return jail_call_fail(call, "Unknown tool: %.*s", (int)name.size, name.data);
}

static void
close_answer(struct jail_call *call, const char *last_key)
{
    buffer_printf(call->answer, "\"%s\":", last_key);
    jtext_add_quoted(call->answer, buffer_span(&call->message));
    buffer_add_byte(call->answer, '}');
}

static bool
close_success(struct jail_call *call)
{
    close_answer(call, "summary");
    if (call->answer->failed || call->message.failed)
        return jail_call_fail(call, "The tool ran out of memory.");
    return call->answer->size <= FRAME_MAX_TOOL || jail_call_fail_too_large(call);
}

bool
jail_tool_run(struct span name, struct span arguments, struct buffer *answer)
{
    struct jail_call call = {.arguments = arguments, .answer = answer, .helper = helper};

    buffer_add_byte(answer, '{');
    bool succeeded = run(&call, name) && close_success(&call);

    if (!succeeded) {
        buffer_free(answer);
        buffer_add_byte(answer, '{');
        if (!call.details.failed)
            buffer_add(answer, buffer_span(&call.details));
        close_answer(&call, "message");
    }
    buffer_free(&call.details);
    buffer_free(&call.message);
    return succeeded;
}
