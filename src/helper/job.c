/* The steps are in this file from last to first. Each ends by starting the next, or by replying. */

#include "helper/job.h"

#include "helper/admission.h"
#include "helper/delivery.h"
#include "helper/pool.h"
#include "helper/run.h"
#include "helper/settings.h"

#include <stdio.h>
#include <stdlib.h>

struct job {
    struct errand errand;
    uint64_t arrived_us;
    struct ticket ticket;
    struct delivery delivery;
    struct claim claim;
    struct cell *cell;
    struct timer furnishing;
    struct run run;
    struct task rendering;
};

/* Init only copies bytes, so this is reached only if something hangs. */
#define FURNISH_MS 30000

static void
release_cell(struct job *job)
{
    if (!job->cell)
        return;

    cell_destroy(job->cell);
    job->cell = NULL;
    pool_refill_soon();
}

static void
on_end(struct errand *errand)
{
    struct job *job = OWNER_OF(errand, struct job, errand);

    task_cancel(&job->rendering);
    run_free(&job->run);
    timer_stop(&job->furnishing);
    release_cell(job);
    pool_withdraw(&job->claim);
    delivery_clear(&job->delivery);
    admission_leave(&job->ticket);
    free(job);
}

static void
send_outcome(struct job *job)
{
    const struct result *result = &job->run.result;
    struct run_outcome outcome = {
        .wall_us = result->wall_us,
        .queue_us = result->queue_us,
        .tool_calls = result->tool_calls,
    };

    snprintf(outcome.status, sizeof outcome.status, "%s", run_status_name(result->status));
    channel_queue(peer_out(&job->errand.link->peer), FRAME_OUTCOME, 0,
                  (struct span){(char *)&outcome, sizeof outcome});
}

static void
lose_reply(struct job *job)
{
    link_refuse(job->errand.link, 502, "run_lost",
                "The code ran, but the server had no room to build its reply.");
}

static void
render(struct task *task, struct buffer *reply)
{
    result_render(&OWNER_OF(task, struct job, rendering)->run.result, reply);
}

static void
on_rendered(struct task *task, int reply)
{
    struct job *job = OWNER_OF(task, struct job, rendering);

    if (reply < 0) {
        lose_reply(job);
        return;
    }
    send_outcome(job);
    link_reply_file(job->errand.link, 200, reply);
}

static const struct task_kind rendering_kind = {render, on_rendered};

static void
on_run_finished(struct run *run)
{
    struct job *job = OWNER_OF(run, struct job, run);
    AUTO_BUFFER struct buffer reply = {0};

    run->result.queue_us = run->started_us - job->arrived_us;

    if (result_size(&run->result) > TASK_WORTHWHILE) {
        release_cell(job);
        if (!task_start(&job->rendering, &rendering_kind, -1))
            lose_reply(job);
        return;
    }

    result_render(&run->result, &reply);
    if (reply.failed) {
        lose_reply(job);
        return;
    }
    send_outcome(job);
    link_reply(job->errand.link, 200, &reply);
}

static void
on_tool_answer(struct errand *errand, struct frame *frame)
{
    calls_on_module_answer(&OWNER_OF(errand, struct job, errand)->run.calls, frame);
}

static void
start_run(struct job *job)
{
    timer_stop(&job->furnishing);
    run_start(&job->run, job->errand.link, job->cell, on_run_finished);
}

static void
on_lost_unused(struct cell *cell)
{
    struct job *job = cell->owner;
    struct usage usage;

    if (cell_usage(cell, &usage) && usage.out_of_memory)
        link_refuse(job->errand.link, 413, "inputs_too_large",
                    "The inputs do not fit within the memory limit.");
    else
        link_refuse_for_no_jail(job->errand.link);
}

static void
on_furnishing_hung(struct timer *timer)
{
    on_lost_unused(OWNER_OF(timer, struct job, furnishing)->cell);
}

static void
on_furnished(struct cell *cell, struct frame *frame)
{
    struct job *job = cell->owner;
    const char *sentence = buffer_string(&frame->payload);

    if (frame->type != FRAME_FURNISHED)
        on_lost_unused(cell);
    else if (frame->id == FURNISHING_DONE)
        start_run(job);
    else if (frame->id == FURNISHING_TOO_LARGE)
        link_refuse(job->errand.link, 413, "inputs_too_large", "%s", sentence);
    else
        link_refuse(job->errand.link, 403, "mount_unavailable", "%s", sentence);
}

static const struct cell_events furnishing_events = {
    .on_frame = on_furnished,
    .on_caller = on_lost_unused,
    .on_garbage = on_lost_unused,
    .on_lost = on_lost_unused,
};

static void
on_cell(struct claim *claim, struct cell *cell)
{
    struct job *job = OWNER_OF(claim, struct job, claim);
    const struct request *request = &job->errand.link->request;

    job->cell = cell;
    if (cell && !delivery_is_needed(cell, request)) {
        start_run(job);
    } else if (cell && delivery_send(&job->delivery, request, cell)) {
        cell->events = &furnishing_events;
        cell->owner = job;
        timer_start(&job->furnishing, FURNISH_MS, on_furnishing_hung);
    } else {
        link_refuse_for_no_jail(job->errand.link);
    }
}

/* Folders are opened first, so that a refusal wastes no spare. */
static void
find_cell(struct job *job)
{
    const struct request *request = &job->errand.link->request;
    struct jail_shape shape = pool_shape(request->policy);
    AUTO_BUFFER struct buffer refusal = {0};

    if (!settings_obstacle() && !delivery_open_mounts(&job->delivery, request, &refusal)) {
        link_refuse(job->errand.link, 403, "mount_unavailable", "%s", buffer_string(&refusal));
        return;
    }

    job->claim.on_cell = on_cell;
    pool_claim(&job->claim, request->runtime, &shape);
}

static void
on_decision(struct ticket *ticket, enum admission decision)
{
    struct job *job = OWNER_OF(ticket, struct job, ticket);
    struct link *link = job->errand.link;

    switch (decision) {
    case ADMITTED:
        find_cell(job);
        break;

    case REFUSED_USER_SHARE:
        link_refuse(link, 429, "too_many_runs",
                    "You have too many runs in progress; wait for one to end.");
        break;

    case REFUSED_QUEUE_FULL:
        link_refuse(link, 503, "queue_full", "The server is busy, and its queue is full.");
        break;

    case REFUSED_WAITED_TOO_LONG:
        link_refuse(link, 503, "queue_timeout",
                    "The server is busy, and the run waited too long in its queue.");
        break;
    }
}

void
job_start(struct link *link)
{
    struct job *job = allocate(sizeof *job);
    const struct request *request = &link->request;

    job->errand = (struct errand){link, on_tool_answer, on_end};
    job->arrived_us = now_us();
    job->ticket.bytes = request->code.size + request->body_bytes.size;
    job->ticket.on_decision = on_decision;

    link->errand = &job->errand;
    admission_submit(&job->ticket, request->user);
}
