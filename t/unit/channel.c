#include "protocol/channel.h"

#include "base/fdpass.h"
#include "tap.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define LARGE_SIZE (3 * CHANNEL_STEP + 5)

static const struct frame_rule with_fds[] = {
    {FRAME_CODE, 100, 0},
    {FRAME_BODY, FRAME_MAX_BULK, FRAME_MAX_FDS},
    {0},
};
static const struct frame_rule without_fds[] = {{FRAME_CODE, 100, 0}, {0}};

/* Payloads are parts of this. */
static char noise[LARGE_SIZE];

struct link {
    struct channel sender;
    struct channel receiver;
};

static struct link
link_open(int type, const struct frame_rule *rules)
{
    struct link link;
    int fds[2];

    need(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, fds) == 0, "socketpair");
    channel_init(&link.sender, fds[0], rules);
    channel_init(&link.receiver, fds[1], rules);
    return link;
}

static void
link_close(struct link *link)
{
    close(link->sender.fd);
    close(link->receiver.fd);
    channel_free(&link->sender);
    channel_free(&link->receiver);
}

#define AUTO_LINK __attribute__((cleanup(link_close)))

static size_t
count_open_fds(void)
{
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;

    need(folder != NULL, "opendir");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* Descriptors that can be told apart, by their file positions. */
static void
open_marked(int *fds, size_t count, uint32_t id)
{
    for (size_t i = 0; i < count; i++) {
        fds[i] = open("/proc/self/exe", O_RDONLY);
        need(lseek(fds[i], (off_t)(id * FRAME_MAX_FDS + i), SEEK_SET) >= 0, "lseek");
    }
}

static void
send_raw(struct link *link, struct span bytes, size_t fd_count, uint32_t id)
{
    struct iovec piece = {(char *)bytes.data, bytes.size};
    int fds[FRAME_MAX_FDS] = {0};

    open_marked(fds, fd_count, id);
    need(fdpass_send(link->sender.fd, &piece, 1, fds, fd_count) == (ssize_t)bytes.size, "send");
    for (size_t i = 0; i < fd_count; i++)
        close(fds[i]);
}

static struct span
bytes_of(const struct frame_header *header)
{
    return (struct span){(const char *)header, sizeof(*header)};
}

static enum channel_status
drain(struct channel *channel, size_t *frame_count)
{
    for (*frame_count = 0;; ++*frame_count) {
        AUTO_FRAME struct frame frame = {0};
        enum channel_status status = channel_receive(channel, &frame);

        if (status != CHANNEL_OK)
            return status;
    }
}

/* A series of frames, whose ids are their places in it. */
struct series {
    struct frame_header headers[8];
    size_t received;
};

static struct series
plan_series(size_t max_size)
{
    static const uint16_t fd_counts[] = {0, 0, 0, 1, 2, FRAME_MAX_FDS};
    struct series series = {0};

    for (uint32_t id = 0; id < COUNT_OF(series.headers); id++) {
        uint32_t size = (uint32_t)random_below(random_below(3) ? 10 : max_size);

        series.headers[id] = (struct frame_header){size, FRAME_BODY, PICK(fd_counts), id};
    }
    return series;
}

static struct span
payload_of(const struct frame_header *header)
{
    return (struct span){noise + header->id, header->size};
}

static bool
receives_next(struct channel *channel, struct series *series)
{
    for (;;) {
        AUTO_FRAME struct frame frame = {0};
        enum channel_status status = channel_receive(channel, &frame);

        if (status != CHANNEL_OK)
            return status == CHANNEL_AGAIN || status == CHANNEL_YIELD;

        REQUIRE(series->received < COUNT_OF(series->headers));
        const struct frame_header *sent = &series->headers[series->received++];
        REQUIRE(frame.type == sent->type && frame.id == sent->id);
        REQUIRE(span_equals(buffer_span(&frame.payload), payload_of(sent)));
        REQUIRE(frame.fd_count == sent->fd_count);
        for (size_t i = 0; i < frame.fd_count; i++) {
            REQUIRE(lseek(frame.fds[i], 0, SEEK_CUR) == (off_t)(frame.id * FRAME_MAX_FDS + i));
            REQUIRE(fcntl(frame.fds[i], F_GETFD) == FD_CLOEXEC);
        }
    }
}

static bool
survives_fragments(void)
{
    AUTO_LINK struct link link = link_open(SOCK_STREAM, with_fds);
    struct series series = plan_series(100);

    for (uint32_t id = 0; id < COUNT_OF(series.headers); id++) {
        AUTO_BUFFER struct buffer bytes = {0};
        size_t fd_count = series.headers[id].fd_count;

        buffer_add(&bytes, bytes_of(&series.headers[id]));
        buffer_add(&bytes, payload_of(&series.headers[id]));
        for (struct span rest = buffer_span(&bytes); rest.size > 0; fd_count = 0) {
            struct span piece = span_first(rest, 1 + random_below(25));

            send_raw(&link, piece, fd_count, id);
            rest = span_after(rest, piece.size);
            REQUIRE(random_below(3) || receives_next(&link.receiver, &series));
        }
    }
    REQUIRE(receives_next(&link.receiver, &series));
    REQUIRE(link.receiver.ahead.capacity == 0 && link.receiver.payload.capacity == 0);
    return series.received == COUNT_OF(series.headers);
}

static void
queue_somehow(struct channel *channel, const struct frame_header *header)
{
    AUTO_BUFFER struct buffer copy = {0};
    int fds[FRAME_MAX_FDS];

    buffer_add(&copy, payload_of(header));
    open_marked(fds, header->fd_count, header->id);

    if (header->fd_count > 0)
        channel_queue_fds(channel, header->type, header->id, buffer_span(&copy), fds,
                          header->fd_count);
    else if (header->id % 3 == 0)
        channel_queue(channel, header->type, header->id, buffer_span(&copy));
    else if (header->id % 3 == 1)
        channel_queue_owned(channel, header->type, header->id, &copy);
    else
        channel_queue_borrowed(channel, header->type, header->id, payload_of(header));
}

static bool
survives_a_full_socket(void)
{
    AUTO_LINK struct link link = link_open(SOCK_STREAM, with_fds);
    struct series series = plan_series(random_below(10) ? 50000 : LARGE_SIZE - 8);
    int room = (int)random_below(100000);
    size_t queued = 0;

    need(setsockopt(link.sender.fd, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room)) == 0, "SO_SNDBUF");
    for (unsigned turn = 0; series.received < COUNT_OF(series.headers); turn++) {
        while (queued < COUNT_OF(series.headers) && random_below(3))
            queue_somehow(&link.sender, &series.headers[queued++]);

        REQUIRE(turn < 100000 && channel_flush(&link.sender) <= CHANNEL_YIELD);
        REQUIRE(random_below(2) || receives_next(&link.receiver, &series));
    }
    return !channel_has_output(&link.sender);
}

