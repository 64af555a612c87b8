/* Random texts for properties. The JSON among them is also within what jansson accepts. */

#ifndef MINIAPP_UNIT_GENERATE_H
#define MINIAPP_UNIT_GENERATE_H

#include "tap.h"

#include <jansson.h>

static inline json_t *
parse_json(struct span text, json_error_t *error)
{
    return json_loadb(text.data ? text.data : "", text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL,
                      error);
}

static inline struct span
string_of(const json_t *string)
{
    return (struct span){json_string_value(string), json_string_length(string)};
}

/* A copy with no spare capacity, so that AddressSanitizer sees a read past its end. */
static inline struct buffer
exact_copy(struct span text)
{
    struct buffer copy = {malloc(text.size ? text.size : 1), text.size, text.size};

    need(copy.data != NULL, "malloc");
    if (text.data)
        memcpy(copy.data, text.data, text.size);
    return copy;
}

static inline void
generate_space(struct buffer *out)
{
    static const char *const spaces[] = {"", "", "", " ", "\n", "\r\n", "\t  "};

    buffer_add_string(out, PICK(spaces));
}

static inline void
generate_characters(struct buffer *out)
{
    static const char *const parts[] = {
        "a",
        "a run of plain text",
        "\\\"",
        "\\\\",
        "\\/",
        "\\n",
        "\\t\\b\\f\\r",
        "é",
        "€",
        "😀",
        "\\u00e9",
        "\\u20AC",
        "\\ud83d\\ude00",
        "\\u001f",
        "]}",
        "[{,:",
        "\x7f",
        "u",
        " ",
    };

    for (size_t count = random_below(7); count > 0; count--)
        buffer_add_string(out, PICK(parts));
}

static inline void
generate_string(struct buffer *out)
{
    buffer_add_byte(out, '"');
    generate_characters(out);
    buffer_add_byte(out, '"');
}

static inline void generate_value(struct buffer *out, unsigned depth);

static inline void
generate_container(struct buffer *out, unsigned depth, bool object)
{
    size_t count = random_below(5);

    buffer_add_byte(out, object ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        buffer_add_string(out, i > 0 ? "," : "");
        generate_space(out);
        if (object) {
            buffer_printf(out, "\"%zu", i);
            generate_characters(out);
            buffer_add_byte(out, '"');
            generate_space(out);
            buffer_add_byte(out, ':');
            generate_space(out);
        }
        generate_value(out, depth);
    }
    generate_space(out);
    buffer_add_byte(out, object ? '}' : ']');
}

static inline void
generate_value(struct buffer *out, unsigned depth)
{
    static const char *const scalars[] = {
        "true", "false", "null", "0", "-0", "7", "-120", "0.1", "-3.250", "1e5", "2E-3", "0.5e+10",
    };
    size_t kind = random_below(depth > 0 ? 5 : 2);

    if (kind == 0)
        buffer_add_string(out, PICK(scalars));
    else if (kind == 1)
        generate_string(out);
    else
        generate_container(out, depth - 1, kind > 2);
}

static inline char
generate_byte(void)
{
    static const char telling[] =
        "\"\\[]{},:0-.eEu \n\x1f\x80\x9f\xa0\xbf\xc0\xc2\xe0\xed\xf0\xf4\xf5";

    return (char)(random_below(4) ? PICK(telling) : (char)random_below(256));
}

static inline void
generate_bytes(struct buffer *out)
{
    for (size_t count = random_below(12); count > 0; count--) {
        if (random_below(4))
            buffer_add_byte(out, generate_byte());
        else
            generate_characters(out);
    }
}

/* Changes, removes or doubles a byte, or cuts the text there. */
static inline void
mutate(struct buffer *text)
{
    size_t at = random_below(text->size);

    if (text->size == 0 || !buffer_reserve(text, 1))
        return;

    switch (random_below(6)) {
    case 0:
        text->size = at;
        break;
    case 1:
        memmove(text->data + at, text->data + at + 1, --text->size - at);
        break;
    case 2:
        memmove(text->data + at + 1, text->data + at, text->size++ - at);
        break;
    default:
        text->data[at] = generate_byte();
    }
}

/* JSON, or nearly. */
static inline struct buffer
generate_suspect(void)
{
    AUTO_BUFFER struct buffer text = {0};

    generate_space(&text);
    generate_value(&text, 3);
    generate_space(&text);
    for (size_t count = random_below(3); count > 0; count--)
        mutate(&text);
    return exact_copy(buffer_span(&text));
}

#endif
