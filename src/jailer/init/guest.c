/* How a guest gets into a jail: forked from the template, or executed by init. */

#include "jailer/init/init.h"

#include "base/fdpass.h"
#include "confine/failure.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

static _Noreturn void
execute(const struct runtime *runtime, struct seal seal, const int *fds)
{
    uint64_t pass = 0;

    fail_to(fds[GUEST_FD_REPORT]);
    must(setsid() >= 0, "start a session");

    /* The runner removes this again. */
    must(!seal.setup.warm_up || setenv("MINIAPP_WARM_UP", "1", 1) == 0, "set the environment");

    if (!seal.setup.config.may_exec)
        must(getrandom(&pass, sizeof pass, 0) == sizeof pass &&
                 seccomp_compile_seal(&seal.filter, false, pass),
             "compile the seccomp seal");

    /* It is in init's cgroups already. */
    seal_guest(&seal, fds, GUEST_FD_CGROUPS);
    must(close_range(INHERITED_FD + 1, ~0U, 0) == 0, "close init's descriptors");
    program_exec(runtime, pass);
}

/* Waits for the end of file too: by then the processes that carried the guest in are gone. */
static pid_t
await_guest(int report, struct channel *control)
{
    static const struct frame_rule rules[] = {
        {FRAME_READY, 0, 0},
        {FRAME_FAILED, FRAME_MAX_NOTE, 0},
        {0},
    };
    struct channel channel;
    pid_t guest = 0;

    /* If the template hangs, the helper gives up by closing its end. */
    struct pollfd events[] = {{.fd = report, .events = POLLIN}, {.fd = control->fd}};
    if (poll(events, COUNT_OF(events), -1) < 0 || events[1].revents)
        _exit(0);

    channel_init(&channel, report, rules);
    for (struct frame frame = {0}; channel_await(&channel, &frame); frame_release(&frame)) {
        if (frame.type == FRAME_FAILED) {
            channel_send(control, FRAME_FAILED, 0, buffer_span(&frame.payload));
            _exit(127);
        }
        guest = (pid_t)frame.id;
    }
    channel_free(&channel);

    errno = 0;
    must(guest > 0, "get a guest from the template");
    return guest;
}

pid_t
guest_start(const struct runtime *runtime, const struct seal *seal, const int *given,
            size_t fd_count, struct channel *control)
{
    struct iovec packet = {(void *)seal, sizeof *seal};
    int fds[GUEST_FD_MAX];
    int report[2];

    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report) == 0, "make a socket");
    memcpy(fds, given, fd_count * sizeof *fds);
    fds[GUEST_FD_REPORT] = report[1];

    if (runtime->language->forks) {
        must(fdpass_send(runtime->template_socket, &packet, 1, fds, fd_count) > 0,
             "reach the template");
    } else {
        pid_t child = fork();

        must(child >= 0, "fork the guest");
        if (child == 0)
            execute(runtime, *seal, fds);
    }

    close(report[1]);
    return await_guest(report[0], control);
}
