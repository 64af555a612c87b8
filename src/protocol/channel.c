/*
 * The kernel delivers descriptors with the first byte of their message, and ends a read within
 * that message. A frame with descriptors always starts a message. So a read brings those of one
 * frame at most, and that frame starts within the bytes of the same read.
 */

#include "protocol/channel.h"

#include "base/fdpass.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define HEADER_SIZE sizeof(struct frame_header)
#define READ_AHEAD  ((size_t)16 * 1024)
#define FIRST_READ                                                                                 \
    ((size_t)64 * 1024)               /* of a payload: all that a header alone can make us hold    \
                                       */
#define FRAME_COST ((size_t)4 * 1024) /* what a frame takes from a step, beside its bytes */
#define MAX_PIECES 128

_Static_assert(FRAME_MAX_FDS <= FDPASS_MAX, "a frame's descriptors must fit in one message");

struct queued_frame {
    struct queued_frame *next;
    struct frame_header header;
    struct span payload;
    struct buffer owned;
    size_t sent;     /* of header and payload */
    size_t fd_count; /* not yet sent */
    int fds[FRAME_MAX_FDS];
    char copy[];
};

static void
close_fds(const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
}

static enum channel_status
status_of_errno(void)
{
    if (errno == EAGAIN)
        return CHANNEL_AGAIN;
    if (errno == EPIPE || errno == ECONNRESET || errno == ENOTCONN)
        return CHANNEL_CLOSED;
    return CHANNEL_BROKEN;
}

static bool
is_failure(enum channel_status status)
{
    return status == CHANNEL_CLOSED || status == CHANNEL_BROKEN;
}

void
frame_release(struct frame *frame)
{
    close_fds(frame->fds, frame->fd_count);
    frame->fd_count = 0;
    buffer_free(&frame->payload);
}

static void
drop_input(struct channel *channel)
{
    close_fds(channel->fds, channel->fd_count);
    channel->fd_count = 0;
    buffer_free(&channel->ahead);
    buffer_free(&channel->payload);
    channel->ahead_used = 0;
    channel->header_size = 0;
}

static void
drop_first_queued(struct channel *channel)
{
    struct queued_frame *queued = channel->first;

    channel->first = queued->next;
    close_fds(queued->fds, queued->fd_count);
    buffer_free(&queued->owned);
    free(queued);
}

static void
drop_output(struct channel *channel)
{
    while (channel->first)
        drop_first_queued(channel);
    channel->queue_failed = false;
}

void
channel_init(struct channel *channel, int fd, const struct frame_rule *rules)
{
    *channel = (struct channel){.fd = fd, .rules = rules};
}

void
channel_free(struct channel *channel)
{
    drop_input(channel);
    drop_output(channel);
}

/* Receiving. */

static bool
accepts_fds(const struct channel *channel)
{
    for (const struct frame_rule *rule = channel->rules; rule && rule->type; rule++) {
        if (rule->max_fds > 0)
            return true;
    }
    return false;
}

static bool
accepts_header(const struct channel *channel)
{
    const struct frame_header *header = &channel->header;

    if (header->fd_count > 0 && header->fd_count != channel->fd_count)
        return false;

    for (const struct frame_rule *rule = channel->rules; rule && rule->type; rule++) {
        if (rule->type == header->type)
            return header->size <= rule->max_size && header->fd_count <= rule->max_fds;
    }
    return false;
}

static bool
has_header(const struct channel *channel)
{
    return channel->header_size == HEADER_SIZE;
}

static bool
has_frame(const struct channel *channel)
{
    return has_header(channel) && channel->payload.size == channel->header.size;
}

/* Moves bytes into the current frame, and leaves those of later frames. */
static enum channel_status
absorb(struct channel *channel, struct span *bytes)
{
    if (!has_header(channel)) {
        size_t size = MIN(bytes->size, HEADER_SIZE - channel->header_size);

        if (size > 0)
            memcpy((char *)&channel->header + channel->header_size, bytes->data, size);
        channel->header_size += size;
        *bytes = span_after(*bytes, size);
        if (!has_header(channel))
            return CHANNEL_OK;
        if (!accepts_header(channel))
            return CHANNEL_BROKEN;
    }

    struct span part = span_first(*bytes, channel->header.size - channel->payload.size);
    buffer_add(&channel->payload, part);
    *bytes = span_after(*bytes, part.size);
    return channel->payload.failed ? CHANNEL_BROKEN : CHANNEL_OK;
}

