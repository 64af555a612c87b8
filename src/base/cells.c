#include "base/cells.h"

static bool
is_one_of(char byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte);
}

void
csv_add_text(struct buffer *out, struct span text)
{
    bool needs_quotes = false;

    for (size_t i = 0; i < text.size && !needs_quotes; i++)
        needs_quotes = is_one_of(text.data[i], ",\"\r\n");

    if (needs_quotes)
        buffer_add_byte(out, '"');
    if (text.size > 0 && is_one_of(text.data[0], "=+-@\t\r"))
        buffer_add_byte(out, '\'');

    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            buffer_add_byte(out, '"');
        buffer_add_byte(out, text.data[i]);
    }

    if (needs_quotes)
        buffer_add_byte(out, '"');
}

/* NULL for a byte that stands for itself. */
static const char *
markdown_escape(char previous, char byte)
{
    switch (byte) {
    case '|':
        return "\\|";
    case '\\':
        return "\\\\";
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '\r':
        return "<br>";
    case '\n':
        return previous == '\r' ? "" : "<br>";
    case '(':
        return previous == ']' ? "\\(" : NULL;
    default:
        return NULL;
    }
}

void
markdown_add_text(struct buffer *out, struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        const char *escape = markdown_escape(i > 0 ? text.data[i - 1] : '\0', text.data[i]);

        if (escape)
            buffer_add_string(out, escape);
        else
            buffer_add_byte(out, text.data[i]);
    }
}
