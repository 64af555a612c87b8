#include "helper/run/result.h"

#include "helper/core/subtask.h"
#include "json/mend.h"
#include "json/quote.h"
#include "json/scan.h"
#include "json/walk.h"

#include <ctype.h>
#include <inttypes.h>

/* Rows that share no key make a table whose text grows with the square of their number. */
#define SMALL_TABLE ((size_t)4096)

/* What JSON's readers hold exactly. */
#define MAX_ROW_COUNT 0x1p53

bool
result_is_large(const struct result *result, const struct request *request)
{
    size_t size = result->value.text.size + result->streams[STREAM_OUT].text.size +
                  result->streams[STREAM_ERR].text.size;

    return size > (request->format == TABLE_JSON ? SUBTASK_WORTHWHILE : SMALL_TABLE);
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

/* An empty array is a table only if the runner says so, and then the runner knows its columns. */
static bool
read_table(struct table *table, struct span value, struct span note, bool is_cut)
{
    if (!table_read(table, value))
        return false;
    if (table->row_count > 0)
        return true;

    struct span columns = jtext_member(note, "columns");
    struct jtext_cursor cursor =
        jtext_enter(jtext_type_of(columns) == JTEXT_ARRAY ? columns : NO_BYTES);

    for (struct span name; jtext_next_element(&cursor, &name);) {
        if (jtext_type_of(name) == JTEXT_STRING)
            table_add_column(table, name);
    }
    return note.size > 0 || is_cut;
}

static uint64_t
count_rows(const struct table *table, struct span note, bool is_cut)
{
    struct span said = jtext_member(note, "rowCount");
    double count = is_cut && jtext_type_of(said) == JTEXT_NUMBER ? jtext_number(said) : 0;

    return count > (double)table->row_count && count <= MAX_ROW_COUNT ? (uint64_t)count
                                                                      : table->row_count;
}

/* Adds `output`, and `table` for a table. False if rows were left out of the former. */
static bool
add_views(struct buffer *reply, struct span value, const struct result *result,
          const struct request *request)
{
    AUTO_TABLE struct table table = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct span note = buffer_span(&result->table_note);
    bool is_whole = true;

    if (!jtext_valid(note, NULL))
        note = NO_BYTES;

    bool is_table = read_table(&table, value, note, result->value.cut);

    buffer_add_string(reply, ",\"output\":");
    if (is_table && request->format != TABLE_JSON) {
        is_whole =
            table_format(&text, &table, request->format, (size_t)request->policy->limits.output);
        jtext_add_quoted(reply, buffer_span(&text));
    } else {
        add_value_as_text(reply, value);
    }

    if (is_table) {
        buffer_add_string(reply, ",\"table\":{\"columns\":");
        table_add_names(reply, &table);
        buffer_printf(reply, ",\"rowCount\":%" PRIu64 "}",
                      count_rows(&table, note, result->value.cut));
    }
    reply->failed |= text.failed || table.failed;
    return is_whole;
}

static void
add_inputs(struct buffer *reply, const json_t *files)
{
    size_t index;
    const json_t *file;

    buffer_add_string(reply, ",\"inputs\":[");
    json_array_foreach (files, index, file) {
        const json_t *name = json_object_get(file, "name");

        buffer_printf(reply, "%s\"" JAIL_INPUTS "/", index > 0 ? "," : "");
        jtext_add_escaped(reply, (struct span){json_string_value(name), json_string_length(name)});
        buffer_add_byte(reply, '"');
    }
    buffer_add_byte(reply, ']');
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
add_truncated(struct buffer *reply, const struct result *result, bool value_cut, bool artifacts_cut)
{
    const struct {
        const char *name;
        bool cut;
    } fields[] = {
        {"stdout", result->streams[STREAM_OUT].cut},
        {"stderr", result->streams[STREAM_ERR].cut},
        {"result", value_cut},
        {"artifacts", artifacts_cut},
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
    value_cut |= !add_views(reply, buffer_span(&value), result, request);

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
    if (request->files)
        add_inputs(reply, request->files);
    buffer_add_string(reply, ",\"artifacts\":");
    bool artifacts_cut = !artifacts_render(&result->artifacts, reply);

    add_truncated(reply, result, value_cut, artifacts_cut);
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
    buffer_free(&result->table_note);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        buffer_free(&result->streams[i].text);
}