static enum channel_status
absorb_ahead(struct channel *channel)
{
    struct span bytes = span_after(buffer_span(&channel->ahead), channel->ahead_used);
    enum channel_status status = absorb(channel, &bytes);

    if (bytes.size == 0)
        buffer_free(&channel->ahead);
    channel->ahead_used = channel->ahead.size - bytes.size;
    return status;
}

/* `size` is the room in `data`, then how much was read. */
static enum channel_status
read_socket(struct channel *channel, char *data, size_t *size)
{
    size_t room = MIN(*size, CHANNEL_STEP - channel->spent);
    ssize_t received;

    if (accepts_fds(channel)) {
        size_t count = has_header(channel) || channel->fd_count > 0 ? 0 : FRAME_MAX_FDS;

        received = fdpass_receive(channel->fd, data, room, channel->fds, &count);
        channel->fd_count += count;
    } else {
        do {
            received = recv(channel->fd, data, room, 0);
        } while (received < 0 && errno == EINTR);
    }

    if (received <= 0)
        return received == 0 ? CHANNEL_CLOSED : status_of_errno();

    *size = (size_t)received;
    channel->spent += *size;
    return CHANNEL_OK;
}

/* Reads ahead onto the stack, so that a channel between frames holds no memory. */
static enum channel_status
read_header(struct channel *channel)
{
    char data[READ_AHEAD];
    size_t size = sizeof(data);

    /* Descriptors that wait must be this frame's. Stop short of the next frame's. */
    if (channel->fd_count > 0) {
        if (channel->header_size == 0)
            return CHANNEL_BROKEN;
        size = HEADER_SIZE - channel->header_size;
    }

    enum channel_status status = read_socket(channel, data, &size);
    if (status != CHANNEL_OK)
        return status;

    struct span bytes = {data, size};
    status = absorb(channel, &bytes);
    buffer_add(&channel->ahead, bytes);
    return channel->ahead.failed ? CHANNEL_BROKEN : status;
}

static enum channel_status
read_payload(struct channel *channel)
{
    struct buffer *payload = &channel->payload;
    size_t size = MIN(channel->header.size - payload->size, MAX(FIRST_READ, payload->size));
    char *room = buffer_reserve(payload, MIN(size, CHANNEL_STEP));

    if (!room || channel->fd_count != channel->header.fd_count)
        return CHANNEL_BROKEN;

    enum channel_status status = read_socket(channel, room, &size);
    if (status == CHANNEL_OK)
        payload->size += size;
    return status;
}

static enum channel_status
advance(struct channel *channel)
{
    if (channel->spent >= CHANNEL_STEP)
        return CHANNEL_YIELD;
    if (channel_has_input(channel))
        return absorb_ahead(channel);
    return has_header(channel) ? read_payload(channel) : read_header(channel);
}

static void
deliver(struct channel *channel, struct frame *frame)
{
    frame->type = channel->header.type;
    frame->id = channel->header.id;
    frame->payload = buffer_take(&channel->payload);
    frame->fd_count = channel->header.fd_count;
    memcpy(frame->fds, channel->fds, frame->fd_count * sizeof(int));

    channel->fd_count -= frame->fd_count;
    channel->header_size = 0;
    channel->spent += FRAME_COST;
}

enum channel_status
channel_receive(struct channel *channel, struct frame *frame)
{
    enum channel_status status = channel->input_status;

    while (status == CHANNEL_OK && !has_frame(channel))
        status = advance(channel);

    if (status == CHANNEL_OK) {
        deliver(channel, frame);
    } else if (is_failure(status)) {
        channel->input_status = status;
        drop_input(channel);
    } else {
        channel->spent = 0;
    }
    return status;
}

bool
channel_has_input(const struct channel *channel)
{
    return channel->ahead.size > 0;
}

/* Sending. */

static struct queued_frame *
enqueue(struct channel *channel, uint16_t type, uint32_t id, struct span payload, bool copy)
{
    struct queued_frame *queued = NULL;

    if (payload.size <= FRAME_MAX_BULK)
        queued = malloc(sizeof(*queued) + (copy ? payload.size : 0));
    if (!queued) {
        channel->queue_failed = true;
        return NULL;
    }

    *queued = (struct queued_frame){
        .header = {.size = (uint32_t)payload.size, .type = type, .id = id},
        .payload = payload,
    };
    if (copy && payload.size > 0)
        queued->payload.data = memcpy(queued->copy, payload.data, payload.size);

    if (channel->first)
        channel->last->next = queued;
    else
        channel->first = queued;
    channel->last = queued;
    return queued;
}

