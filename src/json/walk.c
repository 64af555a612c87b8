#include "json/walk.h"

#include "base/utf8.h"
#include "json/bytes.h"
#include "json/decimal.h"
#include "json/quote.h"

static struct span
skip_space(struct span text)
{
    size_t size = 0;

    while (size < text.size && is_json_space(text.data[size]))
        size++;
    return span_after(text, size);
}

static bool
is_opening(char byte)
{
    return byte == '[' || byte == '{';
}

static bool
is_closing(char byte)
{
    return byte == ']' || byte == '}';
}

static bool
is_separator(char byte)
{
    return byte == ',' || byte == ':';
}

static size_t
string_size(struct span text)
{
    const char *end = text.data + text.size;
    const char *quote = text.data;

    while ((quote = memchr(quote + 1, '"', (size_t)(end - quote - 1)))) {
        const char *backslashes = quote;

        while (backslashes[-1] == '\\')
            backslashes--;
        if ((quote - backslashes) % 2 == 0)
            return (size_t)(quote + 1 - text.data);
    }
    return text.size;
}

static size_t
scalar_size(struct span text)
{
    size_t size = 1;

    if (text.data[0] == '"')
        return string_size(text);

    while (size < text.size && text.data[size] != ',' && !is_closing(text.data[size]) &&
           !is_json_space(text.data[size]))
        size++;
    return size;
}

static size_t
container_size(struct span text)
{
    size_t depth = 0;
    size_t size = 0;

    do {
        char byte = text.data[size];

        depth += is_opening(byte);
        depth -= is_closing(byte);
        size += byte == '"' ? string_size((struct span){text.data + size, text.size - size}) : 1;
    } while (depth > 0 && size < text.size);
    return size;
}

enum jtext_type
jtext_type_of(struct span value)
{
    value = skip_space(value);
    if (value.size == 0)
        return JTEXT_ABSENT;

    switch (value.data[0]) {
    case 'n':
        return JTEXT_NULL;
    case 't':
    case 'f':
        return JTEXT_BOOLEAN;
    case '"':
        return JTEXT_STRING;
    case '[':
        return JTEXT_ARRAY;
    case '{':
        return JTEXT_OBJECT;
    default:
        return JTEXT_NUMBER;
    }
}

const char *
jtext_type_name(enum jtext_type type)
{
    static const char *const names[] = {
        [JTEXT_ABSENT] = "nothing",   [JTEXT_NULL] = "null",       [JTEXT_BOOLEAN] = "a boolean",
        [JTEXT_NUMBER] = "a number",  [JTEXT_STRING] = "a string", [JTEXT_ARRAY] = "an array",
        [JTEXT_OBJECT] = "an object",
    };

    return names[type];
}

struct jtext_cursor
jtext_enter(struct span container)
{
    container = skip_space(container);
    if (container.size == 0 || !is_opening(container.data[0]))
        return (struct jtext_cursor){NO_BYTES};
    return (struct jtext_cursor){span_after(container, 1)};
}

bool
jtext_next_element(struct jtext_cursor *cursor, struct span *value)
{
    struct span rest = skip_space(cursor->rest);

    if (rest.size > 0 && is_separator(rest.data[0]))
        rest = skip_space(span_after(rest, 1));
    if (rest.size == 0 || is_closing(rest.data[0]))
        return false;

    *value = span_first(rest, is_opening(rest.data[0]) ? container_size(rest) : scalar_size(rest));
    cursor->rest = span_after(rest, value->size);
    return true;
}

bool
jtext_next_member(struct jtext_cursor *cursor, struct span *key, struct span *value)
{
    return jtext_next_element(cursor, key) && jtext_next_element(cursor, value);
}

struct span
jtext_member(struct span object, const char *name)
{
    struct jtext_cursor cursor = jtext_enter(object);
    struct span found = NO_BYTES;
    struct span key;
    struct span value;

    if (jtext_type_of(object) != JTEXT_OBJECT)
        return NO_BYTES;

    while (jtext_next_member(&cursor, &key, &value)) {
        if (jtext_string_is(key, name))
            found = value;
    }
    return jtext_type_of(found) == JTEXT_NULL ? NO_BYTES : found;
}

bool
jtext_string_equals(struct span string, struct span plain)
{
    struct span rest = jtext_string_inside(string);

    if (jtext_type_of(string) != JTEXT_STRING)
        return false;

    while (rest.size > 0) {
        char bytes[UTF8_MAX_SIZE] = {rest.data[0]};
        struct span next = {bytes, 1};

        if (rest.data[0] == '\\')
            next.size = utf8_encode(bytes, jtext_take_escape(&rest));
        else
            rest = span_after(rest, 1);

        if (!span_equals(next, span_first(plain, next.size)))
            return false;
        plain = span_after(plain, next.size);
    }
    return plain.size == 0;
}

bool
jtext_string_is(struct span string, const char *plain)
{
    return jtext_string_equals(string, span_of(plain));
}

double
jtext_number(struct span number)
{
    struct decimal decimal;

    decimal_parse(&decimal, number);
    return decimal_to_double(&decimal);
}

/* Copies the runs between white space; a text that is already compact is one run. */
static void
add_compact(struct buffer *out, struct span text)
{
    while ((text = skip_space(text)).size > 0) {
        size_t size = 0;

        while (size < text.size && !is_json_space(text.data[size])) {
            struct span rest = {text.data + size, text.size - size};

            size += rest.data[0] == '"' ? string_size(rest) : 1;
        }
        buffer_add(out, span_first(text, size));
        text = span_after(text, size);
    }
}

static void
add_line_break(struct buffer *out, size_t spaces)
{
    char *room = buffer_reserve(out, 1 + spaces);

    if (room) {
        room[0] = '\n';
        memset(room + 1, ' ', spaces);
        out->size += 1 + spaces;
    }
}

static void
add_indented(struct buffer *out, struct span text, unsigned indent, size_t max_size)
{
    size_t depth = 0;
    char previous = '\0';

    while ((text = skip_space(text)).size > 0 && out->size <= max_size && !out->failed) {
        char byte = text.data[0];
        bool punctuation = is_opening(byte) || is_closing(byte) || is_separator(byte);
        size_t size = punctuation ? 1 : scalar_size(text);

        /* An empty container stays on one line. */
        depth -= is_closing(byte);
        if (previous == ',' || is_opening(previous) != is_closing(byte))
            add_line_break(out, depth * indent);
        else if (previous == ':')
            buffer_add_byte(out, ' ');
        depth += is_opening(byte);

        buffer_add(out, span_first(text, size));
        text = span_after(text, size);
        previous = byte;
    }
}

bool
jtext_add_formatted_within(struct buffer *out, struct span value, unsigned indent, size_t max_size)
{
    if (indent == 0)
        add_compact(out, value);
    else
        add_indented(out, value, indent, max_size);
    return out->size <= max_size;
}

void
jtext_add_formatted(struct buffer *out, struct span value, unsigned indent)
{
    jtext_add_formatted_within(out, value, indent, SIZE_MAX);
}
