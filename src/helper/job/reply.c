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
    channel_queue(peer_out(&reply->link->peer), FRAME_OUTCOME, 0,
                  (struct span){(char *)&outcome, sizeof outcome});
}

static void
lose(const struct reply *reply)
{
    link_refuse(reply->link, 502, "run_lost",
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
render(struct task *task, struct buffer *body)
{
    const struct run *run = OWNER_OF(task, struct reply, task)->run;

    if (feed_is_wanted(run->request))
        feed_render_end(&run->result, run->request, body);
    else if (mcp_is_wanted(run->request))
        render_for_mcp(run, body);
    else
        result_render(&run->result, run->request, body);
}

static void
on_rendered(struct task *task, int body)
{
    struct reply *reply = OWNER_OF(task, struct reply, task);

    if (body < 0) {
        lose(reply);
        return;
    }
    reply->is_rendered = true;
    send_outcome(reply);
    link_reply_file(reply->link, 200, body);
}

static const struct task_kind rendering_kind = {render, on_rendered};

static void
send_at_once(struct reply *reply)
{
    AUTO_BUFFER struct buffer body = {0};

    render(&reply->task, &body);
    if (body.failed) {
        lose(reply);
        return;
    }
    send_outcome(reply);
    link_reply(reply->link, 200, &body);
}

bool
reply_start(struct reply *reply, struct link *link, struct run *run)
{
    struct artifacts *artifacts = &run->result.artifacts;

    *reply = (struct reply){.link = link, .run = run};

    if (!artifacts_claim(artifacts, run->cell) && !result_is_large(&run->result, run->request)) {
        send_at_once(reply);
        return false;
    }

    const int kept[] = {artifacts->tmp, artifacts->shelf, host.state};
    if (task_start(&reply->task, &rendering_kind, kept, COUNT_OF(kept)))
        return true;

    lose(reply);
    return false;
}

void
reply_cancel(struct reply *reply)
{
    task_cancel(&reply->task);
}
