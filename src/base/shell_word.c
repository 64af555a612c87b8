#include "base/shell_word.h"

void
shell_add_quoted(struct buffer *commands, struct span text)
{
    buffer_add_byte(commands, '\'');
    for (const char *quote; text.size > 0 && (quote = memchr(text.data, '\'', text.size));) {
        size_t size = (size_t)(quote - text.data);

        buffer_add(commands, span_first(text, size));
        buffer_add_string(commands, "'\\''");
        text = span_after(text, size + 1);
    }
    buffer_add(commands, text);
    buffer_add_byte(commands, '\'');
}
