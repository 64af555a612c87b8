/* The steps are in this file from last to first. Each ends by starting the next, or by replying. */

#include "helper/job/job.h"

#include "helper/core/log.h"
#include "helper/core/metrics.h"
#include "helper/core/settings.h"
#include "helper/jail/pool.h"
#include "helper/jail/provision.h"
#include "helper/job/reply.h"
#include "helper/run/run.h"
#include "helper/sandboxes/resolve.h"
#include "helper/schedule/admission.h"
#include "helper/schedule/session.h"

#include <errno.h>
#include <stdlib.h>

/* Init only copies bytes, so this is reached only if something hangs. */
#define PROVISION_MS 30000

/*
 * For jails that die before their code starts. The pause, which doubles, lets the pool see who died
 * with them: on a busy machine, a killed jailer's spares take a while.
 */
#define MAX_REPLACEMENTS 6
#define REPLACE_MS       10

struct job {
    struct rpc rpc; /* its connection is NULL once the client is gone */
    struct request request;
    uint64_t arrived_us;

    struct turn turn;
    struct resolve resolve;
    struct ticket ticket;
    struct provision provision;
    struct waiter waiter;
    struct jail *jail;
    bool jail_is_sound; /* at rest, and fit for its session's next call */
    struct timer provisioning;
    struct timer replacing;
    unsigned replacements;
    struct run run;
    struct reply reply;
};

static void
release_jail(struct job *job)
{
    if (!job->jail)
        return;

    if (job->turn.has_jail && job->jail_is_sound) {
        session_keep_jail(&job->turn, job->jail);
    } else {
        job->turn.has_jail = false;
        jail_destroy(job->jail);
    }
    job->jail = NULL;
    pool_refill_soon();
}

