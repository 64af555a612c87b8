/* Why a request was not served. It stays data until a surface prints it. */

#ifndef MINIAPP_PROTOCOL_REFUSAL_H
#define MINIAPP_PROTOCOL_REFUSAL_H

#include "protocol/channel.h"

#define SANDBOX_NEEDS_ROLE "Using a sandbox needs the role read, write or admin."

struct refusal {
    unsigned status;  /* of HTTP; 0 if nothing was refused */
    const char *code; /* the errorCode */
    struct span message;
    struct span issues; /* a JSON array, or NO_BYTES */
};

/* As the payload of FRAME_REFUSAL, whose id is the status. */
void refusal_encode(const struct refusal *refusal, struct buffer *payload);

/* False if the frame is malformed. The refusal points into its payload. */
bool refusal_decode(struct refusal *refusal, const struct frame *frame);

/* As this product's own routes print it. */
void refusal_add_json(struct buffer *out, const struct refusal *refusal);

#endif
