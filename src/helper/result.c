#include "helper/result.h"

#include "json/mend.h"
#include "json/quote.h"
#include "json/scan.h"
#include "json/walk.h"

#include <ctype.h>
#include <inttypes.h>

const char *
run_status_name(enum run_status status)
{
    static const char *const names[] = {
        [RUN_OK] = "ok",         [RUN_ERROR] = "error",   [RUN_TIMEOUT] = "timeout",
        [RUN_MEMORY] = "memory", [RUN_KILLED] = "killed",
    };

    return names[status];
}

size_t
result_size(const struct result *result)
{
    return result->value.text.size + result->streams[STREAM_OUT].text.size +
           result->streams[STREAM_ERR].text.size;
}

/* Whatever the guest sent, this is valid JSON. False if some of it was lost. */
static bool
clean_value(const struct output *value, struct buffer *clean)
{
    struct span text = buffer_span(&value->text);
    bool whole = !value->cut && (text.size == 0 || jtext_valid(text, NULL));

    if (value->cut)
        jtext_add_mended(clean, text);
    else if (whole && text.size > 0)
        jtext_add_formatted(clean, text, 0);
    else
        buffer_add_string(clean, "null");
    return whole;
}

static void
take_value_from_output(const struct output *output, struct buffer *value)
{
    struct span text = buffer_span(&output->text);

    if (output->cut || !jtext_valid(text, NULL))
        return;
    value->size = 0;
    jtext_add_formatted(value, text, 0);
}

static void
add_value_as_text(struct buffer *reply, struct span value)
{
    switch (jtext_type_of(value)) {
    case JTEXT_NULL:
        buffer_add_string(reply, "\"\"");
        break;

    case JTEXT_STRING:
        buffer_add(reply, value);
        break;

    default:
        jtext_add_quoted(reply, value);
    }
}

static void
add_lines(struct buffer *reply, struct span text)
{
    buffer_add_byte(reply, '[');
    while (text.size > 0) {
        const char *end = memchr(text.data, '\n', text.size);
        struct span line = span_first(text, end ? (size_t)(end - text.data) : text.size);

        text = span_after(text, line.size + 1);
        while (line.size > 0 && isspace((unsigned char)line.data[line.size - 1]))
            line.size--;

        jtext_add_quoted(reply, line);
        if (text.size > 0)
            buffer_add_byte(reply, ',');
    }
    buffer_add_byte(reply, ']');
}

static void
add_truncated(struct buffer *reply, const struct result *result, bool value_cut)
{
    const struct {
        const char *name;
        bool cut;
    } fields[] = {
        {"stdout", result->streams[STREAM_OUT].cut},
        {"stderr", result->streams[STREAM_ERR].cut},
        {"result", value_cut},
    };
    const char *separator = "";

    buffer_add_string(reply, ",\"truncated\":[");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].cut) {
            buffer_printf(reply, "%s\"%s\"", separator, fields[i].name);
            separator = ",";
        }
    }
    buffer_add_byte(reply, ']');
}

static void
add_milliseconds(struct buffer *reply, const char *name, uint64_t us)
{
    buffer_printf(reply, "\"%s\":%" PRIu64 ".%03" PRIu64 ",", name, us / 1000, us % 1000);
}

static void
add_usage(struct buffer *reply, const struct result *result)
{
    buffer_add_string(reply, ",\"usage\":{");
    add_milliseconds(reply, "wallMs", result->wall_us);
    add_milliseconds(reply, "cpuMs", result->cpu_ns / 1000);
    add_milliseconds(reply, "queueMs", result->queue_us);
    buffer_printf(reply, "\"memoryBytes\":%" PRIu64 "}", result->peak_memory);
}

void
result_render(const struct result *result, const struct request *request, struct buffer *reply)
{
    AUTO_BUFFER struct buffer value = {0};
    bool value_cut = !clean_value(&result->value, &value);

    if (request->runtime->language->is_shell)
        take_value_from_output(&result->streams[STREAM_OUT], &value);

    buffer_printf(reply, "{\"ok\":%s,\"status\":\"%s\",\"result\":",
                  result->status == RUN_OK ? "true" : "false", run_status_name(result->status));
    buffer_add(reply, buffer_span(&value));
    buffer_add_string(reply, ",\"output\":");
    add_value_as_text(reply, buffer_span(&value));

    buffer_add_string(reply, ",\"stdout\":");
    jtext_add_quoted(reply, output_text(&result->streams[STREAM_OUT]));
    buffer_add_string(reply, ",\"stderr\":");
    jtext_add_quoted(reply, output_text(&result->streams[STREAM_ERR]));
    buffer_add_string(reply, ",\"printOutput\":");
    add_lines(reply, output_text(&result->streams[STREAM_OUT]));

    if (result->status != RUN_OK) {
        buffer_add_string(reply, ",\"error\":");
        jtext_add_quoted(reply, buffer_span(&result->error));
    }

    buffer_printf(reply, ",\"exitCode\":%d,\"toolCallCount\":%" PRIu64, result->exit_code,
                  result->tool_calls);
    add_truncated(reply, result, value_cut);
    if (request->session) {
        buffer_add_string(reply, ",\"session\":{\"name\":");
        jtext_add_quoted(reply, span_of(request->session));
        buffer_printf(reply, ",\"fresh\":%s}", result->is_fresh ? "true" : "false");
    }
    add_usage(reply, result);
    buffer_add_byte(reply, '}');
    reply->failed |= value.failed;
}

void
result_free(struct result *result)
{
    buffer_free(&result->error);
    buffer_free(&result->value.text);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        buffer_free(&result->streams[i].text);
}
