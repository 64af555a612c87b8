#include "helper/job/batch.h"

#define TURN_MS   100
#define BEHIND_MS 5

/* One that has waited for as long as it may run keeps its place, so that it comes to an end. */
static bool
give_way(struct batch *batch)
{
    return now_us() - batch->turn_us >= TURN_MS * US_PER_MS &&
           batch->waited_us / US_PER_MS < batch->steps->request->limits.batch_time_ms &&
           admission_give_way(batch->ticket);
}

static void
start_next_case(struct timer *timer)
{
    struct batch *batch = OWNER_OF(timer, struct batch, timer);

    if (batch->subscriber->kind->is_behind(batch->subscriber)) {
        timer_start(timer, BEHIND_MS, start_next_case);
    } else if (give_way(batch)) {
        batch->turn_us = now_us();
        steps_pause(batch->steps);
    } else {
        steps_continue(batch->steps);
    }
}

/* The order to kill leaves first, so that init reaps while the next cgroup is made. */
void
batch_go_on(struct batch *batch)
{
    timer_start(&batch->timer, 0, start_next_case);
}

void
batch_resume(struct batch *batch)
{
    batch->waited_us += now_us() - batch->turn_us;
    batch->turn_us = now_us();
    steps_continue(batch->steps);
}

void
batch_stop(struct batch *batch)
{
    timer_stop(&batch->timer);
}
