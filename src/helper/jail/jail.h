/* The helper's hold on one jail, from the order to build it until its last process is gone. */

#ifndef MINIAPP_HELPER_JAIL_JAIL_H
#define MINIAPP_HELPER_JAIL_JAIL_H

#include "helper/files/image_cache.h"
#include "helper/clients/proxy.h"
#include "helper/clients/jailer.h"
#include "confine/cgroup.h"

/* Work that follows a run waits this long, or it would take the CPU from nginx and the client. */
#define REPLY_HEAD_START_MS 1

enum {
    STREAM_OUT,
    STREAM_ERR,
    STREAM_COUNT
};

struct cell;

/* What a cell tells whoever has it: the pool, a run, a session. All but on_lost may be NULL. */
struct cell_events {
    void (*on_ready)(struct cell *cell);

    /* FRAME_FURNISHED and FRAME_EXITED from init; the runner's frames after FRAME_READY. */
    void (*on_frame)(struct cell *cell, struct frame *frame);

    /* More output, or the end of a stream or of the runner's channel. */
    void (*on_output)(struct cell *cell);

    void (*on_caller)(struct cell *cell);  /* the tool socket has a connection to accept */
    void (*on_garbage)(struct cell *cell); /* the runner's channel broke its rules */
    void (*on_lost)(struct cell *cell);    /* init is gone, or the jail was never built */
};

struct cell {
    struct list node; /* the owner's */
    const struct cell_events *events;
    void *owner;

    struct runtime *runtime;
    struct build *build; /* the sandbox that is mounted in it, if any */
    struct jail_shape shape;
    char cgroup[CGROUP_NAME_SIZE];

    struct peer init;
    struct peer runner;
    struct frame_rule runner_rules[6];
    struct peer_kind runner_kind;
    struct capture streams[STREAM_COUNT];
    struct watch tools;
    struct egress egress;
    int pidfd;
    int proc;
    int tmp;

    uint64_t ordered_us;
    bool is_rehearsed;
    bool has_guest;
    bool is_ready;
    bool has_run;
    bool needs_init;       /* to resume it, to empty stdin, or to get past a signal on its way */
    struct usage at_rest;  /* when it became ready; a session moves its CPU time on */
    uint64_t collected_ns; /* files that changed up to this Unix time were looked at */
    uint64_t charged;      /* its part of memory_total() */

    struct timer timer;
    struct watch death;
    unsigned removals;
};

/* NULL, and a line in the log, if the order could not be given. */
struct cell *cell_build(const struct policy_runtime *runtime, const struct jail_order *order,
                        const struct cell_events *events, void *owner);

/* Also knows of a death whose event the loop has yet to deliver. */
bool cell_is_alive(const struct cell *cell);

/* Bounds the streams and the result. Drops what the interpreter wrote as it started. */
void cell_begin_run(struct cell *cell, size_t limit);

/* Counts CPU time from cell->at_rest. */
bool cell_usage(struct cell *cell, struct usage *usage);

/* Cheaper, and moves cell->at_rest on. Gives memory only where no cgroup bounds it. */
bool cell_rest(struct cell *cell, struct usage *usage);

/* Sets how much of the pool's memory the cell takes. */
void cell_charge(struct cell *cell, uint64_t memory);

/* No event follows. The work is done after whatever is queued has been sent. */
void cell_destroy(struct cell *cell);

#endif
