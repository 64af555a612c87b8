#include "helper/jail/jail.h"

#include "base/file.h"
#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/core/memory.h"
#include "confine/proc.h"
#include "json/scan.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <unistd.h>

/* A template may take this long over its preloads. */
#define BUILD_MS 30000

#define START_UP_OUTPUT ((size_t)1000)
#define REMOVE_RETRY_MS 20
#define MAX_REMOVALS    500
#define SWEEP_RETRY_MS  500

#define CGROUP_PREFIX "jail-%d-" /* with the helper's pid */

/* Without a cgroup, what a jail is taken to hold before its code runs. */
#define SPARE_MEMORY ((uint64_t)4 << 20)

static const struct cell_events no_events;
static struct list dying = LIST_INIT(dying); /* else only epoll would point to them */

#define TELL(cell, event, ...)                                                                     \
    ((cell)->events->event ? (cell)->events->event(cell, ##__VA_ARGS__) : (void)0)

void
cell_charge(struct cell *cell, uint64_t memory)
{
    /* A sum over /proc includes the pages that every guest shares with its template. */
    if (!cell->shape.has_cgroup && memory > 0)
        memory = SPARE_MEMORY + (memory > cell->at_rest.memory ? memory - cell->at_rest.memory : 0);

    memory_charge(&cell->charged, memory);
}

bool
cell_is_alive(const struct cell *cell)
{
    struct pollfd hang_ups[] = {{.fd = cell->init.watch.fd}, {.fd = cell->runner.watch.fd}};

    return peer_is_open(&cell->init) && peer_is_open(&cell->runner) &&
           poll(hang_ups, COUNT_OF(hang_ups), 0) <= 0;
}

/* A sum over /proc can fall, which must not become credit for later. */
static uint64_t
since_rest(struct cell *cell, uint64_t cpu_ns)
{
    if (cpu_ns < cell->at_rest.cpu_ns)
        cell->at_rest.cpu_ns = cpu_ns;
    return cpu_ns - cell->at_rest.cpu_ns;
}

bool
cell_usage(struct cell *cell, struct usage *usage)
{
    if (!(cell->shape.has_cgroup ? cgroup_usage(&host.cgroups, cell->cgroup, usage)
                                 : proc_usage(cell->proc, usage)))
        return false;

    usage->cpu_ns = since_rest(cell, usage->cpu_ns);
    return true;
}

bool
cell_rest(struct cell *cell, struct usage *usage)
{
    *usage = (struct usage){0};

    /* A cgroup bounds memory by itself. */
    if (cell->shape.has_cgroup)
        usage->cpu_ns = since_rest(cell, cgroup_cpu_ns(&host.cgroups, cell->cgroup));
    else if (!cell_usage(cell, usage))
        return false;

    cell->at_rest.cpu_ns += usage->cpu_ns;
    return true;
}

static bool
ran_out_of_memory(struct cell *cell)
{
    struct usage usage = {0};

    return cell->shape.has_cgroup && cell_usage(cell, &usage) && usage.out_of_memory;
}

static void
fail_to_build(struct cell *cell, const char *reason)
{
    struct output said = capture_take(&cell->streams[STREAM_ERR]);

    if (ran_out_of_memory(cell))
        reason = "the interpreter does not fit; raise memory in miniapp_limit";

    log_line(LEVEL_ERROR, "no %s jail can be built: %s%s%s", cell->runtime->language->name, reason,
             said.text.size > 0 ? ": " : "", buffer_string(&said.text));
    buffer_free(&said.text);
    TELL(cell, on_lost);
}

static void
on_too_slow(struct timer *timer)
{
    struct cell *cell = OWNER_OF(timer, struct cell, timer);

    runtime_retire(cell->runtime);
    fail_to_build(cell, "the interpreter takes too long to start");
}

/* Init and the runner report apart, in either order. */
static void
check_ready(struct cell *cell)
{
    struct usage usage;

    if (!cell->has_guest || cell->pidfd < 0 || cell->events == &no_events)
        return;
    if (!cell_usage(cell, &usage)) {
        fail_to_build(cell, "its use of memory and CPU cannot be read");
        return;
    }

    timer_stop(&cell->timer);
    if (cell->shape.has_cgroup)
        cgroup_set_share(&host.cgroups, cell->cgroup, true);
    cell->is_ready = true;
    cell->at_rest = usage;
    cell_charge(cell, usage.memory);
    TELL(cell, on_ready);
}

static void
on_tool_socket(struct watch *watch, uint32_t events)
{
    struct cell *cell = OWNER_OF(watch, struct cell, tools);

    /* A thread that calls a tool between a session's calls waits for the next one. */
    (void)events;
    if (cell->events->on_caller)
        cell->events->on_caller(cell);
    else
        watch_set(watch, 0);
}

static void
on_built(struct cell *cell, struct frame *frame)
{
    cell->pidfd = fd_take(&frame->fds[BUILT_FD_INIT]);
    cell->proc = fd_take(&frame->fds[BUILT_FD_PROC]);
    cell->tmp = fd_take(&frame->fds[BUILT_FD_TMP]);
    watch_open(&cell->tools, fd_take(&frame->fds[BUILT_FD_TOOLS]), on_tool_socket);
    if (cell->shape.has_network)
        egress_open(&cell->egress, fd_take(&frame->fds[BUILT_FD_EGRESS]));
    check_ready(cell);
}

static void
on_init_frame(struct peer *peer, struct frame *frame)
{
    struct cell *cell = OWNER_OF(peer, struct cell, init);

    if (cell->events == &no_events)
        return;

    if (frame->type == FRAME_FAILED)
        fail_to_build(cell, buffer_string(&frame->payload));
    else if (frame->type == FRAME_BUILT && frame->fd_count == built_fd_count(&cell->shape) &&
             cell->pidfd < 0)
        on_built(cell, frame);
    else if (cell->is_ready)
        TELL(cell, on_frame, frame);
    else
        fail_to_build(cell, "the interpreter exited");
}

static void
on_init_end(struct peer *peer, bool broken)
{
    struct cell *cell = OWNER_OF(peer, struct cell, init);

    (void)broken;
    if (cell->is_ready || cell->events == &no_events) {
        TELL(cell, on_lost);
        return;
    }

    /* A jailer's death can show later than its jails', and the next try must not go to it. */
    if (!ran_out_of_memory(cell))
        runtime_retire(cell->runtime);
    fail_to_build(cell, "its init is gone");
}

static const struct peer_kind init_kind = {
    .rules =
        (const struct frame_rule[]){
            {FRAME_BUILT, 0, BUILT_FD_COUNT},
            {FRAME_FURNISHED, FRAME_MAX_NOTE, 0},
            {FRAME_EXITED, sizeof(struct child_exit), 0},
            {FRAME_FAILED, FRAME_MAX_NOTE, 0},
            {0},
        },
    .on_frame = on_init_frame,
    .on_end = on_init_end,
};

static void
on_runner_frame(struct peer *peer, struct frame *frame)
{
    struct cell *cell = OWNER_OF(peer, struct cell, runner);

    if (cell->has_guest) {
        TELL(cell, on_frame, frame);
        return;
    }

    /* No stranger's code has run here yet, so this much can be believed. */
    if (cell->runtime->description.size == 0)
        buffer_add(&cell->runtime->description, jtext_valid(buffer_span(&frame->payload), NULL)
                                                    ? buffer_span(&frame->payload)
                                                    : span_of("{}"));
    cell->has_guest = true;
    check_ready(cell);
}

static void
on_runner_end(struct peer *peer, bool broken)
{
    struct cell *cell = OWNER_OF(peer, struct cell, runner);

    if (broken)
        TELL(cell, on_garbage);
    else
        TELL(cell, on_output);
}

static void
on_stream(void *cell)
{
    TELL((struct cell *)cell, on_output);
}

void
cell_begin_run(struct cell *cell, size_t limit)
{
    uint32_t result = limit < FRAME_MAX_BULK ? (uint32_t)limit : FRAME_MAX_BULK;
    const struct frame_rule rules[COUNT_OF(cell->runner_rules)] = {
        {FRAME_TABLE, FRAME_MAX_NOTE, 0},
        {FRAME_RESULT, result, 0},
        {FRAME_RESULT_START, result, 0},
        {FRAME_ERROR, FRAME_MAX_NOTE, 0},
        {FRAME_DONE, 0, 0},
    };

    memcpy(cell->runner_rules, rules, sizeof rules);
    for (struct capture *stream = cell->streams; stream < cell->streams + STREAM_COUNT; stream++) {
        if (!cell->has_run) {
            buffer_free(&stream->output.text);
            stream->output.cut = false;
        }
        stream->limit = limit;
    }
    cell->has_run = true;
}

static bool
open_ends(struct cell *cell, int *fds)
{
    cell->runner_rules[0] = (struct frame_rule){FRAME_READY, FRAME_MAX_ENVELOPE, 0};
    cell->runner_kind = (struct peer_kind){cell->runner_rules, on_runner_frame, on_runner_end};

    for (struct capture *stream = cell->streams; stream < cell->streams + STREAM_COUNT; stream++)
        *stream = (struct capture){.owner = cell, .on_change = on_stream};

    fds[BUILD_FD_CONTROL] = peer_open_pair(&cell->init, &init_kind);
    fds[BUILD_FD_CHANNEL] = peer_open_pair(&cell->runner, &cell->runner_kind);
    fds[BUILD_FD_STDOUT] = capture_open(&cell->streams[STREAM_OUT], START_UP_OUTPUT);
    fds[BUILD_FD_STDERR] = capture_open(&cell->streams[STREAM_ERR], START_UP_OUTPUT);

    for (int i = 0; i < BUILD_FD_CGROUPS; i++) {
        if (fds[i] < 0)
            return false;
    }
    return true;
}

/* The jails of a helper that was killed are still dying when the next one starts. */
static void
sweep_leftovers(struct timer *timer)
{
    char own[CGROUP_NAME_SIZE];

    snprintf(own, sizeof own, CGROUP_PREFIX, getpid());
    if (!cgroup_tree_sweep(&host.cgroups, own))
        timer_start(timer, SWEEP_RETRY_MS, sweep_leftovers);
}

static bool
give_order(struct cell *cell, const struct jail_order *order)
{
    static unsigned serial;
    static struct timer sweep;
    int fds[BUILD_FD_CGROUPS + JAIL_MAX_CGROUPS];
    size_t cgroups = order->shape.has_cgroup ? host.cgroups.count : 0;

    if (serial == 0)
        timer_start(&sweep, 0, sweep_leftovers);
    snprintf(cell->cgroup, sizeof cell->cgroup, CGROUP_PREFIX "%u", getpid(), ++serial);

    if (open_ends(cell, fds) &&
        (!cgroups ||
         cgroup_create(&host.cgroups, cell->cgroup, order->shape.memory, fds + BUILD_FD_CGROUPS))) {
        if (cgroups)
            cgroup_set_share(&host.cgroups, cell->cgroup, false);
        channel_queue_fds(peer_out(&cell->runtime->jailer.peer), FRAME_BUILD, 0,
                          (struct span){(const char *)order, sizeof *order}, fds,
                          BUILD_FD_CGROUPS + cgroups);
        return true;
    }

    for (int i = 0; i < BUILD_FD_CGROUPS; i++)
        fd_close(&fds[i]);
    return false;
}

struct cell *
cell_build(const struct policy_runtime *runtime, const struct jail_order *order,
           const struct cell_events *events, void *owner)
{
    struct cell *cell = allocate(sizeof *cell);

    cell->events = events;
    cell->owner = owner;
    cell->shape = order->shape;
    cell->is_rehearsed = order->rehearse;
    cell->ordered_us = now_us();
    cell->pidfd = cell->proc = cell->tmp = -1;
    cell->runtime = runtime_get(runtime);

    if (cell->runtime && give_order(cell, order)) {
        timer_start(&cell->timer, BUILD_MS, on_too_slow);
        return cell;
    }

    log_line(LEVEL_ERROR,
             "no %s jail can be built: cannot make its namespaces, pipes or cgroup: %s%s",
             runtime->language->name, strerror(errno),
             errno == ENOSPC ? "; see the limits in /proc/sys/user" : "");
    cell_destroy(cell);
    return NULL;
}

/* A jail that was given up half built has no pidfd, so only its cgroup tells when it is gone. */
static void
remove_remains(struct timer *timer)
{
    struct cell *cell = OWNER_OF(timer, struct cell, timer);

    if (cell->shape.has_cgroup && cell->cgroup[0] && !cgroup_remove(&host.cgroups, cell->cgroup)) {
        if (++cell->removals < MAX_REMOVALS) {
            timer_start(timer, REMOVE_RETRY_MS, remove_remains);
            return;
        }
        log_line(LEVEL_WARN, "cannot remove the cgroup %s: %s", cell->cgroup, strerror(errno));
    }

    if (cell->runtime)
        runtime_put(cell->runtime);
    builds_put(cell->build);
    list_remove(&cell->node);
    free(cell);
}

static void
on_death(struct watch *watch, uint32_t events)
{
    (void)events;
    watch_close(watch);
    remove_remains(&OWNER_OF(watch, struct cell, death)->timer);
}

static void
tear_down(struct timer *timer)
{
    struct cell *cell = OWNER_OF(timer, struct cell, timer);

    /* These go first: whoever holds the jail's files last has the work of freeing them. */
    watch_close(&cell->tools);
    egress_close(&cell->egress);
    fd_close(&cell->proc);
    fd_close(&cell->tmp);

    if (cell->pidfd >= 0)
        pidfd_send_signal(cell->pidfd, SIGKILL, NULL, 0);

    peer_close(&cell->init);
    peer_close(&cell->runner);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        capture_close(&cell->streams[i]);

    if (cell->pidfd >= 0)
        watch_open(&cell->death, fd_take(&cell->pidfd), on_death);
    else
        remove_remains(timer);
}

void
cell_destroy(struct cell *cell)
{
    /* The runner's queue may point into a request that is about to be freed. */
    if (peer_is_open(&cell->runner) && channel_has_output(&cell->runner.channel))
        peer_close(&cell->runner);

    list_append(&dying, &cell->node);
    cell_charge(cell, 0);
    cell->events = &no_events;

    /* A jail with a writable mount or a network gets no time beyond its reply. */
    bool may_wait = cell->has_run && !cell->shape.has_writable_mounts && !cell->shape.has_network;
    timer_start(&cell->timer, may_wait ? REPLY_HEAD_START_MS : 0, tear_down);
}
