/* The classes of bytes in JSON text. */

#ifndef MINIAPP_JSON_BYTES_H
#define MINIAPP_JSON_BYTES_H

#include "base/span.h"

#include <stdint.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline bool
is_json_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

static inline bool
is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* -1 for any other byte. */
static inline int
hex_value(char byte)
{
    if (is_digit(byte))
        return byte - '0';

    int lower = byte | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* Plain bytes are the ASCII that stands for itself in a string. */
static inline bool
is_plain(char byte)
{
    return (uint8_t)byte >= 0x20 && (uint8_t)byte < 0x80 && byte != '"' && byte != '\\';
}

/* Each subtraction borrows, and so sets a high bit, only if some byte is of its kind. */
static inline bool
is_plain_word(const char *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof(word));

    uint64_t controls = word - EACH_BYTE(0x20);
    uint64_t quotes = (word ^ EACH_BYTE('"')) - EACH_BYTE(1);
    uint64_t backslashes = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);
    return ((word | controls | quotes | backslashes) & EACH_BYTE(0x80)) == 0;
}

/* The number of plain bytes at the start of `text`. */
static inline size_t
plain_size(struct span text)
{
    size_t size = 0;

    while (text.size - size >= sizeof(uint64_t) && is_plain_word(text.data + size))
        size += sizeof(uint64_t);
    while (size < text.size && is_plain(text.data[size]))
        size++;
    return size;
}

#endif
