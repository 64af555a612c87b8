/* Sessions: whose they are, the order of their calls, and when they end. */

#include "jails.h"

#include "helper/schedule/session.h"

#define IDLE_MS  UINT64_C(60000)
#define IDENTITY span_of("mounts")

struct call {
    struct turn turn;
    struct jail *jail;
    unsigned firsts;
    unsigned deletions;
};

static struct policy policy = {.sessions = {.idle_ms = IDLE_MS, .per_user = 100}};

static struct job_spec
spec_of(const char *user, const char *name)
{
    return (struct job_spec){.scope = "scope",
                             .user = user,
                             .app = "app",
                             .session = name,
                             .language = "python",
                             .workspace = "workspace"};
}

static void
on_first(struct turn *turn)
{
    OWNER_OF(turn, struct call, turn)->firsts++;
}

static void
on_deleted(struct turn *turn)
{
    OWNER_OF(turn, struct call, turn)->deletions++;
}

static bool
join(struct call *call, struct job_spec spec)
{
    *call = (struct call){.turn = {.on_first = on_first, .on_deleted = on_deleted}};
    return session_join(&call->turn, &(struct request){.policy = &policy, .spec = spec});
}

/* These two do as a job does. */
static void
begin(struct call *call, struct span identity)
{
    call->jail = session_take_jail(&call->turn, identity);
    if (!call->jail) {
        call->jail = new_jail();
        session_restart(&call->turn, identity);
    }
}

static void
finish(struct call *call)
{
    if (call->deletions > 0)
        jail_destroy(call->jail);
    else
        session_keep_jail(&call->turn, call->jail);
    session_leave(&call->turn);
}

/* A whole call. Returns the jail that it ran in. */
static struct fake_jail *
run(struct job_spec spec)
{
    struct call call;

    need(join(&call, spec), "the session is free");
    begin(&call, IDENTITY);
    finish(&call);
    return fake_of(call.jail);
}

static bool
every_part_tells_sessions_apart(void)
{
    struct job_spec specs[8];

    for (size_t i = 0; i < COUNT_OF(specs); i++)
        specs[i] = spec_of("ada", "s");
    specs[1].scope = specs[2].user = specs[3].app = "other";
    specs[4].session = specs[5].language = specs[6].workspace = "other";
    specs[7].app = "ap";
    specs[7].session = "ps";

    for (size_t i = 0; i < 2 * COUNT_OF(specs); i++)
        REQUIRE(run(specs[i % COUNT_OF(specs)]) == &jails[i % COUNT_OF(specs)]);
    REQUIRE(sessions_alive() == COUNT_OF(specs));
    return true;
}

static bool
calls_take_turns(void)
{
    struct job_spec spec = spec_of("ada", "s");
    static struct call first, gone, second, third;

    REQUIRE(join(&first, spec) && !join(&gone, spec) && !join(&second, spec) &&
            !join(&third, spec));
    begin(&first, IDENTITY);
    session_leave(&gone.turn);
    REQUIRE(second.firsts == 0 && !session_jail(&second.turn));

    finish(&first);
    REQUIRE(gone.firsts == 0 && second.firsts == 1 && third.firsts == 0);
    begin(&second, IDENTITY);
    finish(&second);
    REQUIRE(second.jail == first.jail && third.firsts == 1);
    return true;
}

static bool
another_identity_starts_fresh(void)
{
    struct fake_jail *old = run(spec_of("ada", "s"));
    static struct call call;

    REQUIRE(join(&call, spec_of("ada", "s")));
    REQUIRE(!session_take_jail(&call.turn, span_of("other")) && !old->is_destroyed);
    begin(&call, span_of("other"));
    finish(&call);
    REQUIRE(old->is_destroyed && sessions_alive() == 1);
    return true;
}

static bool
an_idle_jail_is_paused(void)
{
    struct jail *jail = &run(spec_of("ada", "s"))->jail;

    pass_ms(1);
    REQUIRE(!jail->needs_init && !channel_has_output(&jail->init.channel));
    pass_ms(100);
    REQUIRE(jail->needs_init && channel_has_output(&jail->init.channel));
    return true;
}

static bool
expires_when_idle(void)
{
    struct fake_jail *jail = run(spec_of("ada", "s"));

    pass_ms(IDLE_MS - 1);
    REQUIRE(run(spec_of("ada", "s")) == jail);
    pass_ms(IDLE_MS - 1);
    REQUIRE(!jail->is_destroyed);
    pass_ms(1);
    REQUIRE(jail->is_destroyed && sessions_alive() == 0 && loop_has_no_timer());
    return true;
}

static bool
does_not_expire_in_use(void)
{
    struct fake_jail *jail = run(spec_of("ada", "s"));
    static struct call call;

    REQUIRE(join(&call, spec_of("ada", "s")));
    pass_ms(2 * IDLE_MS);
    begin(&call, IDENTITY);
    pass_ms(2 * IDLE_MS);
    REQUIRE(call.jail == &jail->jail && !jail->is_destroyed && sessions_alive() == 1);
    return true;
}

static bool
work_between_calls_ends_it(void)
{
    struct fake_jail *quiet = run(spec_of("ada", "quiet"));
    struct fake_jail *busy = run(spec_of("ada", "busy"));
    struct fake_jail *growing = run(spec_of("ada", "growing"));

    /* What the call itself used does not count. */
    quiet->usage = (struct usage){.cpu_ns = 5000 * NS_PER_MS, .memory = 500 << 20};
    pass_ms(100);
    growing->usage.memory = 64 << 20;
    for (int second = 0; second < 5; second++) {
        busy->usage.cpu_ns += 20 * NS_PER_MS;
        pass_ms(1000);
    }
    REQUIRE(!quiet->is_destroyed && busy->is_destroyed && growing->is_destroyed);
    return true;
}

