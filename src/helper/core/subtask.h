/* Work that would stall the loop, done in a child process. All zeroes is an idle task. */

#ifndef MINIAPP_HELPER_CORE_SUBTASK_H
#define MINIAPP_HELPER_CORE_SUBTASK_H

#include "base/buffer.h"
#include "helper/core/loop.h"

#include <sys/types.h>

/* Up to this many bytes are quicker to handle in the loop than to fork for. */
#define TASK_WORTHWHILE ((size_t)128 * 1024)

struct task;

struct task_kind {
    /* In the child, on a copy of the helper's memory. */
    void (*work)(struct task *task, struct buffer *product);

    /* In the helper. `product` is a file that the callee must close, or -1 after a failure. */
    void (*on_done)(struct task *task, int product);
};

struct task {
    const struct task_kind *kind;
    struct watch child;
    int product;
    struct log_note *note; /* shared with the child */
};

#define TASK_MAX_KEPT 3

/* The child keeps only the descriptors in `kept`, of which any may be -1. */
bool task_start(struct task *task, const struct task_kind *kind, const int *kept, size_t count);
void task_cancel(struct task *task);

static inline bool
task_runs(const struct task *task)
{
    return watch_is_open(&task->child);
}

/* fork(2) with more clone flags, for a child that dies with the helper. */
pid_t fork_with_pidfd(unsigned long flags, int *pidfd);

#endif
