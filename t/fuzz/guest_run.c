#include "guest.h"

#include "helper/files/media_type.h"
#include "helper/run/renderer.h"
#include "json/mend.h"
#include "json/scan.h"

#include <stdlib.h>

/* The lowest two bits choose the format. */
enum option {
    IS_CUT = 1 << 2,
    IS_SHELL = 1 << 3,
    HAS_FAILED = 1 << 4,
    HAS_LONG_ERROR = 1 << 7,
};

#define OUTPUT_LIMIT 512

/* Stands in for the walk through /tmp/outputs, with a file for each line. */
static void
list_files(struct artifact_list *list, struct span names)
{
    list->files = calloc(names.size + 1, sizeof *list->files);
    REQUIRE(list->files);

    while (names.size > 0) {
        struct artifact *file = &list->files[list->count++];
        struct span name = take_part(&names, '\n');

        file->name = strndup(name.data, name.size);
        REQUIRE(file->name);
        file->size = 3;
        file->media_type = media_type_of(file->name);
        file->has_content = name.size % 2;
        buffer_add_string(file->has_content ? &file->content : &file->url,
                          file->has_content ? "abc" : "/saved");
    }
}

/* What is left of a value that was cut is the start of that value. */
static void
check_mending(struct span value, size_t size)
{
    AUTO_BUFFER struct buffer mended = {0};

    jtext_add_mended(&mended, span_first(value, size));
    REQUIRE(is_json(buffer_span(&mended)));

    json_auto_t *all = jtext_valid(value, NULL) ? load(value) : NULL;
    json_auto_t *start = load(buffer_span(&mended));
    if (!all)
        return;

    REQUIRE(json_is_null(start) || (start && json_typeof(start) == json_typeof(all)));
    REQUIRE(span_equals(string_of(start), span_first(string_of(all), json_string_length(start))));
    for (size_t i = 0; i < json_array_size(start); i++)
        REQUIRE(json_equal(json_array_get(start, i), json_array_get(all, i)));
}

static size_t
count_separators(struct span text, enum table_format format)
{
    size_t count = 0;
    bool is_quoted = false;

    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];

        if (format == TABLE_CSV) {
            is_quoted ^= byte == '"';
            count += !is_quoted && (byte == ',' || byte == '\n');
        } else {
            i += byte == '\\';
            count += byte == '|' || byte == '\n';
        }
    }
    return count;
}

/* No cell adds a column or a row. */
static void
check_table(const json_t *reply, enum table_format format)
{
    const json_t *table = json_object_get(reply, "table");
    size_t columns = json_array_size(json_object_get(table, "columns"));
    size_t rows = json_array_size(json_object_get(reply, "result"));
    struct span text = string_of(json_object_get(reply, "output"));

    if (columns == 0 || format == TABLE_JSON)
        return;

    REQUIRE(text.size <= OUTPUT_LIMIT);
    if (json_array_size(json_object_get(reply, "truncated")) == 0)
        REQUIRE(count_separators(text, format) ==
                (format == TABLE_CSV ? (rows + 1) * columns : (rows + 2) * (columns + 2)));
}

static void
check_mcp(const struct result *result, const struct request *request, const json_t *reply)
{
    AUTO_BUFFER struct buffer out = {0};

    buffer_add_byte(&out, '{');
    mcp_renderer.print_result(&out, result, request);
    buffer_add_byte(&out, '}');
    REQUIRE(is_json(buffer_span(&out)));
    if (!reply)
        return;

    json_auto_t *answer = load(buffer_span(&out));
    const json_t *structured = json_object_get(answer, "structuredContent");

    REQUIRE(json_object_size(structured) == json_object_size(reply));
    REQUIRE(json_equal(json_object_get(structured, "result"), json_object_get(reply, "result")));
    REQUIRE(json_is_true(json_object_get(answer, "isError")) ==
            json_is_false(json_object_get(reply, "ok")));
}

static void
fill(struct result *result, uint8_t options, struct span parts)
{
    buffer_add(&result->value.text, take_part(&parts, '\f'));
    buffer_add(&result->table_note, take_part(&parts, '\f'));
    result->value.cut = options & IS_CUT;

    for (size_t i = 0; i < STREAM_COUNT; i++) {
        buffer_add(&result->streams[i].text, take_part(&parts, '\f'));
        result->streams[i].cut = options & IS_CUT;
    }

    struct span error = take_part(&parts, '\f');
    result->status = options & HAS_FAILED ? RUN_ERROR : RUN_OK;
    do {
        buffer_add(&result->error, error);
    } while (options & HAS_LONG_ERROR && error.size > 8 && result->error.size < FRAME_MAX_NOTE / 2);
    list_files(&result->artifacts, parts);
}

void
check_run(uint8_t options, struct span parts)
{
    AUTO_BUFFER struct buffer text = {0};
    struct result result = {.is_fresh = true};
    const char *language = options & IS_SHELL ? "bash" : "python";
    struct request request = {
        .policy = &(struct policy){.limits.output = OUTPUT_LIMIT},
        .runtime = &(struct policy_runtime){language_find(span_of(language))},
        .spec.format = (options & 3) % (TABLE_MARKDOWN + 1),
        .spec.session = "default",
    };

    fill(&result, options, parts);
    struct span value = buffer_span(&result.value.text);
    check_mending(value, value.size);
    check_mending(value, span_hash(parts) % (value.size + 1));

    exec_renderer.print_result(&text, &result, &request);
    REQUIRE(is_json(buffer_span(&text)));

    json_auto_t *reply = load(buffer_span(&text));
    REQUIRE(!reply || json_is_true(json_object_get(reply, "ok")) == (result.status == RUN_OK));
    check_table(reply, request.spec.format);
    check_mcp(&result, &request, reply);
    result_free(&result);
}
