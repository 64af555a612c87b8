/* The steps are in this file from last to first. Each ends by starting the next, or by replying. */

#include "helper/job/job.h"

#include "helper/schedule/admission.h"
#include "helper/jail/provision.h"
#include "helper/sandboxes/resolve.h"
#include "helper/core/log.h"
#include "helper/jail/pool.h"
#include "helper/job/reply.h"
#include "helper/run/run.h"
#include "helper/schedule/session.h"
#include "helper/core/settings.h"
#include "helper/core/metrics.h"

#include <errno.h>
#include <stdlib.h>

/* Init only copies bytes, so this is reached only if something hangs. */
#define FURNISH_MS 30000

/*
 * For jails that die before their code starts. The pause, which doubles, lets the pool see who died
 * with them: on a busy machine, a killed jailer's spares take a while.
 */
#define MAX_REPLACEMENTS 6
#define REPLACE_MS       10

struct job {
    struct errand errand; /* its link is NULL once the client is gone */
    struct request request;
    uint64_t arrived_us;

    struct turn turn;
    struct fetch fetch;
    struct ticket ticket;
    struct delivery delivery;
    struct claim claim;
    struct cell *cell;
    bool cell_is_sound; /* at rest, and fit for its session's next call */
    struct timer furnishing;
    struct timer replacing;
    unsigned replacements;
    struct run run;
    struct reply reply;
};

static void
release_cell(struct job *job)
{
    if (!job->cell)
        return;

    if (job->turn.has_cell && job->cell_is_sound) {
        session_keep_cell(&job->turn, job->cell);
    } else {
        job->turn.has_cell = false;
        cell_destroy(job->cell);
    }
    job->cell = NULL;
    pool_refill_soon();
}

static void
count_run(const struct job *job)
{
    const struct run *run = &job->run;

    tally_run(job->request.runtime->language,
              job->errand.link ? (int)run->result.status : RUN_CANCELLED,
              run->result.wall_us ? run->result.wall_us : now_us() - run->started_us,
              run->started_us - job->arrived_us);
}

static void
destroy(struct job *job)
{
    if (run_is_going(&job->run))
        count_run(job);

    reply_cancel(&job->reply);
    artifacts_clear(&job->run.result.artifacts, job->reply.is_rendered);
    run_free(&job->run);
    timer_stop(&job->furnishing);
    timer_stop(&job->replacing);
    release_cell(job);
    pool_withdraw(&job->claim);
    delivery_clear(&job->delivery);
    fetch_clear(&job->fetch);
    admission_leave(&job->ticket);
    session_leave(&job->turn);
    request_clear(&job->request);
    free(job);
}

/* A session outlives its client, so a job that is at work in one first brings it to rest. */
static void
on_end(struct errand *errand)
{
    struct job *job = OWNER_OF(errand, struct job, errand);

    errand->link = NULL;
    if (job->turn.has_cell && run_is_going(&job->run))
        run_abandon(&job->run);
    else if (!job->turn.has_cell || !timer_runs(&job->furnishing))
        destroy(job);
}

static void
on_run_finished(struct run *run)
{
    struct job *job = OWNER_OF(run, struct job, run);

    run->result.queue_us = run->started_us - job->arrived_us;
    job->cell->at_rest.cpu_ns += run->meter.sampled_cpu_ns;
    job->cell_is_sound = !run->is_spoilt;
    count_run(job);

    if (!job->errand.link)
        destroy(job);
    else if (reply_start(&job->reply, job->errand.link, run))
        release_cell(job);
}

static void
on_tool_answer(struct errand *errand, struct frame *frame)
{
    calls_on_module_answer(&OWNER_OF(errand, struct job, errand)->run.calls, frame);
}

static void
on_session_deleted(struct turn *turn)
{
    struct job *job = OWNER_OF(turn, struct job, turn);

    if (run_is_going(&job->run))
        run_kill(&job->run, "The session was deleted during this call.");
}

