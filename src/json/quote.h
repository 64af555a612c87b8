/* Between plain text and JSON strings. */

#ifndef MINIAPP_JSON_QUOTE_H
#define MINIAPP_JSON_QUOTE_H

#include "base/buffer.h"

/* Appends `text` as a JSON string. Invalid UTF-8 becomes U+FFFD. */
void jtext_add_quoted(struct buffer *out, struct span text);

/* Appends the text of a scanned JSON string. A lone surrogate becomes U+FFFD. */
void jtext_add_unquoted(struct buffer *out, struct span string);

/*
 * The same in steps: `rest` starts as jtext_string_inside(), and is empty at the end. A step
 * takes about `budget` bytes of it, and never splits an escape, a surrogate pair or a character.
 */
struct span jtext_string_inside(struct span string);
void jtext_unquote_step(struct buffer *out, struct span *rest, size_t budget);

#endif