static bool
refuses_garbage(void)
{
    AUTO_LINK struct link link = link_open(SOCK_STREAM, with_fds);
    size_t count;

    send_raw(&link, (struct span){noise + random_below(100000), 12 + random_below(500)},
             random_below(3), 0);
    return drain(&link.receiver, &count) == CHANNEL_BROKEN && count == 0;
}

static void
breaks(struct frame_header header, size_t fd_count, const char *name)
{
    AUTO_LINK struct link link = link_open(SOCK_STREAM, with_fds);
    struct frame_header good = {.type = FRAME_CODE};
    size_t count;

    send_raw(&link, bytes_of(&header), fd_count, 0);
    send_raw(&link, bytes_of(&good), 0, 0);
    bool broke = drain(&link.receiver, &count) == CHANNEL_BROKEN;
    ok(broke && drain(&link.receiver, &count) == CHANNEL_BROKEN && count == 0, name);
}

static void
test_rules(void)
{
    breaks((struct frame_header){0, FRAME_RUN, 0}, 0, "a type without a rule breaks the channel");
    breaks((struct frame_header){0, 0, 0}, 0, "so does type 0");
    breaks((struct frame_header){101, FRAME_CODE, 0}, 0, "a size over the rule's");
    breaks((struct frame_header){0, FRAME_CODE, 1}, 1, "a descriptor that the rule forbids");
    breaks((struct frame_header){0, FRAME_BODY, 2}, 1, "fewer descriptors than announced");
    breaks((struct frame_header){0, FRAME_BODY, 1}, 2, "more than announced");
    breaks((struct frame_header){0, FRAME_BODY, 0}, 1, "unannounced ones");
    breaks((struct frame_header){5, FRAME_BODY, 0}, 1, "unannounced ones before a payload");
}

static bool
takes_no_fd_from_a_guest(void)
{
    AUTO_LINK struct link link = link_open(SOCK_STREAM, without_fds);
    struct frame_header header = {.type = FRAME_CODE};
    AUTO_FRAME struct frame frame = {0};
    size_t before = count_open_fds();

    send_raw(&link, bytes_of(&header), 3, 0);
    return channel_await(&link.receiver, &frame) && count_open_fds() == before;
}

