/*
 * Frames over a Unix stream socket, blocking or not, with descriptors attached. No call moves
 * more than CHANNEL_STEP bytes, so that a large frame does not stall an event loop.
 */

#ifndef MINIAPP_PROTOCOL_CHANNEL_H
#define MINIAPP_PROTOCOL_CHANNEL_H

#include "base/buffer.h"
#include "protocol/frame.h"

#define CHANNEL_STEP ((size_t)1024 * 1024)

/* One kind of frame that the peer may send. A table of them ends with type 0. */
struct frame_rule {
    uint16_t type;
    uint32_t max_size;
    uint16_t max_fds;
};

/* A received frame owns its payload and its descriptors, which are close-on-exec. */
struct frame {
    uint16_t type;
    uint32_t id;
    struct buffer payload;
    size_t fd_count;
    int fds[FRAME_MAX_FDS];
};

/* Frees what the receiver has not taken: take a descriptor by setting its slot to -1. */
void frame_release(struct frame *frame);

#define AUTO_FRAME __attribute__((cleanup(frame_release)))

enum channel_status {
    CHANNEL_OK,     /* a frame has arrived, or all is sent */
    CHANNEL_AGAIN,  /* wait for the socket */
    CHANNEL_YIELD,  /* a step is used up: call again, after others have had their turn */
    CHANNEL_CLOSED, /* the peer is gone */
    CHANNEL_BROKEN, /* a frame broke the rules, or memory or descriptors ran out */
};

struct channel {
    int fd; /* never closed by the channel */
    const struct frame_rule *rules;

    /* Private: receiving. */
    enum channel_status input_status; /* a failure sticks */
    size_t spent;                     /* of the current step */
    struct buffer ahead;
    size_t ahead_used;
    struct frame_header header;
    size_t header_size; /* how much of it has arrived */
    struct buffer payload;
    size_t fd_count;
    int fds[FRAME_MAX_FDS];

    /* Private: sending. */
    enum channel_status output_status;
    bool queue_failed; /* and channel_flush() has yet to say so */
    struct queued_frame *first;
    struct queued_frame *last;
};

/* If no rule allows descriptors, none is ever taken from the socket. */
void channel_init(struct channel *channel, int fd, const struct frame_rule *rules);
void channel_free(struct channel *channel);

/*
 * Reads ahead, so call it until it stops giving CHANNEL_OK, the one status that sets `frame`.
 * Memory grows as bytes arrive. Many small frames use up a step as one large frame does.
 */
enum channel_status channel_receive(struct channel *channel, struct frame *frame);

/* Whether bytes that were read ahead wait in the channel, where polling cannot see them. */
bool channel_has_input(const struct channel *channel);

/*
 * These only queue; a failure shows in channel_flush(). The first copies the payload, the second
 * empties the buffer, and the third needs the bytes until they are sent or the channel is freed.
 */
void channel_queue(struct channel *channel, uint16_t type, uint32_t id, struct span payload);
void channel_queue_owned(struct channel *channel, uint16_t type, uint32_t id,
                         struct buffer *payload);
void channel_queue_borrowed(struct channel *channel, uint16_t type, uint32_t id,
                            struct span payload);

/* Copies the payload and takes over the descriptors: they are closed once sent, or on failure. */
void channel_queue_fds(struct channel *channel, uint16_t type, uint32_t id, struct span payload,
                       const int *fds, size_t fd_count);

/*
 * Frames that were queued together leave in one system call, except that a frame with descriptors
 * starts a new one. Never raises SIGPIPE. After a failure to send, receiving still works.
 */
enum channel_status channel_flush(struct channel *channel);

bool channel_has_output(const struct channel *channel);

/* For blocking sockets: the same without steps. */
bool channel_await(struct channel *channel, struct frame *frame);
bool channel_send(struct channel *channel, uint16_t type, uint32_t id, struct span payload);

#endif
