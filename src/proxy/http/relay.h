/* Moves bytes both ways between a client and a server, no faster than each takes them. */

#ifndef MINIAPP_PROXY_HTTP_RELAY_H
#define MINIAPP_PROXY_HTTP_RELAY_H

#include "base/buffer.h"

/* One direction. */
struct flow {
    int from;
    int to;
    struct buffer output; /* may be filled beforehand; relay() frees it */

    /* Adds what is to be sent for `piece` to the output, or gives up. NULL sends it as it is. */
    bool (*filter)(void *context, struct span piece, struct buffer *output);
    void *context;

    /* Private. */
    size_t sent;
    bool has_ended;
};

enum relay_end {
    RELAY_DONE,
    RELAY_IDLE,
    RELAY_BROKEN,
};

/* An end of file is passed on. Done once `down` has ended, and in a tunnel `up` as well. */
enum relay_end relay(struct flow *up, struct flow *down, bool is_tunnel);

#endif