void
channel_queue(struct channel *channel, uint16_t type, uint32_t id, struct span payload)
{
    enqueue(channel, type, id, payload, true);
}

void
channel_queue_borrowed(struct channel *channel, uint16_t type, uint32_t id, struct span payload)
{
    enqueue(channel, type, id, payload, false);
}

void
channel_queue_owned(struct channel *channel, uint16_t type, uint32_t id, struct buffer *payload)
{
    struct queued_frame *queued = enqueue(channel, type, id, buffer_span(payload), false);

    channel->queue_failed |= payload->failed;
    if (queued)
        queued->owned = buffer_take(payload);
    else
        buffer_free(payload);
}

void
channel_queue_fds(struct channel *channel, uint16_t type, uint32_t id, struct span payload,
                  const int *fds, size_t fd_count)
{
    struct queued_frame *queued = enqueue(channel, type, id, payload, true);

    if (!queued || fd_count > FRAME_MAX_FDS) {
        channel->queue_failed = true;
        close_fds(fds, fd_count);
        return;
    }

    for (size_t i = 0; i < fd_count; i++)
        queued->fds[i] = fds[i];
    queued->fd_count = fd_count;
    queued->header.fd_count = (uint16_t)fd_count;
}

/* Points `pieces` at the next message, of at most `budget` bytes, and returns their number. */
static size_t
gather(const struct queued_frame *queued, struct iovec *pieces, size_t budget)
{
    size_t count = 0;

    do {
        struct span header = {(const char *)&queued->header, HEADER_SIZE};
        struct span parts[] = {
            span_after(header, queued->sent),
            span_after(queued->payload, queued->sent - MIN(queued->sent, HEADER_SIZE)),
        };

        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            size_t size = MIN(parts[i].size, budget);

            if (size > 0)
                pieces[count++] = (struct iovec){(char *)parts[i].data, size};
            budget -= size;
        }
        queued = queued->next;
    } while (queued && queued->fd_count == 0 && budget > 0 && count + 2 <= MAX_PIECES);
    return count;
}

static void
mark_sent(struct channel *channel, size_t size)
{
    close_fds(channel->first->fds, channel->first->fd_count);
    channel->first->fd_count = 0;

    while (channel->first) {
        size_t unsent = HEADER_SIZE + channel->first->payload.size - channel->first->sent;

        if (size < unsent) {
            channel->first->sent += size;
            return;
        }
        size -= unsent;
        drop_first_queued(channel);
    }
}

static enum channel_status
send_step(struct channel *channel)
{
    for (size_t budget = CHANNEL_STEP; channel->first;) {
        if (budget == 0)
            return CHANNEL_YIELD;

        struct iovec pieces[MAX_PIECES];
        struct queued_frame *first = channel->first;
        size_t count = gather(first, pieces, budget);
        ssize_t sent = fdpass_send(channel->fd, pieces, count, first->fds, first->fd_count);

        if (sent < 0)
            return status_of_errno();
        mark_sent(channel, (size_t)sent);
        budget -= (size_t)sent;
    }
    return CHANNEL_OK;
}

enum channel_status
channel_flush(struct channel *channel)
{
    enum channel_status status = channel->queue_failed ? CHANNEL_BROKEN : channel->output_status;

    if (status == CHANNEL_OK)
        status = send_step(channel);

    if (is_failure(status)) {
        channel->output_status = status;
        drop_output(channel);
    }
    return status;
}

bool
channel_has_output(const struct channel *channel)
{
    return channel->first || channel->queue_failed;
}

/* Blocking sockets. */

bool
channel_await(struct channel *channel, struct frame *frame)
{
    enum channel_status status;

    do {
        status = channel_receive(channel, frame);
    } while (status == CHANNEL_YIELD);
    return status == CHANNEL_OK;
}

bool
channel_send(struct channel *channel, uint16_t type, uint32_t id, struct span payload)
{
    enum channel_status status;

    channel_queue_borrowed(channel, type, id, payload);
    do {
        status = channel_flush(channel);
    } while (status == CHANNEL_YIELD);

    /* After a timeout, the queue must not keep the caller's bytes. */
    if (status == CHANNEL_AGAIN) {
        channel->output_status = CHANNEL_BROKEN;
        drop_output(channel);
    }
    return status == CHANNEL_OK;
}