static void
count_run(const struct job *job)
{
    const struct run *run = &job->run;

    metrics_count_run(job->request.runtime->language,
                      job->rpc.connection ? (int)run->result.status : RUN_CANCELLED,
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
    timer_stop(&job->provisioning);
    timer_stop(&job->replacing);
    release_jail(job);
    pool_withdraw(&job->waiter);
    provision_clear(&job->provision);
    resolve_clear(&job->resolve);
    admission_leave(&job->ticket);
    session_leave(&job->turn);
    request_clear(&job->request);
    free(job);
}

/* A session outlives its client, so a job that is at work in one first brings it to rest. */
static void
on_end(struct rpc *rpc)
{
    struct job *job = OWNER_OF(rpc, struct job, rpc);

    rpc->connection = NULL;
    if (job->turn.has_jail && run_is_going(&job->run))
        run_abandon(&job->run);
    else if (!job->turn.has_jail || !timer_runs(&job->provisioning))
        destroy(job);
}

static void
on_run_finished(struct run *run)
{
    struct job *job = OWNER_OF(run, struct job, run);

    run->result.queue_us = run->started_us - job->arrived_us;
    job->jail->at_rest.cpu_ns += run->meter.sampled_cpu_ns;
    job->jail_is_sound = !run->is_unusable;
    count_run(job);

    if (!job->rpc.connection)
        destroy(job);
    else if (reply_start(&job->reply, job->rpc.connection, run))
        release_jail(job);
}

static void
on_tool_answer(struct rpc *rpc, struct frame *frame)
{
    calls_on_module_answer(&OWNER_OF(rpc, struct job, rpc)->run.calls, frame);
}

static void
on_session_deleted(struct turn *turn)
{
    struct job *job = OWNER_OF(turn, struct job, turn);

    if (run_is_going(&job->run))
        run_kill(&job->run, "The session was deleted during this call.");
}

static struct jail_config
config_for(const struct job *job)
{
    const struct request *request = &job->request;
    struct jail_config config = pool_config(request->policy, request->runtime,
                                            tool_starts_programs(request_tool(request, "exec")));

    config.has_mounts |= job->resolve.image != NULL;
    return config;
}

/* All that is fixed when a jail is built or first used. */
static void
describe_jail(const struct job *job, struct buffer *identity)
{
    struct jail_config config = config_for(job);

    buffer_add(identity, (struct span){(char *)&config, sizeof config});
    buffer_add_string(identity, job->request.runtime->key);
    buffer_add_json(identity, json_object_get(job->request.run, "env"));
    buffer_add_json(identity, job->request.policy->network);
    buffer_add(identity, buffer_span(&job->provision.identity));
}

static void
start_run(struct job *job)
{
    if (job->turn.session && !job->jail->has_run) {
        AUTO_BUFFER struct buffer identity = {0};

        describe_jail(job, &identity);
        session_restart(&job->turn, buffer_span(&identity));
    }

    job->jail_is_sound = false;
    job->run.request = &job->request;
    job->run.jail = job->jail;
    job->run.on_finished = on_run_finished;
    run_start(&job->run, job->rpc.connection);
}

static void find_jail(struct job *job);

static void
on_replacement_due(struct timer *timer)
{
    find_jail(OWNER_OF(timer, struct job, replacing));
}

/* No code has run, so another jail will do. */
static void
replace_jail(struct job *job)
{
    if (job->replacements++ == MAX_REPLACEMENTS) {
        log_line(LEVEL_ERROR, "a run's jail died or hung before its code could start");
        connection_refuse_for_no_jail(job->rpc.connection);
        return;
    }

    release_jail(job);
    provision_clear(&job->provision);
    job->provision = (struct provision){0};
    timer_start(&job->replacing, (uint64_t)REPLACE_MS << (job->replacements - 1),
                on_replacement_due);
}

static void
on_lost_unused(struct jail *jail)
{
    struct job *job = jail->owner;
    struct usage usage;

    timer_stop(&job->provisioning);
    if (!job->rpc.connection)
        destroy(job);
    else if (jail_usage(jail, &usage) && usage.out_of_memory)
        connection_refuse(job->rpc.connection, 413, "inputs_too_large",
                          "The inputs do not fit within the memory limit.");
    else
        replace_jail(job);
}

static void
on_provision_hung(struct timer *timer)
{
    struct job *job = OWNER_OF(timer, struct job, provisioning);

    job->replacements = MAX_REPLACEMENTS;
    on_lost_unused(job->jail);
}

static void
on_provisioned(struct jail *jail, struct frame *frame)
{
    struct job *job = jail->owner;
    const char *sentence = buffer_string(&frame->payload);

    if (frame->type != FRAME_PROVISIONED) {
        on_lost_unused(jail);
        return;
    }

    timer_stop(&job->provisioning);
    job->jail_is_sound = true;

    if (!job->rpc.connection)
        destroy(job);
    else if (frame->id == PROVISION_DONE)
        start_run(job);
    else if (frame->id == PROVISION_TOO_LARGE)
        connection_refuse(job->rpc.connection, 413, "inputs_too_large", "%s", sentence);
    else if (frame->id == PROVISION_BAD_FILE)
        connection_refuse(job->rpc.connection, 400, "invalid_file", "%s", sentence);
    else
        connection_refuse(job->rpc.connection, 403, "mount_unavailable", "%s", sentence);
}

static const struct jail_events provision_events = {
    .on_frame = on_provisioned,
    .on_garbage = on_lost_unused,
    .on_lost = on_lost_unused,
};

static void
on_jail(struct waiter *waiter, struct jail *jail)
{
    struct job *job = OWNER_OF(waiter, struct job, waiter);

    job->jail = jail;
    if (jail && !jail->has_run)
        jail->image = image_hold(job->resolve.image);

    if (jail && !jail_is_alive(jail)) {
        replace_jail(job);
    } else if (jail && !provision_prepare(&job->provision, &job->request, jail)) {
        start_run(job);
    } else if (jail && provision_send(&job->provision, &job->request, jail)) {
        jail->events = &provision_events;
        jail->owner = job;
        timer_start(&job->provisioning, PROVISION_MS, on_provision_hung);
    } else {
        connection_refuse_for_no_jail(job->rpc.connection);
    }
}

static struct jail *
take_session_jail(struct job *job)
{
    AUTO_BUFFER struct buffer identity = {0};

    describe_jail(job, &identity);
    return identity.failed ? NULL : session_take_jail(&job->turn, buffer_span(&identity));
}

/* False once the job has been refused. */
static bool
open_folders(struct job *job)
{
    AUTO_BUFFER struct buffer refusal = {0};
    struct connection *connection = job->rpc.connection;

    if (!provision_open_mounts(&job->provision, &job->request, &refusal))
        connection_refuse(connection, 403, "mount_unavailable", "%s", buffer_string(&refusal));
    else if (job->resolve.image && !provision_add_image(&job->provision, job->resolve.image))
        connection_refuse_for_no_jail(connection);
    else if (job->replacements == 0 && !artifacts_open_dir(&job->run.result.artifacts))
        connection_refuse(
            connection, errno == ELOOP ? 403 : 503, "artifacts_unavailable",
            "The folder for artifacts cannot be used; the server's error log says why.");
    else
        return true;
    return false;
}

/* Folders are opened first, so that a refusal wastes no spare. */
static void
find_jail(struct job *job)
{
    if (!settings_obstacle() && !open_folders(job))
        return;

    struct jail *own = job->turn.session ? take_session_jail(job) : NULL;
    struct jail_config config = config_for(job);

    job->waiter.user = span_hash(span_of(job->request.user));
    job->waiter.on_jail = on_jail;
    if (own)
        on_jail(&job->waiter, own);
    else
        pool_wait(&job->waiter, resolve_runtime(&job->resolve), &config);
}

static void
on_decision(struct ticket *ticket, enum admission decision)
{
    struct job *job = OWNER_OF(ticket, struct job, ticket);
    struct connection *connection = job->rpc.connection;

    switch (decision) {
    case ADMITTED:
        find_jail(job);
        break;

    case REFUSED_USER_SHARE:
        connection_refuse(connection, 429, "too_many_runs",
                          "You have too many runs in progress; wait for one to end.");
        break;

    case REFUSED_QUEUE_FULL:
        connection_refuse(connection, 503, "queue_full",
                          "The server is busy, and its queue is full.");
        break;

    case REFUSED_WAITED_TOO_LONG:
        if (resolve_awaits_build(&job->resolve))
            connection_refuse(connection, 409, "sandbox_building",
                              "The sandbox is still being built.");
        else
            connection_refuse(connection, 503, "queue_timeout",
                              "The server is busy, and the run waited too long in its queue.");
        break;
    }
}

static void
on_resolved(struct resolve *resolve)
{
    admission_unhold(&OWNER_OF(resolve, struct job, resolve)->ticket);
}

/* False if the job must wait for it, which it does in the queue. */
static bool
find_sandbox(struct job *job)
{
    const struct jail *own = session_jail(&job->turn);
    const json_t *run = job->request.run;
    bool names_one = json_object_get(run, "sandbox");

    job->resolve = (struct resolve){&job->request, job->rpc.connection, on_resolved};

    if (own && (!names_one || json_is_true(json_object_get(run, "sandboxIsDefault")))) {
        job->resolve.image = image_hold(own->image);
        return true;
    }
    if (!names_one || resolve_at_once(&job->resolve))
        return true;

    resolve_start(&job->resolve);
    return false;
}

/* This comes again when a call behind it leaves. */
static void
on_first_in_session(struct turn *turn)
{
    struct job *job = OWNER_OF(turn, struct job, turn);

    if (!job->resolve.request && find_sandbox(job))
        admission_unhold(&job->ticket);
}

void
job_start(struct connection *connection, struct request *given)
{
    struct job *job = allocate(sizeof *job);
    const struct request *request = &job->request;

    request_move(&job->request, given);
    artifacts_init(&job->run.result.artifacts, request);
    job->rpc = (struct rpc){connection, on_tool_answer, on_end};
    job->arrived_us = now_us();
    job->turn.on_first = on_first_in_session;
    job->turn.on_deleted = on_session_deleted;
    job->ticket.bytes = request->code.size + request->body_bytes.size;
    job->ticket.on_decision = on_decision;
    job->ticket.is_held =
        (request->session && !session_join(&job->turn, request)) || !find_sandbox(job);

    connection->rpc = &job->rpc;
    admission_submit(&job->ticket, request->user);
}
