#include "helper/core/subtask.h"

#include "base/file.h"
#include "helper/core/log.h"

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
work(struct task *task, const int *kept, size_t count)
{
    int keep[1 + TASK_MAX_KEPT] = {task->product};
    struct buffer product = {0};

    assert(count <= TASK_MAX_KEPT);
    for (size_t i = 0; i < count; i++)
        keep[1 + i] = kept[i];
    log_divert(task->note);

    if (fd_close_others(keep, 1 + count)) {
        task->kind->work(task, &product);
        if (!product.failed && fd_write_all(task->product, buffer_span(&product)))
            fcntl(task->product, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK);
    }
    _exit(0);
}

static void
drop_note(struct task *task)
{
    if (task->note != MAP_FAILED)
        munmap(task->note, sizeof *task->note);
}

static void
on_child_exit(struct watch *watch, uint32_t events)
{
    struct task *task = OWNER_OF(watch, struct task, child);
    int product = task->product;

    (void)events;
    watch_close(watch);
    if (task->note->line[0])
        log_line(task->note->level, "%s", task->note->line);
    drop_note(task);

    if (!(fcntl(product, F_GET_SEALS) & F_SEAL_WRITE))
        fd_close(&product);
    task->kind->on_done(task, product);
}

bool
task_start(struct task *task, const struct task_kind *kind, const int *kept, size_t count)
{
    int pidfd;

    task->kind = kind;
    task->product = memfd_create("miniapp", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    task->note =
        mmap(NULL, sizeof *task->note, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    pid_t child = task->product < 0 || task->note == MAP_FAILED ? -1 : fork_with_pidfd(0, &pidfd);
    if (child == 0)
        work(task, kept, count);
    if (child < 0) {
        fd_close(&task->product);
        drop_note(task);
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
    drop_note(task);
    fd_close(&task->product);
}
