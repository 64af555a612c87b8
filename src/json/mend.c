#include "json/mend.h"

#include "json/bytes.h"
#include "json/scan.h"
#include "json/walk.h"

/* The size of the escape that starts `text`, or 0 if the cut took part of its character. */
static size_t
whole_escape_size(struct span text)
{
    size_t size = text.size > 1 && text.data[1] == 'u' ? strlen("\\u0000") : 2;

    if (text.size < size)
        return 0;

    /* The first half of a surrogate pair needs the second, unless something else follows it. */
    bool first_half = size > 2 && hex_value(text.data[2]) == 0xD && hex_value(text.data[3]) >= 8 &&
                      hex_value(text.data[3]) < 0xC;
    struct span next = span_first(span_after(text, size), 2);
    bool second_cut = text.size < 2 * size && span_equals(next, (struct span){"\\u", next.size});
    return first_half && second_cut ? 0 : size;
}

static struct span
whole_characters(struct span start)
{
    struct span rest = start;
    const char *escape;

    while (rest.size > 0 && (escape = memchr(rest.data, '\\', rest.size))) {
        rest = span_after(rest, (size_t)(escape - rest.data));

        size_t size = whole_escape_size(rest);
        if (size == 0)
            return span_first(start, start.size - rest.size);
        rest = span_after(rest, size);
    }
    return utf8_whole(start);
}

static bool
add_string(struct buffer *out, struct span start)
{
    struct jtext_scanner scanner = {0};

    if (!jtext_scan(&scanner, start))
        return false;

    if (jtext_scan_end(&scanner)) {
        buffer_add(out, start);
    } else {
        buffer_add(out, whole_characters(start));
        buffer_add_byte(out, '"');
    }
    return true;
}

static bool
add_rows(struct buffer *out, struct span start)
{
    struct jtext_scanner scanner = {0};
    struct span rest = start;
    bool has_rows = false;

    jtext_scan_token(&scanner, &rest);
    size_t whole = scanner.offset;

    /* With only white space left, no new token would start. */
    while (jtext_type_of(rest) != JTEXT_ABSENT) {
        bool between_rows = scanner.depth == 1;
        enum jtext_token token = jtext_scan_token(&scanner, &rest);

        if (token == JTEXT_TOKEN_ERROR)
            return false;

        /* The latest token, whole or not, must not start an element of another type. */
        char first = start.data[scanner.token_start];
        if (between_rows && !strchr("{,]", first))
            return false;

        has_rows |= first == '{';
        if (token == JTEXT_TOKEN_CLOSE && scanner.depth == 1)
            whole = scanner.offset;
    }

    if (has_rows) {
        buffer_add(out, span_first(start, whole));
        buffer_add_byte(out, ']');
    }
    return has_rows;
}

void
jtext_add_mended(struct buffer *out, struct span start)
{
    enum jtext_type type = jtext_type_of(start);

    if (type == JTEXT_STRING && add_string(out, start))
        return;
    if (type == JTEXT_ARRAY && add_rows(out, start))
        return;
    buffer_add_string(out, "null");
}
