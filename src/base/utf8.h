/* UTF-8 as RFC 3629 has it: no overlong forms, no surrogates, nothing above U+10FFFF. */

#ifndef MINIAPP_BASE_UTF8_H
#define MINIAPP_BASE_UTF8_H

#include "base/buffer.h"

#include <stdint.h>

#define UTF8_REPLACEMENT 0xFFFD
#define UTF8_MAX_SIZE    4

/* What must follow the first byte of a character. Only the second byte has a range of its own. */
struct utf8_tail {
    uint8_t size; /* 0 for ASCII, and for a byte that starts no character */
    uint8_t low;
    uint8_t high;
};

static inline struct utf8_tail
utf8_tail_of(uint8_t first)
{
    if (first < 0xC2 || first > 0xF4)
        return (struct utf8_tail){0};
    if (first < 0xE0)
        return (struct utf8_tail){1, 0x80, 0xBF};
    if (first < 0xF0)
        return (struct utf8_tail){2, first == 0xE0 ? 0xA0 : 0x80, first == 0xED ? 0x9F : 0xBF};
    return (struct utf8_tail){3, first == 0xF0 ? 0x90 : 0x80, first == 0xF4 ? 0x8F : 0xBF};
}

/* Whether `byte` is the next of `tail`, which then describes the rest. */
static inline bool
utf8_tail_take(struct utf8_tail *tail, uint8_t byte)
{
    if (tail->size == 0 || byte < tail->low || byte > tail->high)
        return false;

    *tail = (struct utf8_tail){(uint8_t)(tail->size - 1), 0x80, 0xBF};
    return true;
}

static inline bool
utf8_is_continuation(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* The size of the character, or the maximal invalid sequence, that starts a non-empty `text`. */
static inline size_t
utf8_measure(struct span text, bool *valid)
{
    uint8_t first = (uint8_t)text.data[0];
    struct utf8_tail tail = utf8_tail_of(first);
    size_t size = 1;

    while (size < text.size && utf8_tail_take(&tail, (uint8_t)text.data[size]))
        size++;

    *valid = first < 0x80 || (size > 1 && tail.size == 0);
    return size;
}

/* Writes at most UTF8_MAX_SIZE bytes, and returns how many. */
size_t utf8_encode(char *out, uint32_t code_point);

/* The number of characters in valid text. */
size_t utf8_length(struct span text);

bool utf8_valid(struct span text);

/* `text` without a last character that is begun but not finished. */
struct span utf8_whole(struct span text);

/* Appends `text`, with U+FFFD for each maximal invalid sequence. */
void utf8_add_repaired(struct buffer *out, struct span text);

/* `text` without a leading byte order mark. */
struct span utf8_skip_bom(struct span text);

#endif
