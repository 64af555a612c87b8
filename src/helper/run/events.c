#include "helper/run/events.h"

#include "base/utf8.h"
#include "json/quote.h"

#define MAX_EVENT ((size_t)64 * 1024)

/* Output that follows an event this closely is gathered into the next. */
#define PACE_MS 5

bool
events_is_wanted(const struct request *request)
{
    return json_is_true(json_object_get(request->run, "stream"));
}

/* Returns how much of `text` the event holds. */
static size_t
add_output_event(struct buffer *events, size_t which, struct span text, bool is_last)
{
    if (text.size > MAX_EVENT || !is_last)
        text = utf8_whole(span_first(text, MAX_EVENT));
    if (text.size == 0)
        return 0;

    buffer_printf(events, "event: %s\ndata: {\"text\":", which == STREAM_OUT ? "stdout" : "stderr");
    jtext_add_quoted(events, text);
    buffer_add_string(events, "}\n\n");
    return text.size;
}

static void
add_new_output(struct event_stream *stream, struct buffer *events)
{
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        struct span text = buffer_span(&stream->jail->streams[i].output.text);

        stream->sent[i] += add_output_event(events, i, span_after(text, stream->sent[i]), false);
    }
}

/* While the client is behind, output waits in the capture, which the output limit bounds. */
static void
send_output(struct timer *timer)
{
    struct event_stream *stream = OWNER_OF(timer, struct event_stream, pace);
    struct buffer events = {0};

    if (!peer_is_behind(&stream->connection->peer)) {
        add_new_output(stream, &events);
        if (events.size == 0)
            return;
        channel_queue_owned(peer_out(&stream->connection->peer), FRAME_EVENTS, 0, &events);
    }
    timer_start(timer, PACE_MS, send_output);
}

void
events_on_output(struct event_stream *stream)
{
    if (stream->connection && !timer_runs(&stream->pace))
        send_output(&stream->pace);
}

void
events_on_tool(struct event_stream *stream, const char *name, bool ok)
{
    struct buffer events = {0};

    if (!stream->connection)
        return;

    /* What was printed before the call comes before its event. */
    for (size_t i = 0; i < STREAM_COUNT; i++)
        capture_drain(&stream->jail->streams[i]);
    add_new_output(stream, &events);

    buffer_add_string(&events, "event: tool\ndata: {\"name\":");
    jtext_add_quoted(&events, span_of(name));
    buffer_printf(&events, ",\"ok\":%s}\n\n", ok ? "true" : "false");
    channel_queue_owned(peer_out(&stream->connection->peer), FRAME_EVENTS, 0, &events);
    timer_start(&stream->pace, PACE_MS, send_output);
}

void
events_start(struct event_stream *stream, struct connection *connection, struct jail *jail)
{
    *stream = (struct event_stream){.connection = connection, .jail = jail};

    /* No refusal can follow now, so the module may send its headers. */
    channel_queue(peer_out(&connection->peer), FRAME_EVENTS, 0, NO_BYTES);
}

void
events_stop(struct event_stream *stream)
{
    timer_stop(&stream->pace);
    stream->connection = NULL;
}

void
events_render_end(const struct result *result, const struct request *request, struct buffer *events)
{
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        struct span rest = span_after(output_text(&result->streams[i]), result->streamed[i]);

        while (rest.size > 0)
            rest = span_after(rest, add_output_event(events, i, rest, true));
    }

    buffer_add_string(events, "event: result\ndata: ");
    result_render(result, request, events);
    buffer_add_string(events, "\n\n");
}
