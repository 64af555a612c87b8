/* Keeps the start of what a pipe gives, and reads on so that the writer is never held up. */

#ifndef MINIAPP_HELPER_CORE_CAPTURE_H
#define MINIAPP_HELPER_CORE_CAPTURE_H

#include "base/buffer.h"
#include "helper/core/loop.h"

struct output {
    struct buffer text;
    bool cut;
};

/* Without half a character where it was cut. */
struct span output_text(const struct output *output);

struct capture {
    struct watch pipe;
    struct output output;
    size_t limit;
    void *owner;
    void (*on_change)(void *owner); /* more text, or the end; may be NULL */
};

/* Returns the end to write to, or -1. */
int capture_open(struct capture *capture, size_t limit);

/* Reads what is in the pipe now. */
void capture_drain(struct capture *capture);

/* The same, and hands over all that was kept. */
struct output capture_take(struct capture *capture);

void capture_close(struct capture *capture);

static inline bool
capture_has_ended(const struct capture *capture)
{
    return !watch_is_open(&capture->pipe);
}

#endif
