#include "surfaces/mcp/render.h"

#include "base/utf8.h"
#include "json/quote.h"
#include "json/walk.h"

/* The policy's output limit has cut the other fields to this already. */
#define MAX_FIELD ((size_t)32 * 1024)

/* What models' providers take. */
#define MAX_IMAGES     8
#define MAX_IMAGE_SIZE ((uint64_t)3 << 20)

#define MAX_FILES_NAMED 50

bool
mcp_is_wanted(const struct request *request)
{
    return strcmp(text_in(request->run, "surface"), "mcp") == 0;
}

bool
mcp_shows(struct span media_type, uint64_t size)
{
    static const char *const shown[] = {"image/png", "image/jpeg", "image/gif", "image/webp"};

    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        if (span_is(media_type, shown[i]))
            return size > 0 && size <= MAX_IMAGE_SIZE;
    }
    return false;
}

/* A traceback says most at its two ends. */
static void
add_within_limit(struct buffer *out, struct span string)
{
    static const char gap[] = "\n[...]\n";
    AUTO_BUFFER struct buffer plain = {0};

    jtext_add_unquoted(&plain, string);

    struct span text = buffer_span(&plain);
    if (text.size > MAX_FIELD) {
        size_t half = (MAX_FIELD - sizeof gap) / 2;

        jtext_add_escaped(out, utf8_whole(span_first(text, half)));
        jtext_add_escaped(out, span_of(gap));
        text = span_after(text, text.size - half);
        while (text.size > 0 && (text.data[0] & 0xc0) == 0x80)
            text = span_after(text, 1);
    }
    jtext_add_escaped(out, text);
    out->failed |= plain.failed;
}

/* The text for the model is built as the inside of a JSON string. */
static void
begin_section(struct buffer *text, const char *heading)
{
    bool ends_line = text->size >= 2 && memcmp(text->data + text->size - 2, "\\n", 2) == 0;

    if (text->size > 0)
        buffer_add_string(text, ends_line ? "\\n" : "\\n\\n");
    buffer_add_string(text, heading);
}

static void
add_section(struct buffer *text, const char *heading, struct span string)
{
    if (string.size <= strlen("\"\""))
        return;

    begin_section(text, heading);
    add_within_limit(text, string);
}

static void
name_files(struct buffer *text, struct span artifacts)
{
    struct jtext_cursor cursor = jtext_enter(artifacts);
    size_t count = 0;

    for (struct span file; jtext_next_element(&cursor, &file);) {
        struct span url = jtext_member(file, "url");

        if (count == 0)
            begin_section(text, "Files written:");
        if (++count > MAX_FILES_NAMED)
            continue;

        buffer_add_string(text, "\\n- ");
        buffer_add(text, jtext_string_inside(jtext_member(file, "name")));
        buffer_printf(text, " (%.0f bytes)", jtext_number(jtext_member(file, "size")));
        if (url.size > 0) {
            buffer_add_byte(text, ' ');
            buffer_add(text, jtext_string_inside(url));
        }
    }
    if (count > MAX_FILES_NAMED)
        buffer_printf(text, "\\n- and %zu more", count - MAX_FILES_NAMED);
}

static void
name_cuts(struct buffer *text, struct span truncated)
{
    struct jtext_cursor cursor = jtext_enter(truncated);
    struct span field;

    if (!jtext_next_element(&cursor, &field))
        return;

    begin_section(text, "Too large, and cut: ");
    buffer_add(text, jtext_string_inside(field));
    while (jtext_next_element(&cursor, &field)) {
        buffer_add_string(text, ", ");
        buffer_add(text, jtext_string_inside(field));
    }
    buffer_add_string(text, ". Filter or summarise in code.");
}

static void
add_text(struct buffer *out, struct span reply)
{
    AUTO_BUFFER struct buffer text = {0};
    struct span printed = jtext_member(reply, "stdout");
    bool failed = jtext_member(reply, "error").size > 0;

    add_section(&text, "", printed);
    add_section(&text, "stderr:\\n", jtext_member(reply, "stderr"));
    add_section(&text, text.size > 0 ? "Result:\\n" : "", jtext_member(reply, "output"));
    add_section(&text, "", jtext_member(reply, "error"));
    name_files(&text, jtext_member(reply, "artifacts"));
    name_cuts(&text, jtext_member(reply, "truncated"));

    if (text.size == 0)
        buffer_add_string(&text, "The code ran, and gave no output.");
    if (failed && span_is(jtext_member(jtext_member(reply, "session"), "fresh"), "true"))
        begin_section(&text, "This call began with an empty session.");

    buffer_add_string(out, "{\"type\":\"text\",\"text\":\"");
    buffer_add(out, buffer_span(&text));
    buffer_add_string(out, "\"}");
    out->failed |= text.failed;
}

static void
add_images(struct buffer *out, struct span artifacts)
{
    struct jtext_cursor cursor = jtext_enter(artifacts);
    size_t count = 0;

    for (struct span file; count < MAX_IMAGES && jtext_next_element(&cursor, &file);) {
        struct span type = jtext_member(file, "mediaType");
        struct span content = jtext_member(file, "content");

        if (content.size == 0 || !mcp_shows(jtext_string_inside(type),
                                            (uint64_t)jtext_number(jtext_member(file, "size"))))
            continue;

        count++;
        buffer_add_string(out, ",{\"type\":\"image\",\"mimeType\":");
        buffer_add(out, type);
        buffer_add_string(out, ",\"data\":");
        buffer_add(out, content);
        buffer_add_byte(out, '}');
    }
}

static void
begin_member(struct buffer *out, struct span key, bool is_first)
{
    buffer_add_byte(out, is_first ? '{' : ',');
    buffer_add(out, key);
    buffer_add_byte(out, ':');
}

static void
add_without_bytes(struct buffer *out, struct span artifacts)
{
    struct jtext_cursor files = jtext_enter(artifacts);
    struct span key;
    struct span value;
    const char *separator = "";

    buffer_add_byte(out, '[');
    for (struct span file; jtext_next_element(&files, &file); separator = ",") {
        struct jtext_cursor members = jtext_enter(file);

        buffer_add_string(out, separator);
        for (bool is_first = true; jtext_next_member(&members, &key, &value); is_first = false) {
            if (!jtext_string_is(key, "content") && !jtext_string_is(key, "encoding")) {
                begin_member(out, key, is_first);
                buffer_add(out, value);
            }
        }
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, ']');
}

static void
add_structured(struct buffer *out, struct span reply)
{
    struct jtext_cursor members = jtext_enter(reply);
    struct span key;
    struct span value;

    for (bool is_first = true; jtext_next_member(&members, &key, &value); is_first = false) {
        begin_member(out, key, is_first);

        if (jtext_string_is(key, "artifacts")) {
            add_without_bytes(out, value);
        } else if (jtext_string_is(key, "error")) {
            buffer_add_byte(out, '"');
            add_within_limit(out, value);
            buffer_add_byte(out, '"');
        } else {
            buffer_add(out, value);
        }
    }
    buffer_add_byte(out, '}');
}

void
mcp_render(struct span reply, struct buffer *out)
{
    buffer_add_string(out, "\"content\":[");
    add_text(out, reply);
    add_images(out, jtext_member(reply, "artifacts"));
    buffer_add_string(out, "],\"structuredContent\":");
    add_structured(out, reply);
    buffer_printf(out, ",\"isError\":%s",
                  span_is(jtext_member(reply, "ok"), "true") ? "false" : "true");
}
