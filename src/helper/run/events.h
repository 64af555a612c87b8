/* A run as server-sent events. The module passes the text on as it is. */

#ifndef MINIAPP_HELPER_RUN_EVENTS_H
#define MINIAPP_HELPER_RUN_EVENTS_H

#include "helper/core/connection.h"
#include "helper/run/result.h"

/* All zeroes is a stopped feed, which ignores what it is told. */
struct event_stream {
    struct connection *connection;
    struct jail *jail;
    size_t sent[STREAM_COUNT];
    struct timer pace;
};

bool events_is_wanted(const struct request *request);

void events_start(struct event_stream *stream, struct connection *connection, struct jail *jail);
void events_on_output(struct event_stream *stream);
void events_on_tool(struct event_stream *stream, const char *name, bool ok);
void events_stop(struct event_stream *stream);

/* The output that has not been sent, then the `result` event. */
void events_render_end(const struct result *result, const struct request *request,
                       struct buffer *events);

#endif