static struct jail_shape
shape_for(const struct job *job)
{
    const struct request *request = &job->request;
    struct jail_shape shape = pool_shape(request->policy, request->runtime,
                                         tool_starts_programs(request_tool(request, "exec")));

    shape.has_mounts |= job->fetch.build != NULL;
    return shape;
}

/* All that is fixed when a jail is built or first used. */
static void
describe_jail(const struct job *job, struct buffer *identity)
{
    struct jail_shape shape = shape_for(job);

    buffer_add(identity, (struct span){(char *)&shape, sizeof shape});
    buffer_add_string(identity, job->request.runtime->key);
    buffer_add_json(identity, json_object_get(job->request.run, "env"));
    buffer_add_json(identity, job->request.policy->network);
    buffer_add(identity, buffer_span(&job->delivery.identity));
}

static void
start_run(struct job *job)
{
    if (job->turn.session && !job->cell->has_run) {
        AUTO_BUFFER struct buffer identity = {0};

        describe_jail(job, &identity);
        session_restart(&job->turn, buffer_span(&identity));
    }

    job->cell_is_sound = false;
    job->run.request = &job->request;
    job->run.cell = job->cell;
    job->run.on_finished = on_run_finished;
    run_start(&job->run, job->errand.link);
}

static void find_cell(struct job *job);

static void
on_replacement_due(struct timer *timer)
{
    find_cell(OWNER_OF(timer, struct job, replacing));
}

/* No code has run, so another jail will do. */
static void
replace_cell(struct job *job)
{
    if (job->replacements++ == MAX_REPLACEMENTS) {
        log_line(LEVEL_ERROR, "a run's jail died or hung before its code could start");
        link_refuse_for_no_jail(job->errand.link);
        return;
    }

    release_cell(job);
    delivery_clear(&job->delivery);
    job->delivery = (struct delivery){0};
    timer_start(&job->replacing, (uint64_t)REPLACE_MS << (job->replacements - 1),
                on_replacement_due);
}

static void
on_lost_unused(struct cell *cell)
{
    struct job *job = cell->owner;
    struct usage usage;

    timer_stop(&job->furnishing);
    if (!job->errand.link)
        destroy(job);
    else if (cell_usage(cell, &usage) && usage.out_of_memory)
        link_refuse(job->errand.link, 413, "inputs_too_large",
                    "The inputs do not fit within the memory limit.");
    else
        replace_cell(job);
}

static void
on_furnishing_hung(struct timer *timer)
{
    struct job *job = OWNER_OF(timer, struct job, furnishing);

    job->replacements = MAX_REPLACEMENTS;
    on_lost_unused(job->cell);
}

static void
on_furnished(struct cell *cell, struct frame *frame)
{
    struct job *job = cell->owner;
    const char *sentence = buffer_string(&frame->payload);

    if (frame->type != FRAME_FURNISHED) {
        on_lost_unused(cell);
        return;
    }

    timer_stop(&job->furnishing);
    job->cell_is_sound = true;

    if (!job->errand.link)
        destroy(job);
    else if (frame->id == FURNISHING_DONE)
        start_run(job);
    else if (frame->id == FURNISHING_TOO_LARGE)
        link_refuse(job->errand.link, 413, "inputs_too_large", "%s", sentence);
    else if (frame->id == FURNISHING_BAD_FILE)
        link_refuse(job->errand.link, 400, "invalid_file", "%s", sentence);
    else
        link_refuse(job->errand.link, 403, "mount_unavailable", "%s", sentence);
}

static const struct cell_events furnishing_events = {
    .on_frame = on_furnished,
    .on_garbage = on_lost_unused,
    .on_lost = on_lost_unused,
};

static void
on_cell(struct claim *claim, struct cell *cell)
{
    struct job *job = OWNER_OF(claim, struct job, claim);

    job->cell = cell;
    if (cell && !cell->has_run)
        cell->build = builds_hold(job->fetch.build);

    if (cell && !cell_is_alive(cell)) {
        replace_cell(job);
    } else if (cell && !delivery_prepare(&job->delivery, &job->request, cell)) {
        start_run(job);
    } else if (cell && delivery_send(&job->delivery, &job->request, cell)) {
        cell->events = &furnishing_events;
        cell->owner = job;
        timer_start(&job->furnishing, FURNISH_MS, on_furnishing_hung);
    } else {
        link_refuse_for_no_jail(job->errand.link);
    }
}

