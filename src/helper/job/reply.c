#include "helper/job/reply.h"

#include "helper/core/host.h"
#include "surfaces/mcp/render.h"

#include <stdio.h>

static void
send_outcome(const struct reply *reply)
{
    const struct result *result = &reply->run->result;
    struct run_outcome outcome = {
        .wall_us = result->wall_us,
        .queue_us = result->queue_us,
        .tool_calls = result->tool_calls,
    };

    snprintf(outcome.status, sizeof outcome.status, "%s", run_status_name(result->status));
    channel_queue(peer_out(&reply->connection->peer), FRAME_OUTCOME, 0,
                  (struct span){(char *)&outcome, sizeof outcome});
}

static void
lose(const struct reply *reply)
{
    connection_refuse(reply->connection, 502, "run_lost",
                      "The code ran, but the server had no room to build its reply.");
}

static void
render_for_mcp(const struct run *run, struct buffer *body)
{
    AUTO_BUFFER struct buffer plain = {0};

    result_render(&run->result, run->request, &plain);
    body->failed |= plain.failed;
    if (!plain.failed)
        mcp_render(buffer_span(&plain), body);
}

static void
render(struct subtask *subtask, struct buffer *body)
{
    const struct run *run = OWNER_OF(subtask, struct reply, subtask)->run;

    if (events_is_wanted(run->request))
        events_render_end(&run->result, run->request, body);
    else if (mcp_is_wanted(run->request))
        render_for_mcp(run, body);
    else
        result_render(&run->result, run->request, body);
}

static void
on_rendered(struct subtask *subtask, int body)
{
    struct reply *reply = OWNER_OF(subtask, struct reply, subtask);

    if (body < 0) {
        lose(reply);
        return;
    }
    reply->is_rendered = true;
    send_outcome(reply);
    connection_reply_file(reply->connection, 200, body);
}

static const struct subtask_kind rendering_kind = {render, on_rendered};

static void
send_at_once(struct reply *reply)
{
    AUTO_BUFFER struct buffer body = {0};

    render(&reply->subtask, &body);
    if (body.failed) {
        lose(reply);
        return;
    }
    send_outcome(reply);
    connection_reply(reply->connection, 200, &body);
}

bool
reply_start(struct reply *reply, struct connection *connection, struct run *run)
{
    struct artifacts *artifacts = &run->result.artifacts;

    *reply = (struct reply){.connection = connection, .run = run};

    if (!artifacts_detect(artifacts, run->jail) && !result_is_large(&run->result, run->request)) {
        send_at_once(reply);
        return false;
    }

    const int kept[] = {artifacts->tmp, artifacts->dir, host.state};
    if (subtask_start(&reply->subtask, &rendering_kind, kept, COUNT_OF(kept)))
        return true;

    lose(reply);
    return false;
}

void
reply_cancel(struct reply *reply)
{
    subtask_cancel(&reply->subtask);
}
