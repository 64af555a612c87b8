#include "helper/core/loop.h"

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define WATCH_RETRY_MS 20

static int epoll_fd = -1;

/* A binary heap, with the soonest in place 1. */
static struct {
    struct timer **places;
    size_t count;
    size_t capacity;
} heap;

void *
allocate(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory)
        err(1, "cannot allocate");
    return memory;
}

uint64_t
clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return nanoseconds(now);
}

uint64_t
now_us(void)
{
    return clock_ns(CLOCK_MONOTONIC) / 1000;
}

void
loop_init(void)
{
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_fd < 0)
        err(1, "cannot make an epoll instance");
}

static void
on_retry(struct timer *timer)
{
    struct watch *watch = OWNER_OF(timer, struct watch, retry);

    watch_set(watch, watch->events);
}

/* Without events it leaves the set, where a hang-up would be reported regardless. */
void
watch_set(struct watch *watch, uint32_t events)
{
    struct epoll_event wanted = {.events = events, .data.ptr = watch};
    int change = !events ? EPOLL_CTL_DEL : !watch->known_events ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;

    watch->events = events;
    timer_stop(&watch->retry);

    /* Watches are a budget of the uid, which a guest can use up until its time limit ends it. */
    if (events == watch->known_events || epoll_ctl(epoll_fd, change, watch->fd, &wanted) == 0)
        watch->known_events = events;
    else if (errno == ENOSPC || errno == ENOMEM)
        timer_start(&watch->retry, WATCH_RETRY_MS, on_retry);
    else
        err(1, "cannot watch a descriptor");
}

void
watch_open(struct watch *watch, int fd, void (*on_ready)(struct watch *, uint32_t))
{
    *watch = (struct watch){.fd = fd, .on_ready = on_ready};
    watch_set(watch, EPOLLIN);
}

void
watch_close(struct watch *watch)
{
    if (!watch_is_open(watch))
        return;

    /* Closing is not enough while a child process has a copy. */
    watch_set(watch, 0);
    close(watch->fd);
    *watch = (struct watch){0};
}

bool
watch_has_input(const struct watch *watch)
{
    struct pollfd input = {.fd = watch->fd, .events = POLLIN};

    return (watch->events & EPOLLIN) && poll(&input, 1, 0) > 0;
}

static bool
is_sooner(const struct timer *one, const struct timer *other)
{
    return one->due_us != other->due_us ? one->due_us < other->due_us : one->serial < other->serial;
}

static void
put_at(size_t place, struct timer *timer)
{
    heap.places[place] = timer;
    timer->place = place;
}

/* Moves a vacant place up or down until `timer` belongs in it. */
static void
settle(size_t place, struct timer *timer)
{
    for (; place > 1 && is_sooner(timer, heap.places[place / 2]); place /= 2)
        put_at(place, heap.places[place / 2]);

    for (size_t child; (child = 2 * place) <= heap.count; place = child) {
        child += child < heap.count && is_sooner(heap.places[child + 1], heap.places[child]);
        if (!is_sooner(heap.places[child], timer))
            break;
        put_at(place, heap.places[child]);
    }
    put_at(place, timer);
}

void
timer_start(struct timer *timer, uint64_t ms, void (*on_due)(struct timer *))
{
    static uint64_t serial;

    timer->due_us = now_us() + ms * US_PER_MS;
    timer->serial = ++serial;
    timer->on_due = on_due;

    if (heap.count + 1 >= heap.capacity) {
        heap.capacity = 2 * heap.capacity + 64;
        heap.places = reallocarray(heap.places, heap.capacity, sizeof(struct timer *));
        if (!heap.places)
            err(1, "cannot allocate");
    }
    settle(timer_runs(timer) ? timer->place : ++heap.count, timer);
}

void
timer_stop(struct timer *timer)
{
    if (!timer_runs(timer))
        return;

    struct timer *last = heap.places[heap.count--];

    if (last != timer)
        settle(timer->place, last);
    timer->place = 0;
}

/* Returns how long the loop may wait. Timers that keep starting each other get a bounded turn. */
static int
run_timers(void)
{
    for (int turn = 0; turn < 8; turn++) {
        if (heap.count == 0)
            return -1;

        struct timer *timer = heap.places[1];
        uint64_t now = now_us();

        if (timer->due_us > now) {
            uint64_t ms = (timer->due_us - now + US_PER_MS - 1) / US_PER_MS;
            return ms < INT_MAX ? (int)ms : INT_MAX;
        }
        timer_stop(timer);
        timer->on_due(timer);
    }
    return 0;
}

void
loop_run(void)
{
    for (;;) {
        /* One event at a time, so that none can name a watch that another has freed. */
        struct epoll_event event;
        int count = epoll_wait(epoll_fd, &event, 1, run_timers());

        if (count < 0 && errno != EINTR)
            err(1, "cannot wait for events");
        if (count == 1) {
            struct watch *watch = event.data.ptr;
            watch->on_ready(watch, event.events);
        }
    }
}
