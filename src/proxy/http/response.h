/* Passes on a server's response, in pieces of any size, with its head written anew. No I/O. */

#ifndef MINIAPP_PROXY_HTTP_RESPONSE_H
#define MINIAPP_PROXY_HTTP_RESPONSE_H

#include "base/buffer.h"

/* All zeroes is one that has not begun. The owner frees `held`. */
struct response {
    struct buffer held;
    bool is_past_head;
};

/* Adds what the client is to get to `out`. NULL, or what is wrong with the response. */
const char *response_pass(struct response *response, struct span piece, struct buffer *out);

#endif
