/* Chunks pass unchanged, so this takes only what every server reads alike: no bare CR or LF. */

#include "proxy/http/body.h"

#include <ctype.h>

#define MAX_CHUNK         ((uint64_t)1 << 31)
#define MAX_LENGTH_DIGITS 18

static bool
parse_length(struct span text, uint64_t *length)
{
    for (size_t i = 0; i < text.size; i++) {
        if (i == MAX_LENGTH_DIGITS || !isdigit((unsigned char)text.data[i]))
            return false;
        *length = *length * 10 + (unsigned)(text.data[i] - '0');
    }
    return text.size > 0;
}

const char *
body_begin(struct body *body, const struct head *head, bool may_be_chunked)
{
    for (size_t i = 0; i < head->field_count; i++) {
        const struct field *field = &head->fields[i];
        bool is_counted = text_is_word(field->name, "Content-Length");

        if (!is_counted && !text_is_word(field->name, "Transfer-Encoding"))
            continue;
        if (body->state != BODY_ENDED)
            return "it has more than one Content-Length or Transfer-Encoding";
        if (is_counted && !parse_length(field->value, &body->left))
            return "its Content-Length is not a number";
        if (!is_counted && !(text_is_word(field->value, "chunked") && may_be_chunked))
            return "its Transfer-Encoding is not HTTP/1.1's \"chunked\"";
        body->state = is_counted ? BODY_COUNTED : BODY_CHUNK_START;
    }
    return NULL;
}

static enum body_state
after_line(struct body *body, enum body_state next)
{
    body->needs_lf = true;
    return next;
}

static enum body_state
after_size(struct body *body)
{
    return after_line(body, body->left > 0 ? BODY_CHUNK_DATA : BODY_TRAILER_START);
}

static enum body_state
add_digit(struct body *body, unsigned char byte)
{
    if (!isxdigit(byte))
        return BODY_MALFORMED;

    body->left =
        body->left * 16 + (unsigned)(isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10);
    return body->left < MAX_CHUNK ? BODY_CHUNK_SIZE : BODY_MALFORMED;
}

static enum body_state
next_state(struct body *body, unsigned char byte)
{
    bool is_text = !iscntrl(byte) || byte == '\t';

    if (body->needs_lf) {
        body->needs_lf = false;
        return byte == '\n' ? body->state : BODY_MALFORMED;
    }
    if (!is_text && byte != '\r')
        return BODY_MALFORMED;

    switch (body->state) {
    case BODY_CHUNK_START:
        return add_digit(body, byte);
    case BODY_CHUNK_SIZE:
        if (byte == ';')
            return BODY_CHUNK_EXTENSION;
        return is_text ? add_digit(body, byte) : after_size(body);
    case BODY_CHUNK_EXTENSION:
        return is_text ? BODY_CHUNK_EXTENSION : after_size(body);
    case BODY_CHUNK_END:
        return is_text ? BODY_MALFORMED : after_line(body, BODY_CHUNK_START);
    case BODY_TRAILER_START:
        return is_text ? BODY_TRAILER : after_line(body, BODY_ENDED);
    default:
        return is_text ? BODY_TRAILER : after_line(body, BODY_TRAILER_START);
    }
}

static size_t
take_data(struct body *body, size_t size)
{
    if (size < body->left) {
        body->left -= size;
        return size;
    }
    size = (size_t)body->left;
    *body = (struct body){body->state == BODY_COUNTED ? BODY_ENDED : BODY_CHUNK_END};
    return size;
}

bool
body_is_at_content(const struct body *body)
{
    return !body->needs_lf && (body->state == BODY_COUNTED || body->state == BODY_CHUNK_DATA);
}

size_t
body_take(struct body *body, struct span piece)
{
    size_t taken = 0;

    while (taken < piece.size && body->state != BODY_MALFORMED &&
           (body->needs_lf || body->state != BODY_ENDED)) {
        if (body_is_at_content(body)) {
            taken += take_data(body, piece.size - taken);
        } else {
            body->state = next_state(body, (unsigned char)piece.data[taken]);
            taken += body->state != BODY_MALFORMED;
        }
    }
    return taken;
}
