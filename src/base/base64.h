/* Base64 (RFC 4648), in pieces of any size. */

#ifndef MINIAPP_BASE_BASE64_H
#define MINIAPP_BASE_BASE64_H

#include "base/buffer.h"

#include <stdint.h>

/* Padded, so all pieces but the last must be a multiple of three bytes. */
void base64_encode(struct buffer *out, struct span bytes);

/*
 * Takes both alphabets and passes over white space. Padding may be left out, but must be right
 * if it is there. All zeroes is a decoder at the start of a text.
 */
struct base64_decoder {
    uint32_t bits;
    uint8_t digits; /* of an unfinished group */
    uint8_t padding;
};

/* False if the text is not base64, after which the decoder is of no use. */
bool base64_decode(struct base64_decoder *decoder, struct span piece, struct buffer *out);
bool base64_decode_end(const struct base64_decoder *decoder, struct buffer *out);

#endif
