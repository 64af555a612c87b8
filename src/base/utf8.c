#include "base/utf8.h"

#define HIGH_BITS UINT64_C(0x8080808080808080)

static bool
starts_with_ascii_word(struct span text)
{
    uint64_t word;

    if (text.size < sizeof(word))
        return false;

    memcpy(&word, text.data, sizeof(word));
    return (word & HIGH_BITS) == 0;
}

static size_t
valid_size(struct span text)
{
    struct span rest = text;

    while (rest.size > 0) {
        bool valid = true;
        size_t size = starts_with_ascii_word(rest) ? sizeof(uint64_t) : utf8_measure(rest, &valid);

        if (!valid)
            break;
        rest = span_after(rest, size);
    }
    return text.size - rest.size;
}

size_t
utf8_encode(char *out, uint32_t code_point)
{
    static const uint8_t markers[] = {0, 0x00, 0xC0, 0xE0, 0xF0};
    size_t size = 1U + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);

    for (size_t i = size - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (code_point & 0x3F));
        code_point >>= 6;
    }
    out[0] = (char)(markers[size] | code_point);
    return size;
}

size_t
utf8_length(struct span text)
{
    size_t length = 0;

    for (size_t i = 0; i < text.size; i++)
        length += !utf8_is_continuation(text.data[i]);
    return length;
}

bool
utf8_valid(struct span text)
{
    return valid_size(text) == text.size;
}

struct span
utf8_whole(struct span text)
{
    for (size_t size = 1; size < UTF8_MAX_SIZE && size <= text.size; size++) {
        struct span last = {text.data + text.size - size, size};
        bool valid;

        if (utf8_tail_of((uint8_t)last.data[0]).size >= size && utf8_measure(last, &valid) == size)
            return span_first(text, text.size - size);
    }
    return text;
}

void
utf8_add_repaired(struct buffer *out, struct span text)
{
    while (text.size > 0) {
        size_t size = valid_size(text);
        bool valid;

        buffer_add(out, span_first(text, size));
        text = span_after(text, size);
        if (text.size > 0) {
            buffer_add_string(out, "\xEF\xBF\xBD");
            text = span_after(text, utf8_measure(text, &valid));
        }
    }
}

struct span
utf8_skip_bom(struct span text)
{
    struct span bom = span_of("\xEF\xBB\xBF");

    if (!span_equals(span_first(text, bom.size), bom))
        return text;
    return (struct span){text.data + bom.size, text.size - bom.size};
}
