#include "helper/server/server.h"

#include "base/file.h"
#include "confine/roots.h"
#include "helper/clients/program.h"
#include "helper/clients/store_place.h"
#include "helper/core/connection.h"
#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/core/memory.h"
#include "helper/files/expiry.h"
#include "helper/jail/pool.h"
#include "helper/sandboxes/installer.h"
#include "helper/sandboxes/reconcile.h"
#include "helper/schedule/admission.h"
#include "helper/schedule/session.h"
#include "helper/server/dispatch.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* Long enough for nginx to replace its only worker. */
#define GRACE_MS 3000

#define ACCEPT_RETRY_MS 100

static struct {
    bool is_service;
    struct watch listener;
    struct watch signals;
    struct timer grace;
    struct timer retry;
    uint64_t released_until_us;
} server;

static _Noreturn void
stop(void)
{
    watch_close(&server.listener);
    program_kill_all();

    /* Under SA_NOCLDWAIT this returns when the last child, and so the last jail, is gone. */
    while (wait(NULL) > 0 || errno == EINTR)
        continue;

    cgroup_tree_remove(host.state_path);
    exit(0);
}

static void
on_grace_over(struct timer *timer)
{
    (void)timer;
    if (!connection_any())
        stop();
}

/* The last worker that was welcomed has gone. */
static void
on_deserted(void)
{
    if (!server.is_service)
        timer_start(&server.grace, now_us() < server.released_until_us ? 0 : GRACE_MS,
                    on_grace_over);
}

static void
on_signal(struct watch *watch, uint32_t events)
{
    struct signalfd_siginfo signal;

    (void)events;
    if (read(watch->fd, &signal, sizeof signal) != sizeof signal || signal.ssi_signo == SIGPIPE)
        return;
    if (signal.ssi_signo != SIGUSR1)
        stop();

    /* nginx is stopping. Its workers' connections may not have been read to their end yet. */
    server.released_until_us = now_us() + GRACE_MS * US_PER_MS;
    on_deserted();
}

/* A process may inspect only those of its own user namespace and beneath: here, the jails. */
static bool
may_be_jailed(pid_t pid)
{
    char path[40];
    struct stat status;

    if (pid == 0 || host.why_no_jails.size > 0)
        return false;

    snprintf(path, sizeof path, "/proc/%d/ns/user", pid);
    return stat(path, &status) == 0 || (kill(pid, 0) < 0 && errno == ESRCH);
}

/*
 * The socket's mode is the gate for other users, whose ids this namespace cannot tell apart.
 * Guests have the helper's own uid, and are kept out here should a mount ever show the socket.
 */
static bool
is_trusted(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;

    bool other_users_expected =
        server.is_service || host.started_as_root || host.why_no_jails.size > 0;
    return (peer.uid == JAIL_ID || other_users_expected) && !may_be_jailed(peer.pid);
}

static void
on_retry(struct timer *timer)
{
    (void)timer;
    watch_set(&server.listener, EPOLLIN);
}

static void
on_connection(struct watch *watch, uint32_t events)
{
    AUTO_FD int connection = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    (void)events;
    if (connection >= 0 && is_trusted(connection)) {
        dispatch_open(fd_take(&connection), on_deserted);
    } else if (connection >= 0) {
        log_line(LEVEL_WARN, "refused a connection that is not from nginx");
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
        log_line(LEVEL_ERROR, "cannot accept a connection: %s", strerror(errno));
        watch_set(watch, 0);
        timer_start(&server.retry, ACCEPT_RETRY_MS, on_retry);
    }
}

/* The lock is held, so a socket that is there is a dead helper's. */
static int
listen_at(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct stat status;
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (strlen(path) >= sizeof address.sun_path)
        errx(1, "%s is too long for a socket", path);
    memcpy(address.sun_path, path, strlen(path));

    if (fchdir(host.state) < 0)
        err(1, "cannot enter %s", host.state_path);
    if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(path);

    mode_t usual = umask(server.is_service ? 0117 : 0177);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0 || chdir("/") < 0)
        err(1, "cannot listen on %s", path);
    umask(usual);
    return listener;
}

static int
catch_signals(void)
{
    static const int caught[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGPIPE};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaddset(&set, caught[i]);

    int fd = sigprocmask(SIG_BLOCK, &set, NULL) < 0 ? -1 : signalfd(-1, &set, SFD_CLOEXEC);
    if (fd < 0)
        err(1, "cannot catch signals");
    return fd;
}

static void
drop_idle_jails(void)
{
    sessions_shed_memory();
    pool_shed_memory();
}

static void
use_freed_memory(void)
{
    admission_wake();
    pool_refill_soon();
}

void
server_run(const char *socket_path, bool is_service)
{
    server.is_service = is_service;
    if (socket_path)
        store_place_avoid(socket_path);
    log_set_handler(connection_log);
    installers_set_reporter(reconcile_report);
    memory_set_handlers((struct memory_handlers){drop_idle_jails, use_freed_memory});
    loop_init();
    watch_open(&server.signals, catch_signals(), on_signal);
    watch_open(&server.listener, listen_at(socket_path ? socket_path : HELPER_SOCKET_NAME),
               on_connection);

    if (is_service && !roots_are_set())
        log_line(LEVEL_WARN, "unrestricted: without --mount-root, whoever can open the socket can "
                             "mount any folder that this user can read");

    host_enter_namespaces();
    expiry_resume();
    on_deserted();
    loop_run();
}
