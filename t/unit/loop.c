/* The helper's loop: timers, and descriptors. */

#include "clock.h"

#include <fcntl.h>

struct alarm {
    struct timer timer;
    unsigned rings;

    /* The model. */
    bool is_set;
    uint64_t due_us;
    uint64_t serial;
};

static struct alarm alarms[40];
static unsigned mistakes;

static void on_alarm(struct timer *timer);

static void
set_or_stop_any(void)
{
    static const uint64_t delays[] = {0, 0, 1, 1, 2, 3, 5, 10, 10, 50, 1000};
    static uint64_t serial;
    struct alarm *alarm = &PICK(alarms);
    uint64_t ms = PICK(delays);

    alarm->is_set = random_below(4) > 0;
    alarm->due_us = now_us() + ms * US_PER_MS;
    alarm->serial = ++serial;
    if (alarm->is_set)
        timer_start(&alarm->timer, ms, on_alarm);
    else
        timer_stop(&alarm->timer);
}

static struct alarm *
next_in_model(void)
{
    struct alarm *next = NULL;

    for (struct alarm *alarm = alarms; alarm < alarms + COUNT_OF(alarms); alarm++) {
        if (alarm->is_set && (!next || alarm->due_us < next->due_us ||
                              (alarm->due_us == next->due_us && alarm->serial < next->serial)))
            next = alarm;
    }
    return next;
}

static void
on_alarm(struct timer *timer)
{
    struct alarm *alarm = OWNER_OF(timer, struct alarm, timer);

    mistakes += alarm != next_in_model() || alarm->due_us != now_us() || timer_runs(timer);
    alarm->is_set = false;
    alarm->rings++;
    if (random_below(2))
        set_or_stop_any();
}

static bool
timers_follow_the_model(void)
{
    for (size_t count = random_below(30); count > 0; count--)
        set_or_stop_any();
    pass_ms(random_below(12));

    const struct alarm *next = next_in_model();
    REQUIRE(mistakes == 0);
    REQUIRE(next ? next->due_us > now_us() : loop_has_no_timer());
    for (size_t i = 0; i < COUNT_OF(alarms); i++)
        REQUIRE(timer_runs(&alarms[i].timer) == alarms[i].is_set);
    return true;
}

static void
count_ring(struct timer *timer)
{
    OWNER_OF(timer, struct alarm, timer)->rings++;
}

static bool
never_rings_early(void)
{
    timer_start(&alarms[0].timer, 2, count_ring);
    clock_us += 1999;
    pass_ms(0);
    REQUIRE(alarms[0].rings == 0 && clock_last_timeout == 1);
    pass_ms(1);
    REQUIRE(alarms[0].rings == 1 && loop_has_no_timer());
    return true;
}

static bool
waits_longer_than_epoll_can(void)
{
    uint64_t ms = UINT64_C(3) << 31;

    timer_start(&alarms[0].timer, ms, count_ring);
    pass_ms(ms - 1);
    REQUIRE(alarms[0].rings == 0);
    pass_ms(1);
    REQUIRE(alarms[0].rings == 1);
    return true;
}

static struct watch watches[2];
static unsigned events_seen;

/* Returns the other end. */
static int
watch_pipe(struct watch *watch, void (*on_ready)(struct watch *, uint32_t))
{
    int ends[2];

    need(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], "x", 1) == 1, "pipe");
    watch_open(watch, ends[0], on_ready);
    return ends[1];
}

static void
close_all(struct watch *watch, uint32_t events)
{
    (void)watch;
    (void)events;
    events_seen++;
    for (size_t i = 0; i < COUNT_OF(watches); i++)
        watch_close(&watches[i]);
}

static bool
a_closed_watch_is_silent(void)
{
    watch_pipe(&watches[0], close_all);
    watch_pipe(&watches[1], close_all);

    /* As a child process would have. */
    REQUIRE(dup(watches[0].fd) >= 0 && dup(watches[1].fd) >= 0);
    pass_ms(0);
    REQUIRE(events_seen == 1 && !watch_is_open(&watches[0]) && !watch_is_open(&watches[1]));
    return true;
}

static bool
a_paused_watch_is_silent(void)
{
    close(watch_pipe(&watches[0], close_all));
    REQUIRE(watch_has_input(&watches[0]));
    watch_set(&watches[0], 0);
    pass_ms(100);
    REQUIRE(events_seen == 0 && !watch_has_input(&watches[0]));
    watch_set(&watches[0], EPOLLIN);
    pass_ms(0);
    REQUIRE(events_seen == 1);
    return true;
}

static void
ring_until_an_event(struct timer *timer)
{
    count_ring(timer);
    if (events_seen == 0 && alarms[0].rings < 1000)
        timer_start(timer, 0, ring_until_an_event);
}

static bool
timers_leave_descriptors_a_turn(void)
{
    watch_pipe(&watches[0], close_all);
    timer_start(&alarms[0].timer, 0, ring_until_an_event);
    pass_ms(0);
    REQUIRE(events_seen == 1 && alarms[0].rings > 0 && alarms[0].rings < 1000);
    return true;
}

int
main(void)
{
    scenario(never_rings_early, "a wait is rounded up, and a timer rings once");
    scenario(waits_longer_than_epoll_can, "a timer may be longer than epoll's longest wait");
    scenario(a_closed_watch_is_silent, "a watch that a callback closed gets no event");
    scenario(a_paused_watch_is_silent, "a watch without events hears not even a hang-up");
    scenario(timers_leave_descriptors_a_turn, "a timer that restarts itself starves no watch");

    loop_init();
    property(timers_follow_the_model, 3000, "timers ring when due, and ties in order of start");
    return done_testing();
}
