/* Who runs next, who waits, and who is refused. */

#include "clock.h"

#include "helper/core/host.h"
#include "helper/core/memory.h"
#include "helper/core/settings.h"
#include "helper/schedule/admission.h"

#define WAIT_MS 5000
#define MIB     ((size_t)1 << 20)

struct job {
    struct ticket ticket;
    char user[2];
    unsigned decisions;
    enum admission decision;
};

struct host host;

static struct job jobs[64];
static size_t job_count;
static struct buffer admitted; /* the users' letters, in order */

static void
on_decision(struct ticket *ticket, enum admission decision)
{
    struct job *job = OWNER_OF(ticket, struct job, ticket);

    job->decisions++;
    job->decision = decision;
    if (decision == ADMITTED)
        buffer_add_string(&admitted, job->user);
}

static struct job *
submit_as(struct job *job, char user, struct ticket ticket)
{
    *job = (struct job){.ticket = ticket, .user = {user}};
    job->ticket.on_decision = on_decision;
    admission_submit(&job->ticket, job->user);
    return job;
}

static struct job *
submit_ticket(char user, struct ticket ticket)
{
    return submit_as(&jobs[job_count++], user, ticket);
}

/* One job for each letter. Returns the last. */
static struct job *
submit(const char *users)
{
    for (; *users; users++)
        submit_ticket(*users, (struct ticket){0});
    return &jobs[job_count - 1];
}

static void
leave(struct job *job)
{
    admission_leave(&job->ticket);
    pass_ms(0);
}

static bool
got(const struct job *job, enum admission decision)
{
    return job->decisions == 1 && job->decision == decision;
}

static bool
waits(const struct job *job)
{
    pass_ms(0);
    return job->decisions == 0;
}

static void
set_places(uint64_t running, uint64_t queue)
{
    settings = (struct settings){.running = running,
                                 .running_per_user = running,
                                 .queue = queue,
                                 .per_user = 100,
                                 .wait_ms = WAIT_MS,
                                 .memory = 1000};
}

static bool
runs_at_once_while_there_is_room(void)
{
    set_places(2, 2);
    REQUIRE(got(submit("a"), ADMITTED) && got(submit("a"), ADMITTED));
    submit("aa");
    REQUIRE(waits(&jobs[2]) && admission_running() == 2 && admission_queued() == 2);
    leave(&jobs[0]);
    REQUIRE(got(&jobs[2], ADMITTED) && waits(&jobs[3]));
    return true;
}

static bool
users_take_turns(void)
{
    set_places(1, 20);
    submit("aaaaabbbc");
    while (admission_running() > 0) {
        struct job *job = jobs;

        while (!job->ticket.is_running)
            job++;
        leave(job);
    }
    REQUIRE(span_is(buffer_span(&admitted), "abcababaa"));
    REQUIRE(loop_has_no_timer());
    return true;
}

static bool
fewest_runs_go_first(void)
{
    set_places(4, 20);
    submit("aabcab");
    leave(&jobs[3]);
    REQUIRE(got(&jobs[5], ADMITTED) && waits(&jobs[4]));
    return true;
}

static bool
a_newcomer_does_not_jump_the_queue(void)
{
    set_places(1, 20);
    submit("ab");
    admission_leave(&jobs[0].ticket);
    REQUIRE(waits(submit("c")) && got(&jobs[1], ADMITTED));
    return true;
}

static bool
one_user_has_a_share(void)
{
    set_places(4, 20);
    settings.running_per_user = 2;
    settings.per_user = 3;
    REQUIRE(waits(submit("aaa")));
    REQUIRE(got(submit("a"), REFUSED_USER_SHARE));
    REQUIRE(got(submit("b"), ADMITTED));
    return true;
}