static bool
a_lost_jail_ends_it(void)
{
    struct fake_jail *lost = run(spec_of("ada", "s"));

    lost->jail.events->on_lost(&lost->jail);
    REQUIRE(lost->is_destroyed && sessions_alive() == 0 && loop_has_no_timer());
    REQUIRE(run(spec_of("ada", "s")) != lost);
    return true;
}

static bool
trimming_spares_those_in_use(void)
{
    static struct call call;

    policy.sessions.per_user = 1;
    run(spec_of("ada", "busy"));
    REQUIRE(join(&call, spec_of("ada", "busy")));
    run(spec_of("ada", "second"));
    REQUIRE(!jails[0].is_destroyed && !jails[1].is_destroyed);
    begin(&call, IDENTITY);
    run(spec_of("ada", "third"));
    REQUIRE(!jails[0].is_destroyed && jails[1].is_destroyed && !jails[2].is_destroyed);
    return true;
}

static bool
idle_sessions_yield_memory(void)
{
    settings.memory = 2 * JAIL_MEMORY;
    run(spec_of("ada", "s"));
    run(spec_of("bob", "s"));
    run(spec_of("ada", "s"));
    run(spec_of("eve", "s"));
    REQUIRE(jails[1].is_destroyed && sessions_alive() == 2);

    settings.memory = JAIL_MEMORY;
    sessions_shed_memory();
    REQUIRE(jails[0].is_destroyed && !jails[2].is_destroyed);
    return true;
}

static bool
deletion_covers_one_name(void)
{
    struct job_spec spec = spec_of("ada", "s"), in_r = spec, elsewhere = spec;
    static struct call running, waiting;

    in_r.language = "r";
    elsewhere.workspace = "other";
    run(in_r);
    run(elsewhere);
    run(spec_of("bob", "s"));
    run(spec_of("ada", "s2"));
    REQUIRE(join(&running, spec) && !join(&waiting, spec));
    begin(&running, IDENTITY);

    spec.language = NULL;
    REQUIRE(sessions_delete(&spec) && running.deletions == 1 && waiting.deletions == 0);
    REQUIRE(jails[0].is_destroyed && jails[1].is_destroyed && sessions_alive() == 2);
    REQUIRE(!sessions_delete(&spec));
    finish(&running);
    REQUIRE(waiting.firsts == 1 && !session_jail(&waiting.turn));
    return true;
}

/* The model: the sessions that are alive, longest idle first. */
static struct entry {
    const char *user;
    const char *name;
    struct fake_jail *jail;
} model[16];
static size_t model_count;

static struct fake_jail *
take_from_model(size_t index)
{
    struct fake_jail *jail = model[index].jail;

    memmove(&model[index], &model[index + 1], (--model_count - index) * sizeof *model);
    return jail;
}

static bool
trimming_follows_the_model(void)
{
    static const char *const users[] = {"ada", "ada", "bob", "eve"};
    static const char *const names[] = {"a", "b", "c", "d", "e"};
    struct entry entry = {PICK(users), PICK(names)};
    struct fake_jail *expected = &jails[jail_count];
    size_t owned = 0;

    for (size_t i = 0; i < model_count; i++) {
        if (model[i].user == entry.user && model[i].name == entry.name)
            expected = take_from_model(i);
    }
    entry.jail = run(spec_of(entry.user, entry.name));
    REQUIRE(entry.jail == expected);
    model[model_count++] = entry;

    for (size_t i = model_count; i-- > 0;) {
        if (model[i].user == entry.user && ++owned > policy.sessions.per_user)
            REQUIRE(take_from_model(i)->is_destroyed);
    }
    if (model_count > settings.sessions)
        REQUIRE(take_from_model(0)->is_destroyed);

    pass_ms(random_below(20));
    REQUIRE(sessions_alive() == model_count && memory_total() == model_count * JAIL_MEMORY);
    return true;
}

int
main(void)
{
    log_set_handler(log_as_comment);
    settings = (struct settings){.sessions = 100, .memory = 1000 * JAIL_MEMORY};

    scenario(every_part_tells_sessions_apart, "a call finds its own session's jail, and no other");
    scenario(calls_take_turns, "a session's calls take their turns in order");
    scenario(another_identity_starts_fresh, "a jail serves only the identity it was built for");
    scenario(an_idle_jail_is_paused, "a jail is paused unless a call follows at once");
    scenario(expires_when_idle, "a session ends its idle time after its last call");
    scenario(does_not_expire_in_use, "but not while a call waits or runs");
    scenario(work_between_calls_ends_it, "using CPU or memory between calls ends a session");
    scenario(a_lost_jail_ends_it, "so does the loss of its jail");
    scenario(trimming_spares_those_in_use, "a session in use is not ended to make room");
    scenario(idle_sessions_yield_memory, "with memory full, the longest idle ends");
    scenario(deletion_covers_one_name, "deleting ends one name in all languages and workspaces");

    loop_init();
    policy.sessions.per_user = 3;
    settings.sessions = 6;
    property(trimming_follows_the_model, 1000, "the longest idle ends, of a user's and of all");
    return done_testing();
}
