#include "base/base64.h"

#define GROUP_DIGITS 4
#define GROUP_BYTES  3

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void
encode_group(char *out, const uint8_t *in)
{
    out[0] = alphabet[in[0] >> 2];
    out[1] = alphabet[(in[0] << 4 | in[1] >> 4) & 0x3F];
    out[2] = alphabet[(in[1] << 2 | in[2] >> 6) & 0x3F];
    out[3] = alphabet[in[2] & 0x3F];
}

void
base64_encode(struct buffer *out, struct span bytes)
{
    size_t groups = bytes.size / GROUP_BYTES;
    struct span rest = span_after(bytes, groups * GROUP_BYTES);
    char *room = buffer_reserve(out, (groups + 1) * GROUP_DIGITS);

    if (!room)
        return;

    for (size_t i = 0; i < groups; i++, room += GROUP_DIGITS)
        encode_group(room, (const uint8_t *)bytes.data + i * GROUP_BYTES);
    out->size += groups * GROUP_DIGITS;

    if (rest.size > 0) {
        uint8_t last[GROUP_BYTES] = {0};

        memcpy(last, rest.data, rest.size);
        encode_group(room, last);
        memset(room + rest.size + 1, '=', GROUP_BYTES - rest.size);
        out->size += GROUP_DIGITS;
    }
}

/* A table, since tests of ranges are mispredicted on random data. -1 for what is no digit. */
static const int8_t *
digit_values(void)
{
    static int8_t values[UINT8_MAX + 1];

    if (values[0] == 0) {
        memset(values, -1, sizeof values);
        for (int8_t value = 0; alphabet[value]; value++)
            values[(uint8_t)alphabet[value]] = value;
        values['-'] = values['+'];
        values['_'] = values['/'];
    }
    return values;
}

static bool
take_other(struct base64_decoder *decoder, char byte)
{
    if (byte == '=')
        return decoder->digits >= 2 && decoder->digits + ++decoder->padding <= GROUP_DIGITS;
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t' || byte == '\f';
}

bool
base64_decode(struct base64_decoder *decoder, struct span piece, struct buffer *out)
{
    const int8_t *values = digit_values();
    struct base64_decoder state = *decoder;
    char *room = buffer_reserve(out, (piece.size / GROUP_DIGITS + 1) * GROUP_BYTES);

    if (!room)
        return true;

    for (size_t i = 0; i < piece.size; i++) {
        int8_t value = values[(uint8_t)piece.data[i]];

        if (value < 0 || state.padding > 0) {
            if (!take_other(&state, piece.data[i]))
                return false;
            continue;
        }

        state.bits = state.bits << 6 | (uint8_t)value;
        if (++state.digits == GROUP_DIGITS) {
            *room++ = (char)(state.bits >> 16);
            *room++ = (char)(state.bits >> 8);
            *room++ = (char)state.bits;
            state.digits = 0;
        }
    }
    out->size = (size_t)(room - out->data);
    *decoder = state;
    return true;
}

bool
base64_decode_end(const struct base64_decoder *decoder, struct buffer *out)
{
    uint32_t bits = decoder->bits << 6 * (GROUP_DIGITS - decoder->digits);
    const char bytes[] = {(char)(bits >> 16), (char)(bits >> 8)};

    if (decoder->digits == 1 ||
        (decoder->padding > 0 && decoder->digits + decoder->padding != GROUP_DIGITS))
        return false;

    if (decoder->digits > 0)
        buffer_add(out, (struct span){bytes, decoder->digits - 1U});
    return true;
}