static bool
breaks_when_fds_run_out(void)
{
    AUTO_LINK struct link link = link_open(SOCK_STREAM, with_fds);
    struct frame_header header = {0, FRAME_BODY, FRAME_MAX_FDS};
    struct rlimit usual;
    size_t count;

    send_raw(&link, bytes_of(&header), FRAME_MAX_FDS, 0);
    need(getrlimit(RLIMIT_NOFILE, &usual) == 0, "getrlimit");

    struct rlimit low = {(rlim_t)link.receiver.fd + 4, usual.rlim_max};
    need(setrlimit(RLIMIT_NOFILE, &low) == 0, "setrlimit");
    enum channel_status status = drain(&link.receiver, &count);
    need(setrlimit(RLIMIT_NOFILE, &usual) == 0, "setrlimit");
    return status == CHANNEL_BROKEN;
}

static bool
holds_little_for_a_promise(void)
{
    AUTO_LINK struct link link = link_open(SOCK_STREAM, with_fds);
    struct frame_header header = {FRAME_MAX_BULK, FRAME_BODY, 1};
    size_t count;

    send_raw(&link, bytes_of(&header), 1, 0);
    return drain(&link.receiver, &count) == CHANNEL_AGAIN &&
           link.receiver.payload.capacity < CHANNEL_STEP / 8;
}

/* On a packet socket, bytes that took two calls to send would take two to receive. */
static bool
moves_small_frames_together(void)
{
    AUTO_LINK struct link link = link_open(SOCK_SEQPACKET, without_fds);
    AUTO_FRAME struct frame frame = {0};
    char byte;

    channel_queue(&link.sender, FRAME_CODE, 1, span_of("one"));
    channel_queue_borrowed(&link.sender, FRAME_CODE, 2, span_of("two"));
    REQUIRE(channel_flush(&link.sender) == CHANNEL_OK);
    REQUIRE(channel_receive(&link.receiver, &frame) == CHANNEL_OK);
    return channel_has_input(&link.receiver) && recv(link.receiver.fd, &byte, 1, 0) < 0;
}

static bool
yields_in_a_flood(void)
{
    AUTO_LINK struct link link = link_open(SOCK_STREAM, without_fds);
    enum channel_status status;
    size_t total = 0;
    size_t count;

    for (int i = 0; i < 2000; i++)
        channel_queue(&link.sender, FRAME_CODE, 0, NO_BYTES);
    REQUIRE(channel_flush(&link.sender) == CHANNEL_OK);

    do {
        status = drain(&link.receiver, &count);
        total += count;
        REQUIRE(count <= 256);
    } while (status == CHANNEL_YIELD);
    return status == CHANNEL_AGAIN && total == 2000;
}

static bool
hears_last_words(void)
{
    AUTO_LINK struct link link = link_open(SOCK_STREAM, with_fds);
    int fds[2];
    size_t count;

    REQUIRE(channel_send(&link.sender, FRAME_CODE, 0, span_of("goodbye")));
    send_raw(&link, span_of("cut"), 0, 0);
    need(shutdown(link.sender.fd, SHUT_RDWR) == 0, "shutdown");

    open_marked(fds, COUNT_OF(fds), 0);
    channel_queue_fds(&link.receiver, FRAME_BODY, 0, NO_BYTES, fds, COUNT_OF(fds));
    REQUIRE(channel_flush(&link.receiver) == CHANNEL_CLOSED && !channel_has_output(&link.receiver));
    return drain(&link.receiver, &count) == CHANNEL_CLOSED && count == 1;
}

static bool
sends_no_failed_buffer(void)
{
    AUTO_LINK struct link link = link_open(SOCK_STREAM, with_fds);
    struct buffer payload = {.failed = true};
    size_t count;

    channel_queue_owned(&link.sender, FRAME_CODE, 0, &payload);
    REQUIRE(channel_flush(&link.sender) == CHANNEL_BROKEN);
    return drain(&link.receiver, &count) == CHANNEL_AGAIN && count == 0;
}

int
main(void)
{
    size_t open_fds = count_open_fds();

    for (size_t i = 0; i < sizeof(noise); i++)
        noise[i] = (char)random_below(256);

    test_rules();
    ok(takes_no_fd_from_a_guest(), "where no rule allows descriptors, none enters the process");
    ok(breaks_when_fds_run_out(), "a frame is not delivered with part of its descriptors");
    ok(holds_little_for_a_promise(), "a header alone reserves little memory");
    ok(moves_small_frames_together(), "small frames share one send and one receive");
    ok(yields_in_a_flood(), "a flood of empty frames comes in steps");
    ok(hears_last_words(), "a peer's last whole frame arrives after it has gone");
    ok(sends_no_failed_buffer(), "a payload that ran out of memory is not sent");
    property(survives_fragments, 300, "frames and their descriptors survive fragmentation");
    property(survives_a_full_socket, 100, "and a socket that takes a little at a time");
    property(refuses_garbage, 500, "garbage is refused");
    ok(count_open_fds() == open_fds, "no descriptor has leaked");
    return done_testing();
}
