#include "protocol/tool_call.h"

#include "json/quote.h"

bool
tool_call_succeed(struct tool_call *call, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&call->message, format, arguments);
    va_end(arguments);
    return true;
}

bool
tool_call_fail(struct tool_call *call, const char *format, ...)
{
    va_list arguments;

    buffer_free(&call->message);
    va_start(arguments, format);
    buffer_vprintf(&call->message, format, arguments);
    va_end(arguments);
    return false;
}

bool
tool_call_fail_too_large(struct tool_call *call)
{
    return tool_call_fail(call, "The answer would be over %u MiB.", MAX_ANSWER_MIB);
}

static bool
run(struct tool_call *call, const struct tool_handler *handler, struct span name)
{
    for (; handler->name; handler++) {
        if (span_is(name, handler->name))
            return handler->run(call);
    }
    return tool_call_fail(call, "Unknown tool: %.*s", (int)name.size, name.data);
}

static void
close_answer(struct tool_call *call, const char *last_key)
{
    buffer_printf(call->answer, "\"%s\":", last_key);
    jtext_add_quoted(call->answer, buffer_span(&call->message));
    buffer_add_byte(call->answer, '}');
}

static bool
close_success(struct tool_call *call)
{
    close_answer(call, "summary");
    if (call->answer->failed || call->message.failed)
        return tool_call_fail(call, "The tool ran out of memory.");
    return call->answer->size <= FRAME_MAX_TOOL || tool_call_fail_too_large(call);
}

bool
tool_call_run(struct tool_call *call, const struct tool_handler *handlers, struct span name)
{
    buffer_add_byte(call->answer, '{');
    bool succeeded = run(call, handlers, name) && close_success(call);

    if (!succeeded) {
        buffer_free(call->answer);
        buffer_add_byte(call->answer, '{');
        if (!call->details.failed)
            buffer_add(call->answer, buffer_span(&call->details));
        close_answer(call, "message");
    }
    buffer_free(&call->details);
    buffer_free(&call->message);
    return succeeded;
}
