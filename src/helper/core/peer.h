/* A channel on the loop. All zeroes is a closed one. */

#ifndef MINIAPP_HELPER_CORE_PEER_H
#define MINIAPP_HELPER_CORE_PEER_H

#include "helper/core/loop.h"
#include "protocol/channel.h"

struct peer;

struct peer_kind {
    const struct frame_rule *rules;
    void (*on_frame)(struct peer *peer, struct frame *frame);

    /* The peer is already closed. `broken` if it sent what the rules forbid. */
    void (*on_end)(struct peer *peer, bool broken);
};

struct peer {
    const struct peer_kind *kind;
    struct watch watch;
    struct channel channel;
    struct timer reading;
    struct timer writing;
};

/* Takes over `fd`, which must not block. */
void peer_open(struct peer *peer, int fd, const struct peer_kind *kind);

/* Opens `peer` on a new socket pair, and returns the other end, which blocks, or -1. */
int peer_open_pair(struct peer *peer, const struct peer_kind *kind);

void peer_close(struct peer *peer);

/* The channel to queue on. What is queued leaves before the loop next waits. */
struct channel *peer_out(struct peer *peer);

bool peer_has_input(const struct peer *peer);

/* Whether the other side has left so much unread that the socket is full. */
static inline bool
peer_is_behind(const struct peer *peer)
{
    return peer->watch.events & EPOLLOUT;
}

static inline bool
peer_is_open(const struct peer *peer)
{
    return watch_is_open(&peer->watch);
}

#endif