static struct cell *
take_session_cell(struct job *job)
{
    AUTO_BUFFER struct buffer identity = {0};

    describe_jail(job, &identity);
    return identity.failed ? NULL : session_take_cell(&job->turn, buffer_span(&identity));
}

/* False once the job has been refused. */
static bool
open_folders(struct job *job)
{
    AUTO_BUFFER struct buffer refusal = {0};
    struct link *link = job->errand.link;

    if (!delivery_open_mounts(&job->delivery, &job->request, &refusal))
        link_refuse(link, 403, "mount_unavailable", "%s", buffer_string(&refusal));
    else if (job->fetch.build && !delivery_add_build(&job->delivery, job->fetch.build))
        link_refuse_for_no_jail(link);
    else if (job->replacements == 0 && !artifacts_open_shelf(&job->run.result.artifacts))
        link_refuse(link, errno == ELOOP ? 403 : 503, "artifacts_unavailable",
                    "The folder for artifacts cannot be used; the server's error log says why.");
    else
        return true;
    return false;
}

/* Folders are opened first, so that a refusal wastes no spare. */
static void
find_cell(struct job *job)
{
    if (!settings_obstacle() && !open_folders(job))
        return;

    struct cell *own = job->turn.session ? take_session_cell(job) : NULL;
    struct jail_shape shape = shape_for(job);

    job->claim.user = span_hash(span_of(job->request.user));
    job->claim.on_cell = on_cell;
    if (own)
        on_cell(&job->claim, own);
    else
        pool_claim(&job->claim, fetch_runtime(&job->fetch), &shape);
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
        if (fetch_awaits_build(&job->fetch))
            link_refuse(link, 409, "sandbox_building", "The sandbox is still being built.");
        else
            link_refuse(link, 503, "queue_timeout",
                        "The server is busy, and the run waited too long in its queue.");
        break;
    }
}

static void
on_fetched(struct fetch *fetch)
{
    admission_unhold(&OWNER_OF(fetch, struct job, fetch)->ticket);
}

/* False if the job must wait for it, which it does in the queue. */
static bool
find_sandbox(struct job *job)
{
    const struct cell *own = session_cell(&job->turn);
    const json_t *run = job->request.run;
    bool names_one = json_object_get(run, "sandbox");

    job->fetch = (struct fetch){&job->request, job->errand.link, on_fetched};

    if (own && (!names_one || json_is_true(json_object_get(run, "sandboxIsDefault")))) {
        job->fetch.build = builds_hold(own->build);
        return true;
    }
    if (!names_one || fetch_at_once(&job->fetch))
        return true;

    fetch_start(&job->fetch);
    return false;
}

/* This comes again when a call behind it leaves. */
static void
on_first_in_session(struct turn *turn)
{
    struct job *job = OWNER_OF(turn, struct job, turn);

    if (!job->fetch.request && find_sandbox(job))
        admission_unhold(&job->ticket);
}

void
job_start(struct link *link, struct request *given)
{
    struct job *job = allocate(sizeof *job);
    const struct request *request = &job->request;

    request_move(&job->request, given);
    artifacts_init(&job->run.result.artifacts, request);
    job->errand = (struct errand){link, on_tool_answer, on_end};
    job->arrived_us = now_us();
    job->turn.on_first = on_first_in_session;
    job->turn.on_deleted = on_session_deleted;
    job->ticket.bytes = request->code.size + request->body_bytes.size;
    job->ticket.on_decision = on_decision;
    job->ticket.is_held =
        (request->session && !session_join(&job->turn, request)) || !find_sandbox(job);

    link->errand = &job->errand;
    admission_submit(&job->ticket, request->user);
}
