/* The helper's real loop on a clock that moves only when told. auto/unit.mk wraps the two calls. */

#ifndef MINIAPP_UNIT_CLOCK_H
#define MINIAPP_UNIT_CLOCK_H

#include "tap.h"

#include "helper/core/loop.h"

#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t clock_us = 1000000 * US_PER_MS;
static uint64_t clock_stop_us;
static int clock_last_timeout;
static jmp_buf clock_stopped;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_epoll_wait(int fd, struct epoll_event *events, int count, int timeout);
int __real_epoll_wait(int fd, struct epoll_event *events, int count, int timeout);

int
__wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = (struct timespec){(time_t)(clock_us / 1000000), (long)(clock_us % 1000000 * 1000)};
    return 0;
}

/* Descriptors are real. Where the loop would sleep, the clock jumps. */
int
__wrap_epoll_wait(int fd, struct epoll_event *events, int count, int timeout)
{
    int ready = __real_epoll_wait(fd, events, count, 0);
    uint64_t wake_us = timeout < 0 ? UINT64_MAX : clock_us + (uint64_t)timeout * US_PER_MS;

    clock_last_timeout = timeout;
    if (ready != 0 || timeout == 0)
        return ready;

    clock_us = wake_us < clock_stop_us ? wake_us : clock_stop_us;
    if (wake_us > clock_stop_us)
        longjmp(clock_stopped, 1);
    return 0;
}

/* Runs the loop until it has nothing more to do within that time. */
static inline void
pass_ms(uint64_t ms)
{
    clock_stop_us = clock_us + ms * US_PER_MS;
    if (setjmp(clock_stopped) == 0)
        loop_run();
}

static inline bool
loop_has_no_timer(void)
{
    pass_ms(0);
    return clock_last_timeout < 0;
}

/* In a process of its own, since the helper's state is static. */
static inline void
scenario(bool (*holds)(void), const char *name)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        loop_init();
        exit(!holds());
    }
    need(child > 0 && waitpid(child, &status, 0) == child, "fork");
    ok(status == 0, name);
}

#endif
