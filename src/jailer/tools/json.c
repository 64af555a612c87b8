/* json_parse and json_stringify. Neither builds a tree, so numbers stay as they were written. */

#include "base/utf8.h"
#include "jailer/tools/tools.h"
#include "json/quote.h"
#include "json/scan.h"
#include "json/walk.h"

#define PRETTY_INDENT 2

bool
jail_add_parsed(struct tool_call *call, struct span text, const char *source)
{
    struct jtext_error error;

    text = utf8_skip_bom(text);
    if (!jtext_valid(text, &error))
        return tool_call_fail(call, "%s is not valid JSON: %s at line %zu, column %zu.", source,
                              error.message, error.line, error.column);

    buffer_add_string(call->answer, "\"value\":");
    jtext_add_formatted(call->answer, text, 0);
    buffer_add_byte(call->answer, ',');

    /* The answer adds a level of its own. */
    struct jtext_scanner scanner = {0};
    if (!jtext_scan(&scanner, buffer_span(call->answer)))
        return tool_call_fail(call, "%s is nested deeper than %d levels.", source,
                              JTEXT_MAX_DEPTH - 1);

    return tool_call_succeed(call, "%s holds %s.", source, jtext_type_name(jtext_type_of(text)));
}

bool
tool_json_parse(struct tool_call *call)
{
    AUTO_BUFFER struct buffer text = {0};

    jtext_add_unquoted(&text, jtext_member(call->arguments, "text"));
    if (text.failed)
        return tool_call_fail(call, "The tool ran out of memory.");
    return jail_add_parsed(call, buffer_span(&text), "The text");
}

bool
tool_json_stringify(struct tool_call *call)
{
    AUTO_BUFFER struct buffer text = {0};
    struct span value = jtext_member(call->arguments, "value");
    unsigned indent = span_is(jtext_member(call->arguments, "pretty"), "true") ? PRETTY_INDENT : 0;

    if (value.size == 0)
        value = span_of("null");
    if (!jtext_add_formatted_within(&text, value, indent, FRAME_MAX_TOOL))
        return tool_call_fail_too_large(call);

    buffer_add_string(call->answer, "\"value\":");
    jtext_add_quoted(call->answer, buffer_span(&text));
    buffer_add_byte(call->answer, ',');
    call->answer->failed |= text.failed;
    return tool_call_succeed(call, "Wrote %s as JSON text.", jtext_type_name(jtext_type_of(value)));
}
