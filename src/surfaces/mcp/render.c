/* A run's result as that of a tool call: its members, without the braces around them. */

#include "base/base64.h"
#include "base/utf8.h"
#include "helper/run/renderer.h"
#include "helper/run/result_json.h"
#include "json/quote.h"

#include <inttypes.h>

/* The policy's output limit has cut all fields but the error to this already. */
#define MAX_FIELD ((size_t)32 * 1024)

/* What models' providers take. */
#define MAX_IMAGES     8
#define MAX_IMAGE_SIZE ((uint64_t)3 << 20)

#define MAX_FILES_NAMED   50
#define MAX_OMITTED_NAMED 10
#define MAX_CASE_SHOWN    200

/* A model cannot follow a URL to see a chart, so this holds for saved files too. */
static bool
is_shown(const struct artifact *file)
{
    static const char *const shown[] = {"image/png", "image/jpeg", "image/gif", "image/webp"};

    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        if (strcmp(file->media_type, shown[i]) == 0)
            return file->size > 0 && file->size <= MAX_IMAGE_SIZE;
    }
    return false;
}

/* A traceback says most at its two ends. */
static void
add_within_limit(struct buffer *out, struct span bytes)
{
    static const char gap[] = "\n[...]\n";
    AUTO_BUFFER struct buffer repaired = {0};

    utf8_add_repaired(&repaired, bytes);

    struct span text = buffer_span(&repaired);
    if (text.size > MAX_FIELD) {
        size_t half = (MAX_FIELD - sizeof gap) / 2;

        buffer_add(out, utf8_whole(span_first(text, half)));
        buffer_add_string(out, gap);
        text = span_after(text, text.size - half);
        while (text.size > 0 && utf8_is_continuation(text.data[0]))
            text = span_after(text, 1);
    }
    buffer_add(out, text);
    out->failed |= repaired.failed;
}

static void
begin_section(struct buffer *text, const char *heading)
{
    if (text->size > 0)
        buffer_add_string(text, text->data[text->size - 1] == '\n' ? "\n" : "\n\n");
    buffer_add_string(text, heading);
}

static void
add_section(struct buffer *text, const char *heading, struct span bytes)
{
    if (bytes.size > 0) {
        begin_section(text, heading);
        add_within_limit(text, bytes);
    }
}

static void
name_files(struct buffer *text, const struct artifact_list *list)
{
    if (list->count > 0)
        begin_section(text, "Files written:");

    for (size_t i = 0; i < list->count && i < MAX_FILES_NAMED; i++) {
        const struct artifact *file = &list->files[i];

        buffer_printf(text, "\n- %s (%" PRIu64 " bytes)%s", file->name, file->size,
                      file->url.size > 0 ? " " : "");
        buffer_add(text, buffer_span(&file->url));
    }
    if (list->count > MAX_FILES_NAMED)
        buffer_printf(text, "\n- and %zu more", list->count - MAX_FILES_NAMED);
}

static void
name_omitted(struct buffer *text, const struct artifact_list *list)
{
    if (list->omitted_count > 0)
        begin_section(text, "Files not returned:");

    for (size_t i = 0; i < list->omitted_count && i < MAX_OMITTED_NAMED; i++)
        buffer_printf(text, "\n- %s: %s", list->omitted[i].name, list->omitted[i].reason);
    if (list->omitted_count > MAX_OMITTED_NAMED)
        buffer_printf(text, "\n- and %zu more", list->omitted_count - MAX_OMITTED_NAMED);
}

static void
describe_cases(struct buffer *text, const struct result *result)
{
    AUTO_BUFFER struct buffer lines = {0};

    for (size_t i = 0; i < result->cases.count; i++) {
        const struct step_result *judged = &result->cases.items[i];
        struct span output = output_text(&judged->streams[STREAM_OUT]);

        buffer_printf(&lines, "%zu: %s, stdout ", i + 1, verdict_name(judged->verdict));
        jtext_add_excerpt(&lines, output, MAX_CASE_SHOWN);
        buffer_add_byte(&lines, '\n');
    }
    add_section(text, "Cases:\n", buffer_span(&lines));
}

static void
add_text(struct buffer *out, const struct result *result, const struct value *value,
         const struct request *request)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer output = {0};
    AUTO_BUFFER struct buffer cuts = {0};

    jtext_add_unquoted(&output, buffer_span(&value->output));
    result_add_cuts(&cuts, result, value, "", ", ");

    add_section(&text, "", output_text(&result->streams[STREAM_OUT]));
    add_section(&text, "stderr:\n", output_text(&result->streams[STREAM_ERR]));
    add_section(&text, text.size > 0 ? "Result:\n" : "", buffer_span(&output));
    add_section(&text, "", buffer_span(&result->error));
    describe_cases(&text, result);
    if (value->index.size > 0)
        add_section(&text, "Row labels: ", buffer_span(&value->index));
    name_files(&text, &result->artifacts);
    name_omitted(&text, &result->artifacts);

    if (cuts.size > 0) {
        begin_section(&text, "Too large, and cut: ");
        buffer_printf(&text, "%s. Filter or summarise in code.", buffer_string(&cuts));
    }
    if (text.size == 0)
        buffer_add_string(&text, "The code ran, and gave no output.");
    if (result->status != RUN_OK && request->spec.session && result->is_fresh)
        begin_section(&text, "This call began with an empty session.");
    if (result->status == RUN_OK && result->ends_session)
        begin_section(&text, "The session has ended, and its next call starts fresh.");

    buffer_add_string(out, "{\"type\":\"text\",\"text\":");
    jtext_add_quoted(out, buffer_span(&text));
    buffer_add_byte(out, '}');
    out->failed |= text.failed || output.failed;
}

static void
add_images(struct buffer *out, const struct artifact_list *list)
{
    for (size_t i = 0, count = 0; i < list->count && count < MAX_IMAGES; i++) {
        const struct artifact *file = &list->files[i];

        if (!file->has_content || !is_shown(file))
            continue;

        count++;
        buffer_printf(out, ",{\"type\":\"image\",\"mimeType\":\"%s\",\"data\":\"",
                      file->media_type);
        base64_encode(out, buffer_span(&file->content));
        buffer_add_string(out, "\"}");
    }
}

static void
print_result(struct buffer *out, const struct result *result, const struct request *request)
{
    AUTO_VALUE struct value value = {0};
    AUTO_BUFFER struct buffer error = {0};
    AUTO_BUFFER struct buffer traceback = {0};
    struct result shortened = *result;

    add_within_limit(&error, buffer_span(&result->error));
    add_within_limit(&traceback, buffer_span(&result->traceback));
    shortened.error = error;
    shortened.traceback = traceback;
    out->failed |= !value_read(&value, result, request) || error.failed;

    buffer_add_string(out, "\"content\":[");
    add_text(out, &shortened, &value, request);
    add_images(out, &result->artifacts);
    buffer_add_string(out, "],\"structuredContent\":");
    result_add_json(out, &shortened, &value, request, false);
    buffer_printf(out, ",\"isError\":%s", result->status == RUN_OK ? "false" : "true");
}

const struct renderer mcp_renderer = {.print_result = print_result, .wants_content = is_shown};
