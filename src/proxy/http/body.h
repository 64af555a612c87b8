/* Finds where a message's body ends, in pieces of any size. No I/O. */

#ifndef MINIAPP_PROXY_HTTP_BODY_H
#define MINIAPP_PROXY_HTTP_BODY_H

#include "proxy/http/head.h"

#include <stdint.h>

enum body_state {
    BODY_ENDED,
    BODY_MALFORMED,
    BODY_COUNTED,

    BODY_CHUNK_START,
    BODY_CHUNK_SIZE,
    BODY_CHUNK_EXTENSION,
    BODY_CHUNK_DATA,
    BODY_CHUNK_END,
    BODY_TRAILER_START,
    BODY_TRAILER,
};

/* All zeroes is no body. */
struct body {
    enum body_state state;
    uint64_t left; /* of the whole, or of this chunk */
    bool needs_lf; /* before `state` applies */
};

/* Reads the framing into a zeroed `body`. NULL, or what is wrong with it. */
const char *body_begin(struct body *body, const struct head *head, bool may_be_chunked);

/* Whether the next `left` bytes are content, as opposed to framing. */
bool body_is_at_content(const struct body *body);

/* How many of the first bytes of `piece` are sound, and belong to the body. */
size_t body_take(struct body *body, struct span piece);

#endif
