/*
 * What a guest sends. An input's first byte says what the rest is: "w" the bytes on the wire, "a"
 * a tool's arguments, and any other the payloads and streams of a run, whose reply is rendered.
 */

#include "guest.h"

#include "protocol/channel.h"

#include <sys/socket.h>
#include <unistd.h>

static const struct frame_rule rules[] = {
    {FRAME_RESULT, FRAME_MAX_BULK, 0},
    {FRAME_ERROR, 16, 0},
    {FRAME_DONE, 0, 0},
    {0},
};

/* The protocol, said again for a stream that is all there. */
static enum channel_status
expect_frame(struct span *wire, struct frame_header *header, struct span *payload)
{
    const struct frame_rule *rule = rules;

    if (wire->size < sizeof *header)
        return CHANNEL_CLOSED;
    memcpy(header, wire->data, sizeof *header);

    while (rule->type && rule->type != header->type)
        rule++;
    if (!rule->type || header->size > rule->max_size || header->fd_count > 0)
        return CHANNEL_BROKEN;

    *payload = span_first(span_after(*wire, sizeof *header), header->size);
    *wire = span_after(*wire, sizeof *header + header->size);
    return payload->size == header->size ? CHANNEL_OK : CHANNEL_CLOSED;
}

/* Returns why no more came. */
static enum channel_status
receive_all(struct channel *channel, struct span *expected)
{
    for (;;) {
        AUTO_FRAME struct frame frame = {0};
        struct frame_header header = {0};
        struct span payload = NO_BYTES;
        enum channel_status status = channel_receive(channel, &frame);

        if (status == CHANNEL_AGAIN)
            return status;
        if (status == CHANNEL_YIELD)
            continue;

        REQUIRE(status == expect_frame(expected, &header, &payload));
        if (status != CHANNEL_OK)
            return status;
        REQUIRE(frame.type == header.type && frame.id == header.id && frame.fd_count == 0);
        REQUIRE(span_equals(buffer_span(&frame.payload), payload));
    }
}

static void
check_wire(struct pieces pieces)
{
    struct span expected = pieces.rest;
    enum channel_status status = CHANNEL_AGAIN;
    struct channel channel;
    int ends[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    channel_init(&channel, ends[0], rules);

    for (struct span piece; status == CHANNEL_AGAIN && next_piece(&pieces, &piece);) {
        REQUIRE(write(ends[1], piece.data, piece.size) == (ssize_t)piece.size);
        status = receive_all(&channel, &expected);

        /* A header's claim alone takes little memory. */
        REQUIRE(channel.payload.capacity <= 4 * (channel.payload.size + FRAME_MAX_NOTE));
    }

    close(ends[1]);
    if (status == CHANNEL_AGAIN)
        REQUIRE(receive_all(&channel, &expected) == CHANNEL_CLOSED);
    channel_free(&channel);
    close(ends[0]);
}

void
fuzz(struct span input)
{
    struct span rest = span_after(input, 1);

    if (input.size == 0)
        return;

    if (input.data[0] == 'w') {
        check_wire(whole(rest));
        check_wire(split(rest));
    } else if (input.data[0] == 'a') {
        check_arguments(rest);
    } else {
        check_run((uint8_t)input.data[0], rest);
    }
}
