#include "helper/core/peer.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

static void on_reading_due(struct timer *timer);
static void on_writing_due(struct timer *timer);

static void
end(struct peer *peer, bool broken)
{
    const struct peer_kind *kind = peer->kind;

    peer_close(peer);
    kind->on_end(peer, broken);
}

/* One frame a turn, with the handler last, since it may free the peer. */
static void
read_frame(struct peer *peer)
{
    AUTO_FRAME struct frame frame = {0};
    enum channel_status status = channel_receive(&peer->channel, &frame);

    if (status == CHANNEL_CLOSED || status == CHANNEL_BROKEN) {
        end(peer, status == CHANNEL_BROKEN);
        return;
    }
    if (status != CHANNEL_AGAIN && channel_has_input(&peer->channel))
        timer_start(&peer->reading, 0, on_reading_due);
    if (status == CHANNEL_OK)
        peer->kind->on_frame(peer, &frame);
}

/* False if that ended the peer. One that has hung up is read to its end first. */
static bool
write_frames(struct peer *peer)
{
    enum channel_status status = channel_flush(&peer->channel);

    if (status == CHANNEL_BROKEN) {
        end(peer, true);
        return false;
    }
    watch_set(&peer->watch,
              status == CHANNEL_AGAIN || status == CHANNEL_YIELD ? EPOLLIN | EPOLLOUT : EPOLLIN);
    return true;
}

static void
on_reading_due(struct timer *timer)
{
    read_frame(OWNER_OF(timer, struct peer, reading));
}

static void
on_writing_due(struct timer *timer)
{
    write_frames(OWNER_OF(timer, struct peer, writing));
}

static void
on_ready(struct watch *watch, uint32_t events)
{
    struct peer *peer = OWNER_OF(watch, struct peer, watch);

    if ((events & EPOLLOUT) && !write_frames(peer))
        return;
    if (events & ~(uint32_t)EPOLLOUT)
        read_frame(peer);
}

void
peer_open(struct peer *peer, int fd, const struct peer_kind *kind)
{
    *peer = (struct peer){.kind = kind};
    channel_init(&peer->channel, fd, kind->rules);
    watch_open(&peer->watch, fd, on_ready);
}

int
peer_open_pair(struct peer *peer, const struct peer_kind *kind)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;

    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    peer_open(peer, ends[0], kind);
    return ends[1];
}

void
peer_close(struct peer *peer)
{
    timer_stop(&peer->reading);
    timer_stop(&peer->writing);
    if (peer->kind)
        channel_free(&peer->channel);
    watch_close(&peer->watch);
    peer->kind = NULL;
}

struct channel *
peer_out(struct peer *peer)
{
    static const struct frame_rule no_rules[] = {{0}};
    static struct channel nowhere;

    /* What is sent to a closed peer is dropped, descriptors included, at the next such send. */
    if (!peer_is_open(peer)) {
        if (nowhere.rules)
            channel_free(&nowhere);
        channel_init(&nowhere, -1, no_rules);
        return &nowhere;
    }

    if (!timer_runs(&peer->writing))
        timer_start(&peer->writing, 0, on_writing_due);
    return &peer->channel;
}

bool
peer_has_input(const struct peer *peer)
{
    return timer_runs(&peer->reading) || watch_has_input(&peer->watch);
}
