#include "helper/task.h"

#include "base/file.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

pid_t
fork_with_pidfd(unsigned long flags, int *pidfd)
{
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD | CLONE_PIDFD | flags, NULL, pidfd, NULL, NULL);

    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

/* Children are reaped by the kernel, so a seal on the product stands in for an exit status. */
static _Noreturn void
work(struct task *task, int kept)
{
    const int keep[] = {task->product, kept};
    struct buffer product = {0};

    if (fd_close_others(keep, COUNT_OF(keep))) {
        task->kind->work(task, &product);
        if (!product.failed && fd_write_all(task->product, buffer_span(&product)))
            fcntl(task->product, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK);
    }
    _exit(0);
}

static void
on_child_exit(struct watch *watch, uint32_t events)
{
    struct task *task = OWNER_OF(watch, struct task, child);
    int product = task->product;

    (void)events;
    watch_close(watch);
    if (!(fcntl(product, F_GET_SEALS) & F_SEAL_WRITE))
        fd_close(&product);
    task->kind->on_done(task, product);
}

bool
task_start(struct task *task, const struct task_kind *kind, int kept)
{
    int pidfd;

    task->kind = kind;
    task->product = memfd_create("miniapp", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    pid_t child = task->product < 0 ? -1 : fork_with_pidfd(0, &pidfd);
    if (child == 0)
        work(task, kept);
    if (child < 0) {
        fd_close(&task->product);
        return false;
    }

    watch_open(&task->child, pidfd, on_child_exit);
    return true;
}

void
task_cancel(struct task *task)
{
    if (!task_runs(task))
        return;

    pidfd_send_signal(task->child.fd, SIGKILL, NULL, 0);
    watch_close(&task->child);
    fd_close(&task->product);
}