static bool
the_heaviest_user_is_displaced(void)
{
    set_places(1, 4);
    submit("aaaaa");
    REQUIRE(got(submit("a"), REFUSED_QUEUE_FULL));
    REQUIRE(waits(submit("b")) && got(&jobs[4], REFUSED_USER_SHARE) && waits(&jobs[3]));
    REQUIRE(waits(submit("b")) && got(&jobs[3], REFUSED_USER_SHARE));
    REQUIRE(got(submit("b"), REFUSED_QUEUE_FULL) && admission_queued() == 4);
    return true;
}

static bool
equals_are_not_displaced(void)
{
    set_places(1, 2);
    submit("abc");
    REQUIRE(got(submit("d"), REFUSED_QUEUE_FULL) && waits(&jobs[1]) && waits(&jobs[2]));
    return true;
}

static bool
waiting_has_an_end(void)
{
    set_places(1, 5);
    submit("ab");
    pass_ms(100);
    submit("cd");
    leave(&jobs[3]);
    pass_ms(WAIT_MS - 101);
    REQUIRE(waits(&jobs[1]));
    pass_ms(1);
    REQUIRE(got(&jobs[1], REFUSED_WAITED_TOO_LONG) && waits(&jobs[2]));
    leave(&jobs[0]);
    pass_ms(WAIT_MS);
    REQUIRE(got(&jobs[2], ADMITTED) && jobs[3].decisions == 0 && admission_queued() == 0);
    return true;
}

static bool
a_held_ticket_holds_up_no_other(void)
{
    set_places(2, 0);
    REQUIRE(waits(submit_ticket('a', (struct ticket){.is_held = true})));
    REQUIRE(got(submit("a"), ADMITTED));
    REQUIRE(got(submit_ticket('b', (struct ticket){.is_held = true}), REFUSED_QUEUE_FULL));
    admission_unhold(&jobs[0].ticket);
    pass_ms(0);
    REQUIRE(got(&jobs[0], ADMITTED));
    return true;
}

static bool
queued_bytes_are_bounded(void)
{
    set_places(1, 20);
    submit("z");
    for (const char *user = "abcd"; *user; user++)
        REQUIRE(waits(submit_ticket(*user, (struct ticket){.bytes = 64 * MIB})));
    REQUIRE(got(submit_ticket('a', (struct ticket){.bytes = 1}), REFUSED_USER_SHARE));
    REQUIRE(got(submit_ticket('e', (struct ticket){.bytes = 1}), REFUSED_QUEUE_FULL));
    leave(&jobs[1]);
    REQUIRE(waits(submit_ticket('e', (struct ticket){.bytes = 64 * MIB})));
    return true;
}

static bool
full_memory_lets_one_run(void)
{
    static uint64_t charged;

    set_places(4, 20);
    memory_charge(&charged, settings.memory);
    REQUIRE(got(submit("a"), ADMITTED) && waits(submit("b")) && waits(submit("c")));
    leave(&jobs[0]);
    REQUIRE(got(&jobs[1], ADMITTED) && waits(&jobs[2]));
    return true;
}

/* No limit is passed, nobody waits beside a free place, and nobody is answered twice. */
static bool
limits_hold(void)
{
    struct job *chosen = &jobs[random_below(16)];
    size_t all_running = 0, all_queued = 0;

    if (chosen->ticket.user)
        admission_leave(&chosen->ticket);
    else
        submit_as(
            chosen, "aaabbcd" [random_below(7)], (struct ticket) { 0 });
    pass_ms(random_below(WAIT_MS / 10));

    for (const char *user = "abcd"; *user; user++) {
        size_t running = 0, queued = 0;

        for (const struct job *job = jobs; job < jobs + COUNT_OF(jobs); job++) {
            REQUIRE(job->decisions <= 1);
            if (job->ticket.user && job->user[0] == *user) {
                running += got(job, ADMITTED);
                queued += job->decisions == 0;
            }
        }
        REQUIRE(running <= settings.running_per_user && running + queued <= settings.per_user);
        REQUIRE(queued == 0 || admission_running() == settings.running ||
                running == settings.running_per_user);
        all_running += running;
        all_queued += queued;
    }
    REQUIRE(all_running == admission_running() && all_running <= settings.running);
    REQUIRE(all_queued == admission_queued() && all_queued <= settings.queue);
    return true;
}

