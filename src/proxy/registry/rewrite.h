/* Turns a text's links to https://HOST[:PORT] into http://HOST:PORT, in pieces of any size. No I/O.
 */

#ifndef MINIAPP_PROXY_REGISTRY_REWRITE_H
#define MINIAPP_PROXY_REGISTRY_REWRITE_H

#include "base/buffer.h"
#include "protocol/origin.h"

/* The owner frees `held`. */
struct rewrite {
    const struct origin *origin;
    struct buffer held; /* never more than the start of one link */
};

void rewrite_pass(struct rewrite *rewrite, struct span piece, struct buffer *out);
void rewrite_end(struct rewrite *rewrite, struct buffer *out);

/* For one URL, whose query is left alone, since another host may have signed it. */
void rewrite_url(const struct origin *origin, struct span url, struct buffer *out);

#endif
