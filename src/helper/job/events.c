#include "helper/job/events.h"

#include "base/utf8.h"

#define MAX_EVENT ((size_t)64 * 1024)

/* Output that follows an event this closely is gathered into the next. */
#define PACE_MS 5

/* Returns how much of `text` the event holds. */
static size_t
add_output(const struct event_stream *events, struct buffer *out, size_t stream, struct span text,
           bool is_last)
{
    if (text.size > MAX_EVENT || !is_last)
        text = utf8_whole(span_first(text, MAX_EVENT));
    if (text.size > 0)
        events->renderer->print_output(out, stream, text);
    return text.size;
}

static void
add_new_output(struct event_stream *events, struct buffer *out)
{
    for (size_t i = 0; events->jail && i < STREAM_COUNT; i++) {
        struct span text = buffer_span(&events->jail->streams[i].output.text);

        events->sent[i] += add_output(events, out, i, span_after(text, events->sent[i]), false);
    }
}

/* While the subscriber is behind, output waits in the capture, which the output limit bounds. */
static void
send_output(struct timer *timer)
{
    struct event_stream *events = OWNER_OF(timer, struct event_stream, pace);
    struct subscriber *subscriber = events->subscriber;
    struct buffer text = {0};

    if (!subscriber->kind->is_behind(subscriber)) {
        add_new_output(events, &text);
        if (text.size == 0)
            return;
        subscriber->kind->on_events(subscriber, &text);
    }
    timer_start(timer, PACE_MS, send_output);
}

void
events_on_output(struct event_stream *events)
{
    if (events->subscriber && !timer_runs(&events->pace))
        send_output(&events->pace);
}

void
events_on_tool(struct event_stream *events, const char *name, bool ok)
{
    struct buffer text = {0};

    if (!events->subscriber || !events->renderer->print_tool_call)
        return;

    /* What was printed before the call comes before its event. */
    for (size_t i = 0; events->jail && i < STREAM_COUNT; i++)
        capture_drain(&events->jail->streams[i]);
    add_new_output(events, &text);

    events->renderer->print_tool_call(&text, name, ok);
    events->subscriber->kind->on_events(events->subscriber, &text);
    timer_start(&events->pace, PACE_MS, send_output);
}

void
events_on_case(struct event_stream *events, const struct step_result *step)
{
    AUTO_BUFFER struct buffer text = {0};

    if (!events->subscriber || !events->renderer->print_case)
        return;

    events->renderer->print_case(&text, events->cases_sent++, step);
    for (size_t at = 0; at < text.size; at += FRAME_MAX_ENVELOPE) {
        struct buffer part = {0};

        buffer_add(&part, span_first(span_after(buffer_span(&text), at), FRAME_MAX_ENVELOPE));
        events->subscriber->kind->on_events(events->subscriber, &part);
    }
}

void
events_start(struct event_stream *events, struct subscriber *subscriber,
             const struct renderer *renderer)
{
    *events = (struct event_stream){subscriber, renderer};

    /* No refusal can follow now, so the module may send its headers. */
    subscriber->kind->on_events(subscriber, &(struct buffer){0});
}

void
events_stop(struct event_stream *events)
{
    timer_stop(&events->pace);
    events->subscriber = NULL;
}

void
events_add_rest(const struct event_stream *events, const struct result *result, struct buffer *out)
{
    for (size_t i = 0; events->renderer && i < STREAM_COUNT; i++) {
        struct span rest = span_after(output_text(&result->streams[i]), events->sent[i]);

        while (rest.size > 0)
            rest = span_after(rest, add_output(events, out, i, rest, true));
    }
    for (size_t i = events->cases_sent;
         events->renderer && events->renderer->print_case && i < result->cases.count; i++)
        events->renderer->print_case(out, i, &result->cases.items[i]);
}
