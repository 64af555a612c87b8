#include "helper/jail/jail.h"

#include "base/file.h"
#include "base/pidfd.h"
#include "confine/proc.h"
#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/core/memory.h"
#include "json/scan.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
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

static const struct jail_events no_events;
static struct list dying = LIST_INIT(dying); /* so that a leak checker sees them */

#define TELL(jail, event, ...)                                                                     \
    ((jail)->events->event ? (jail)->events->event(jail, ##__VA_ARGS__) : (void)0)

void
jail_charge(struct jail *jail, uint64_t memory)
{
    /* A sum over /proc includes the pages that every guest shares with its template. */
    if (!jail->config.has_cgroup && memory > 0)
        memory = SPARE_MEMORY + (memory > jail->at_rest.memory ? memory - jail->at_rest.memory : 0);

    memory_charge(&jail->charged, memory);
}

bool
jail_is_alive(const struct jail *jail)
{
    struct pollfd hang_ups[] = {{.fd = jail->init.watch.fd}, {.fd = jail->runner.watch.fd}};

    return peer_is_open(&jail->init) && peer_is_open(&jail->runner) &&
           poll(hang_ups, COUNT_OF(hang_ups), 0) <= 0;
}

/* CPU time summed over /proc falls when a process is reaped. Later use counts from the new sum. */
static uint64_t
since_rest(struct jail *jail, uint64_t cpu_ns)
{
    if (cpu_ns < jail->at_rest.cpu_ns)
        jail->at_rest.cpu_ns = cpu_ns;
    return cpu_ns - jail->at_rest.cpu_ns;
}

bool
jail_usage(struct jail *jail, struct usage *usage)
{
    *usage = (struct usage){0};
    if (!(jail->config.has_cgroup ? cgroup_usage(&host.cgroups, jail->name, usage)
                                  : proc_usage(jail->proc, usage)))
        return false;

    usage->cpu_ns = since_rest(jail, usage->cpu_ns);
    if (usage->peak_memory <= jail->old_peak)
        usage->peak_memory = usage->memory;
    return true;
}

bool
jail_rest(struct jail *jail, struct usage *usage)
{
    *usage = (struct usage){0};

    /* A cgroup bounds memory by itself. */
    if (!(jail->config.has_cgroup ? cgroup_cpu_ns(&host.cgroups, jail->name, &usage->cpu_ns)
                                  : proc_usage(jail->proc, usage)))
        return false;

    usage->cpu_ns = since_rest(jail, usage->cpu_ns);
    jail->at_rest.cpu_ns += usage->cpu_ns;
    return true;
}

void
jail_forget_peak(struct jail *jail, uint64_t peak_memory)
{
    bool is_reset = jail->config.has_cgroup && cgroup_reset_peak(&host.cgroups, jail->name);

    jail->old_peak = is_reset ? 0 : MAX(jail->old_peak, peak_memory);
}

static bool
ran_out_of_memory(struct jail *jail)
{
    struct usage usage;

    return jail->config.has_cgroup && jail_usage(jail, &usage) && usage.out_of_memory;
}

void
jail_log_failure(struct jail *jail, const char *reason)
{
    struct output said = capture_take(&jail->streams[STREAM_ERR]);

    if (ran_out_of_memory(jail))
        reason = "the interpreter does not fit; raise memory in miniapp_limit";

    log_lasting_error("no %s jail can be built: %s%s%s", jail->runtime->language->name, reason,
                      said.text.size > 0 ? ": " : "", buffer_string(&said.text));
    buffer_free(&said.text);
}

static void
fail_to_build(struct jail *jail, const char *reason)
{
    jail_log_failure(jail, reason);
    TELL(jail, on_lost);
}

static void
on_too_slow(struct timer *timer)
{
    struct jail *jail = OWNER_OF(timer, struct jail, timer);

    runtime_retire(jail->runtime);
    fail_to_build(jail, "the interpreter takes too long to start");
}

/* Init and the runner report apart, in either order. */
static void
check_ready(struct jail *jail)
{
    struct usage usage;

    if (!jail->has_guest || jail->pidfd < 0 || jail->events == &no_events)
        return;
    if (!jail_usage(jail, &usage)) {
        fail_to_build(jail, "its use of memory and CPU cannot be read");
        return;
    }

    timer_stop(&jail->timer);
    if (jail->config.has_cgroup)
        cgroup_set_share(&host.cgroups, jail->name, true);
    log_debug("%s: ready", jail->name);
    jail->is_ready = true;
    jail->ready_us = now_us();
    jail->at_rest = usage;
    jail_charge(jail, usage.memory);
    TELL(jail, on_ready);
}

static void
on_tool_socket(struct watch *watch, uint32_t events)
{
    struct jail *jail = OWNER_OF(watch, struct jail, tools);

    /* A thread that calls a tool between a session's calls waits for the next one. */
    (void)events;
    if (jail->events->on_caller)
        jail->events->on_caller(jail);
    else
        watch_set(watch, 0);
}

static void
on_built(struct jail *jail, struct frame *frame)
{
    jail->pidfd = fd_take(&frame->fds[BUILT_FD_INIT]);
    jail->proc = fd_take(&frame->fds[BUILT_FD_PROC]);
    jail->tmp = fd_take(&frame->fds[BUILT_FD_TMP]);
    watch_open(&jail->tools, fd_take(&frame->fds[BUILT_FD_TOOLS]), on_tool_socket);
    if (jail->config.has_network)
        proxy_open(&jail->proxy, fd_take(&frame->fds[BUILT_FD_EGRESS]));
    check_ready(jail);
}

static void
on_init_frame(struct peer *peer, struct frame *frame)
{
    struct jail *jail = OWNER_OF(peer, struct jail, init);

    if (jail->events == &no_events)
        return;

    if (frame->type == FRAME_FAILED)
        fail_to_build(jail, buffer_string(&frame->payload));
    else if (frame->type == FRAME_BUILT && frame->fd_count == built_fd_count(&jail->config) &&
             jail->pidfd < 0)
        on_built(jail, frame);
    else if (jail->is_ready)
        TELL(jail, on_frame, frame);
    else
        fail_to_build(jail, "the interpreter exited");
}

static void
on_init_end(struct peer *peer, bool broken)
{
    struct jail *jail = OWNER_OF(peer, struct jail, init);

    (void)broken;
    if (jail->is_ready || jail->events == &no_events) {
        TELL(jail, on_lost);
        return;
    }

    /* A jailer's death can show later than its jails', and the next try must not go to it. */
    if (!ran_out_of_memory(jail))
        runtime_retire(jail->runtime);
    fail_to_build(jail, "its init is gone");
}

static const struct peer_kind init_kind = {
    .rules =
        (const struct frame_rule[]){
            {FRAME_BUILT, 0, BUILT_FD_COUNT},
            {FRAME_PROVISIONED, FRAME_MAX_NOTE, 0},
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
    struct jail *jail = OWNER_OF(peer, struct jail, runner);

    if (jail->has_guest) {
        TELL(jail, on_frame, frame);
        return;
    }

    /* This comes before any stranger's code has run, so it can be trusted. */
    if (jail->runtime->description.size == 0)
        buffer_add(&jail->runtime->description, jtext_valid(buffer_span(&frame->payload), NULL)
                                                    ? buffer_span(&frame->payload)
                                                    : span_of("{}"));
    jail->has_guest = true;
    check_ready(jail);
}

static void
on_runner_end(struct peer *peer, bool broken)
{
    struct jail *jail = OWNER_OF(peer, struct jail, runner);

    if (broken)
        TELL(jail, on_garbage);
    else
        TELL(jail, on_output);
}

static void
on_stream(void *jail)
{
    TELL((struct jail *)jail, on_output);
}

void
jail_begin_run(struct jail *jail, size_t limit)
{
    uint32_t result = limit < FRAME_MAX_BULK ? (uint32_t)limit : FRAME_MAX_BULK;
    const struct frame_rule rules[COUNT_OF(jail->runner_rules)] = {
        {FRAME_TABLE, FRAME_MAX_NOTE, 0},
        {FRAME_INDEX, result, 0},
        {FRAME_EXCEPTION, FRAME_MAX_NOTE, 0},
        {FRAME_RESULT, result, 0},
        {FRAME_RESULT_START, result, 0},
        {FRAME_ERROR, FRAME_MAX_NOTE, 0},
        {FRAME_DONE, 0, 0},
    };

    memcpy(jail->runner_rules, rules, sizeof rules);
    for (struct capture *stream = jail->streams; stream < jail->streams + STREAM_COUNT; stream++) {
        if (!jail->has_run) {
            buffer_free(&stream->output.text);
            stream->output.cut = false;
        }
        stream->limit = limit;
    }
    jail->has_run = true;
}

static bool
open_ends(struct jail *jail, int *fds)
{
    jail->runner_rules[0] = (struct frame_rule){FRAME_READY, FRAME_MAX_ENVELOPE, 0};
    jail->runner_kind = (struct peer_kind){jail->runner_rules, on_runner_frame, on_runner_end};

    for (struct capture *stream = jail->streams; stream < jail->streams + STREAM_COUNT; stream++)
        *stream = (struct capture){.owner = jail, .on_change = on_stream};

    fds[BUILD_FD_CONTROL] = peer_open_pair(&jail->init, &init_kind);
    fds[BUILD_FD_CHANNEL] = peer_open_pair(&jail->runner, &jail->runner_kind);
    fds[BUILD_FD_STDOUT] = capture_open(&jail->streams[STREAM_OUT], START_UP_OUTPUT);
    fds[BUILD_FD_STDERR] = capture_open(&jail->streams[STREAM_ERR], START_UP_OUTPUT);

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
ask_jailer(struct jail *jail, const struct jail_setup *setup)
{
    static unsigned serial;
    static struct timer sweep;
    int fds[BUILD_FD_CGROUPS + JAIL_MAX_CGROUPS];
    size_t cgroups = setup->config.has_cgroup ? host.cgroups.count : 0;

    if (serial == 0)
        timer_start(&sweep, 0, sweep_leftovers);
    snprintf(jail->name, sizeof jail->name, CGROUP_PREFIX "%u", getpid(), ++serial);

    if (open_ends(jail, fds) &&
        (!cgroups ||
         cgroup_create(&host.cgroups, jail->name, setup->config.memory, fds + BUILD_FD_CGROUPS))) {
        if (cgroups)
            cgroup_set_share(&host.cgroups, jail->name, false);
        channel_queue_fds(peer_out(&jail->runtime->jailer.peer), FRAME_BUILD, 0,
                          (struct span){(const char *)setup, sizeof *setup}, fds,
                          BUILD_FD_CGROUPS + cgroups);
        return true;
    }

    for (int i = 0; i < BUILD_FD_CGROUPS; i++)
        fd_close(&fds[i]);
    return false;
}

struct jail *
jail_build(const struct policy_runtime *runtime, const struct jail_setup *setup,
           const struct jail_events *events, void *owner)
{
    struct jail *jail = allocate(sizeof *jail);

    jail->events = events;
    jail->owner = owner;
    jail->config = setup->config;
    jail->is_warm = setup->warm_up;
    jail->requested_us = now_us();
    jail->pidfd = jail->proc = jail->tmp = -1;
    jail->runtime = runtime_get(runtime);

    if (jail->runtime && ask_jailer(jail, setup)) {
        log_debug("%s: building, for %s", jail->name, runtime->language->name);
        timer_start(&jail->timer, BUILD_MS, on_too_slow);
        return jail;
    }

    log_line(LEVEL_ERROR,
             "no %s jail can be built: cannot make its namespaces, pipes or cgroup: %s%s",
             runtime->language->name, strerror(errno),
             errno == ENOSPC ? "; see the limits in /proc/sys/user" : "");
    jail_destroy(jail);
    return NULL;
}

/* A jail that was given up half built has no pidfd, so only its cgroup tells when it is gone. */
static void
remove_remains(struct timer *timer)
{
    struct jail *jail = OWNER_OF(timer, struct jail, timer);

    if (jail->config.has_cgroup && jail->name[0] && !cgroup_remove(&host.cgroups, jail->name)) {
        if (++jail->removals < MAX_REMOVALS) {
            timer_start(timer, REMOVE_RETRY_MS, remove_remains);
            return;
        }
        log_line(LEVEL_WARN, "cannot remove the cgroup %s: %s", jail->name, strerror(errno));
    }

    log_debug("%s: gone", jail->name);
    if (jail->runtime)
        runtime_put(jail->runtime);
    image_put(jail->image);
    list_remove(&jail->node);
    free(jail);
}

static void
on_death(struct watch *watch, uint32_t events)
{
    (void)events;
    watch_close(watch);
    remove_remains(&OWNER_OF(watch, struct jail, death)->timer);
}

static void
tear_down(struct timer *timer)
{
    struct jail *jail = OWNER_OF(timer, struct jail, timer);

    /* These go first: whoever holds the jail's files last has the work of freeing them. */
    watch_close(&jail->tools);
    proxy_close(&jail->proxy);
    fd_close(&jail->proc);
    fd_close(&jail->tmp);

    if (jail->pidfd >= 0)
        pidfd_send_signal(jail->pidfd, SIGKILL, NULL, 0);

    peer_close(&jail->init);
    peer_close(&jail->runner);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        capture_close(&jail->streams[i]);

    if (jail->pidfd >= 0)
        watch_open(&jail->death, fd_take(&jail->pidfd), on_death);
    else
        remove_remains(timer);
}

void
jail_destroy(struct jail *jail)
{
    /* The runner's queue may point into a request that is about to be freed. */
    if (peer_is_open(&jail->runner) && channel_has_output(&jail->runner.channel))
        peer_close(&jail->runner);

    log_debug("%s: destroyed", jail->name);
    list_append(&dying, &jail->node);
    jail_charge(jail, 0);
    jail->events = &no_events;

    /* A jail with a writable mount or a network gets no time beyond its reply. */
    bool may_wait = jail->has_run && !jail->config.has_writable_mounts && !jail->config.has_network;
    timer_start(&jail->timer, may_wait ? REPLY_HEAD_START_MS : 0, tear_down);
}