static bool
room_wakes_the_queue(void)
{
    uint64_t charged = 0;

    set_places(1, 4);
    memory_set_handlers((struct memory_handlers){.on_room = admission_wake});

    struct job *second = submit("ab");
    pass_ms(1);
    set_places(4, 4);
    admission_wake();
    pass_ms(1);
    REQUIRE(second->decisions == 1 && second->decision == ADMITTED);

    memory_charge(&charged, settings.memory);

    struct job *third = submit("c");
    pass_ms(1);
    REQUIRE(third->decisions == 0);
    memory_charge(&charged, 0);
    pass_ms(1);
    REQUIRE(third->decisions == 1 && third->decision == ADMITTED);
    return true;
}

static bool
a_share_follows_the_pool(void)
{
    json_auto_t *large = json_pack("{s:i, s:i}", "running", 10000, "queue", 2000);
    json_auto_t *small = json_pack("{s:i, s:i}", "running", 1, "queue", 1);

    settings_size_pool(NULL);

    uint64_t usual = settings.per_user;
    settings_size_pool(small);
    REQUIRE(settings.per_user == usual);
    settings_size_pool(large);
    REQUIRE(settings.per_user == 11000);
    return true;
}

static bool
a_long_job_gives_way(void)
{
    set_places(1, 4);

    struct job *batch = submit_ticket('a', (struct ticket){.is_long = true});
    REQUIRE(!admission_give_way(&batch->ticket));

    struct job *other = submit("b");
    struct job *later = submit_ticket('a', (struct ticket){.is_long = true});
    struct job *own = submit("a");

    REQUIRE(admission_give_way(&batch->ticket));
    pass_ms(1);
    REQUIRE(other->decisions == 1 && own->decisions == 0);
    admission_leave(&other->ticket);
    pass_ms(UINT64_C(2) * WAIT_MS);
    REQUIRE(batch->decisions == 1 && own->decision == ADMITTED);
    REQUIRE(later->decision == REFUSED_WAITED_TOO_LONG);
    admission_leave(&own->ticket);
    pass_ms(1);
    REQUIRE(batch->decisions == 2 && batch->decision == ADMITTED);
    return true;
}

int
main(void)
{
    scenario(runs_at_once_while_there_is_room, "jobs run at once, and then wait in order");
    scenario(users_take_turns, "users take turns, however many jobs each has sent");
    scenario(fewest_runs_go_first, "the user with the fewest runs goes first");
    scenario(a_newcomer_does_not_jump_the_queue, "a freed place goes to one who waited");
    scenario(one_user_has_a_share, "one user's runs and jobs are bounded");
    scenario(the_heaviest_user_is_displaced, "a full queue drops the heaviest user's newest job");
    scenario(equals_are_not_displaced, "but nobody's only one");
    scenario(waiting_has_an_end, "a job is refused when its wait is over, and only then");
    scenario(a_held_ticket_holds_up_no_other, "a held job keeps a place, and holds up no other");
    scenario(queued_bytes_are_bounded, "the queue's bytes are bounded, for one user and for all");
    scenario(full_memory_lets_one_run, "with memory full, jobs run one at a time");
    scenario(a_long_job_gives_way, "a long job gives way to short ones, and is never refused");
    scenario(room_wakes_the_queue, "a higher limit or freed memory starts a job that waits");
    scenario(a_share_follows_the_pool, "the default share grows with the pool, and never shrinks");

    loop_init();
    set_places(3, 4);
    settings.running_per_user = 2;
    settings.per_user = 5;
    property(limits_hold, 5000, "the limits hold as jobs come and go");
    return done_testing();
}
