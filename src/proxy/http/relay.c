#include "proxy/http/relay.h"

#include "proxy/http/socket.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define IDLE_SECONDS        300
#define HALF_CLOSED_SECONDS 60

static struct pollfd
awaited(const struct flow *flow)
{
    if (flow->output.size > 0)
        return (struct pollfd){.fd = flow->to, .events = POLLOUT};
    return (struct pollfd){.fd = flow->has_ended ? -1 : flow->from, .events = POLLIN};
}

static bool
receive(struct flow *flow, struct buffer *piece)
{
    piece->size = 0;

    ssize_t size =
        socket_read(flow->from, flow->filter ? piece : &flow->output, deadline_in(IDLE_SECONDS));
    if (size == 0)
        flow->has_ended = true;
    else if (size > 0 && flow->filter)
        return flow->filter(flow->context, buffer_span(piece), &flow->output);
    return size >= 0;
}

static bool
transmit(struct flow *flow)
{
    struct span rest = span_after(buffer_span(&flow->output), flow->sent);
    ssize_t size = rest.size > 0 ? send(flow->to, rest.data, rest.size, MSG_DONTWAIT) : 0;

    if (size < 0 && errno == EAGAIN)
        return true;

    if (size < 0 || (size_t)size == rest.size)
        flow->output.size = flow->sent = 0;
    else
        flow->sent += (size_t)size;
    return size >= 0;
}

static bool
fill(struct flow *flow, struct buffer *piece)
{
    return flow->output.size > 0 || (receive(flow, piece) && !flow->output.failed);
}

static enum relay_end
move_all(struct flow *up, struct flow *down, bool is_tunnel)
{
    AUTO_BUFFER struct buffer piece = {0};

    while (!down->has_ended || (is_tunnel && !up->has_ended)) {
        struct pollfd ready[] = {awaited(up), awaited(down)};
        int seconds = up->has_ended || down->has_ended ? HALF_CLOSED_SECONDS : IDLE_SECONDS;

        if (poll(ready, COUNT_OF(ready), seconds * 1000) <= 0)
            return RELAY_IDLE;

        /* A server that takes no more may still have answered, so a failure to send ends nothing.
         */
        if (ready[0].revents) {
            if (!fill(up, &piece))
                return RELAY_BROKEN;
            transmit(up);
            if (up->has_ended)
                shutdown(up->to, SHUT_WR);
        }
        if (ready[1].revents) {
            if (!fill(down, &piece) || !transmit(down))
                return RELAY_BROKEN;
            if (down->has_ended && is_tunnel)
                shutdown(down->to, SHUT_WR);
        }
    }
    return RELAY_DONE;
}

enum relay_end
relay(struct flow *up, struct flow *down, bool is_tunnel)
{
    bool is_whole = !up->output.failed && !down->output.failed;
    enum relay_end end = is_whole ? move_all(up, down, is_tunnel) : RELAY_BROKEN;

    buffer_free(&up->output);
    buffer_free(&down->output);
    return end;
}
