#include "helper/runtime.h"

#include "base/file.h"
#include "helper/host.h"
#include "helper/log.h"
#include "helper/settings.h"
#include "helper/task.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNUSED_MS 60000
#define LOG_BYTES ((size_t)16 * 1024)
#define LOG_TAIL  ((size_t)1000)

static struct list runtimes = LIST_INIT(runtimes);

static void
destroy(struct runtime *runtime)
{
    if (runtime->pidfd >= 0)
        pidfd_send_signal(runtime->pidfd, SIGKILL, NULL, 0);
    fd_close(&runtime->pidfd);
    peer_close(&runtime->jailer);
    capture_close(&runtime->log);
    timer_stop(&runtime->unused);
    list_remove(&runtime->node);
    buffer_free(&runtime->description);
    free(runtime->key);
    free(runtime);
}

static void
on_unused(struct timer *timer)
{
    destroy(OWNER_OF(timer, struct runtime, unused));
}

static void
end_if_unused(struct runtime *runtime)
{
    if (runtime->jails == 0)
        timer_start(&runtime->unused, runtime->retired ? 0 : UNUSED_MS, on_unused);
}

void
runtime_retire(struct runtime *runtime)
{
    runtime->retired = true;
    end_if_unused(runtime);
}

static void
log_template_exit(struct runtime *runtime, struct span payload)
{
    struct child_exit ending = {0};
    struct output said = capture_take(&runtime->log);
    size_t skipped = said.text.size > LOG_TAIL ? said.text.size - LOG_TAIL : 0;

    if (payload.size == sizeof ending)
        memcpy(&ending, payload.data, sizeof ending);

    bool killed = WIFSIGNALED(ending.wait_status);
    log_line(LEVEL_ERROR, "the %s template %s %d%s%s", runtime->language->name,
             killed ? "was killed by signal" : "exited with code",
             killed ? WTERMSIG(ending.wait_status) : WEXITSTATUS(ending.wait_status),
             said.text.size > 0 ? ": " : "",
             said.text.failed ? "" : buffer_string(&said.text) + skipped);
    buffer_free(&said.text);
}

static void
on_frame(struct peer *peer, struct frame *frame)
{
    struct runtime *runtime = OWNER_OF(peer, struct runtime, jailer);

    if (frame->type == FRAME_EXITED)
        log_template_exit(runtime, buffer_span(&frame->payload));
    else
        log_line(LEVEL_ERROR, "no %s jail can be built: %s", runtime->language->name,
                 buffer_string(&frame->payload));
    runtime_retire(runtime);
}

static void
on_end(struct peer *peer, bool broken)
{
    struct runtime *runtime = OWNER_OF(peer, struct runtime, jailer);

    (void)broken;
    if (!runtime->retired)
        log_line(LEVEL_ERROR, "the %s jailer is gone", runtime->language->name);
    runtime_retire(runtime);
}

static const struct peer_kind jailer_kind = {
    .rules =
        (const struct frame_rule[]){
            {FRAME_EXITED, sizeof(struct child_exit), 0},
            {FRAME_FAILED, FRAME_MAX_NOTE, 0},
            {0},
        },
    .on_frame = on_frame,
    .on_end = on_end,
};

/* The exec leaves behind every request and secret that the helper has held. */
static _Noreturn void
exec_jailer(int control)
{
    char *const arguments[] = {"miniapp-jailer", NULL};
    char *const environment[] = {NULL};
    int program = openat(host.libexec, arguments[0], O_PATH | O_CLOEXEC);
    sigset_t none;

    sigemptyset(&none);
    if (sigprocmask(SIG_SETMASK, &none, NULL) == 0 && dup2(control, INHERITED_FD) == INHERITED_FD &&
        fcntl(INHERITED_FD, F_SETFD, 0) == 0)
        fexecve(program, arguments, environment);
    _exit(127);
}

static bool
start(struct runtime *runtime)
{
    AUTO_BUFFER struct buffer description = {0};
    AUTO_FD int control = peer_open_pair(&runtime->jailer, &jailer_kind);
    AUTO_FD int log = capture_open(&runtime->log, LOG_BYTES);
    AUTO_FD int libexec = fcntl(host.libexec, F_DUPFD_CLOEXEC, 0);

    if (control < 0 || log < 0 || libexec < 0)
        return false;

    pid_t jailer = fork_with_pidfd(CLONE_NEWPID, &runtime->pidfd);
    if (jailer == 0)
        exec_jailer(control);
    if (jailer < 0)
        return false;

    const int fds[] = {[RUNTIME_FD_LIBEXEC] = fd_take(&libexec), [RUNTIME_FD_LOG] = fd_take(&log)};

    buffer_printf(&description, "{\"runtime\":%s,\"hidden\":", runtime->key);
    buffer_add_json(&description, settings.hidden);
    buffer_add_byte(&description, '}');
    channel_queue_fds(peer_out(&runtime->jailer), FRAME_RUNTIME, 0, buffer_span(&description), fds,
                      COUNT_OF(fds));
    return true;
}

struct runtime *
runtime_get(const struct policy_runtime *wanted)
{
    LIST_EACH (runtime, &runtimes, struct runtime, node) {
        if (!runtime->retired && strcmp(runtime->key, wanted->key) == 0) {
            timer_stop(&runtime->unused);
            runtime->jails++;
            return runtime;
        }
    }

    struct runtime *runtime = allocate(sizeof *runtime);

    runtime->key = strdup(wanted->key);
    runtime->language = wanted->language;
    runtime->pidfd = -1;
    runtime->jails = 1;
    list_append(&runtimes, &runtime->node);
    if (runtime->key && start(runtime))
        return runtime;

    destroy(runtime);
    return NULL;
}

void
runtime_put(struct runtime *runtime)
{
    runtime->jails--;
    end_if_unused(runtime);
}

void
runtime_retire_all(void)
{
    LIST_EACH (runtime, &runtimes, struct runtime, node)
        runtime_retire(runtime);
}

void
runtime_kill_all(void)
{
    LIST_EACH (runtime, &runtimes, struct runtime, node)
        pidfd_send_signal(runtime->pidfd, SIGKILL, NULL, 0);
}
