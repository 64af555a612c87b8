#include "helper/core/capture.h"

#include "base/utf8.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A pipe holds 16 pages, and guests may not enlarge it. */
#define PIPE_BYTES ((size_t)16 * 65536)

struct span
output_text(const struct output *output)
{
    return output->cut ? utf8_whole(buffer_span(&output->text)) : buffer_span(&output->text);
}

static size_t
read_some(struct capture *capture)
{
    static char bytes[65536];
    struct output *output = &capture->output;
    ssize_t size = read(capture->pipe.fd, bytes, sizeof bytes);

    if (size <= 0) {
        if (size == 0 || errno != EAGAIN)
            watch_close(&capture->pipe);
        return 0;
    }

    size_t room = capture->limit > output->text.size ? capture->limit - output->text.size : 0;
    buffer_add(&output->text, span_first((struct span){bytes, (size_t)size}, room));
    output->cut |= (size_t)size > room || output->text.failed;
    return (size_t)size;
}

static void
on_ready(struct watch *watch, uint32_t events)
{
    struct capture *capture = OWNER_OF(watch, struct capture, pipe);

    (void)events;
    read_some(capture);
    if (capture->on_change)
        capture->on_change(capture->owner);
}

int
capture_open(struct capture *capture, size_t limit)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;

    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    capture->limit = limit;
    watch_open(&capture->pipe, ends[0], on_ready);
    return ends[1];
}

void
capture_drain(struct capture *capture)
{
    size_t total = 0;

    for (size_t size = 1; size > 0 && total < PIPE_BYTES && !capture_has_ended(capture);
         total += size)
        size = read_some(capture);
}

struct output
capture_take(struct capture *capture)
{
    capture_drain(capture);

    struct output taken = capture->output;
    capture->output = (struct output){0};
    return taken;
}

void
capture_close(struct capture *capture)
{
    watch_close(&capture->pipe);
    buffer_free(&capture->output.text);
}
