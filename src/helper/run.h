/* Code running in a cell, from the moment it is handed over until its result is known. */

#ifndef MINIAPP_HELPER_RUN_H
#define MINIAPP_HELPER_RUN_H

#include "helper/calls.h"
#include "helper/meter.h"
#include "helper/result.h"

/* All zeroes is a run that has not started. */
struct run {
    struct link *link;
    struct cell *cell;
    void (*on_finished)(struct run *run);
    struct result result;

    struct calls calls;
    struct meter meter;
    struct timer deadline;
    struct timer lingering;
    uint64_t started_us;

    /* What the guest has said or done. */
    bool has_value;
    bool has_exception;
    enum error_kind exception_kind;
    struct buffer traceback;
    bool is_done;
    bool has_exited;
    int signal;

    bool was_stopped; /* by the helper, which has then set the status */
};

/* Takes the cell's events, but the caller still destroys it. */
void run_start(struct run *run, struct link *link, struct cell *cell,
               void (*on_finished)(struct run *));

void run_free(struct run *run);

#endif
