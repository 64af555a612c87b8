/* Finds where a request's body ends, in pieces of any size. No I/O. */

#ifndef MINIAPP_PROXY_BODY_H
#define MINIAPP_PROXY_BODY_H

#include "base/span.h"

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

/* How many of the first bytes of `piece` are sound, and belong to the body. */
size_t body_take(struct body *body, struct span piece);

#endif
