/* A run as server-sent events. The module passes the text on as it is. */

#ifndef MINIAPP_HELPER_RUN_EVENTS_H
#define MINIAPP_HELPER_RUN_EVENTS_H

#include "helper/core/connection.h"
#include "helper/run/result.h"

/* All zeroes is a stopped feed, which ignores what it is told. */
struct feed {
    struct link *link;
    struct cell *cell;
    size_t sent[STREAM_COUNT];
    struct timer pace;
};

bool feed_is_wanted(const struct request *request);

void feed_start(struct feed *feed, struct link *link, struct cell *cell);
void feed_on_output(struct feed *feed);
void feed_on_tool(struct feed *feed, const char *name, bool ok);
void feed_stop(struct feed *feed);

/* The output that has not been sent, then the `result` event. */
void feed_render_end(const struct result *result, const struct request *request,
                     struct buffer *events);

#endif
