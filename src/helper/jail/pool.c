#include "helper/jail/pool.h"

#include "helper/core/log.h"
#include "helper/core/memory.h"
#include "helper/core/settings.h"
#include "helper/jail/recent_users.h"
#include "helper/core/metrics.h"

#include <stdlib.h>

#define WARM_SPARES      2
#define SPARES_PER_CPU   4 /* in one stock, at the most */
#define MAX_TOTAL_SPARES 128

#define REFILL_DELAY_MS 10 /* from a claim, so that a short run has the CPU to itself */
#define SHRINK_MS       10000

/* Enough for a template that is killed, and its replacement. Then claims fail for a while. */
#define MAX_FAILURES 3
#define RETRY_MS     50
#define GIVE_UP_MS   1000

enum health {
    HEALTH_UNTRIED,
    HEALTH_SOUND,
    HEALTH_FAILING,
};

struct stock {
    struct list node;
    struct policy_runtime runtime;
    struct jail_shape shape;

    struct list ready; /* oldest first */
    struct list building;
    struct list claims;
    struct takers takers;

    size_t floor;     /* spares that the configuration keeps */
    size_t target;    /* grows with each miss, and shrinks while there is none */
    bool was_claimed; /* since it last shrank */
    unsigned failures;
    uint64_t failed_us;
    enum health health; /* unlike `failures`, not eased for one more try */
    struct claim probe;
    struct timer retry;
    struct timer shrink;
};

static struct list stocks = LIST_INIT(stocks);
static struct timer refill_timer;
static size_t total_spares;

static void refill(struct stock *stock);

static size_t
length_of(const struct list *head)
{
    size_t length = 0;

    for (const struct list *node = head->next; node != head; node = node->next)
        length++;
    return length;
}

struct jail_shape
pool_shape(const struct policy *policy, const struct policy_runtime *runtime, bool may_exec)
{
    struct jail_shape shape;
    size_t index;
    const json_t *mount;

    /* Shapes are compared as bytes. */
    memset(&shape, 0, sizeof shape);
    shape.memory = (uint64_t)policy->limits.memory;
    shape.disk = (uint64_t)policy->limits.disk;
    shape.processes = (uint32_t)policy->limits.processes;
    shape.has_cgroup = settings.use_cgroups;
    shape.may_exec = may_exec || runtime->language->is_shell;
    shape.has_network = json_array_size(policy->network) > 0;

    json_array_foreach (policy->mounts, index, mount) {
        shape.has_mounts = true;
        shape.has_writable_mounts |= json_is_true(json_object_get(mount, "writable"));
    }
    return shape;
}

struct jail_shape
pool_usual_shape(const struct policy *policy, const struct policy_runtime *runtime)
{
    return pool_shape(policy, runtime, tool_starts_programs(policy_tool(policy, "exec")));
}

static void
drop_spare(struct cell *cell)
{
    total_spares--;
    cell_destroy(cell);
}

static void
answer(struct claim *claim, struct cell *cell)
{
    if (cell && !claim->only_looks) {
        list_remove(&cell->node);
        total_spares--;
    }
    pool_withdraw(claim);
    claim->on_cell(claim, cell);
}

/*
 * Light users go first. While the stock runs short, its last spare is kept for them, so that they
 * do not wait for a jail because somebody else floods.
 */
static struct claim *
next_claim(struct stock *stock)
{
    if (list_empty(&stock->ready))
        return NULL;

    LIST_EACH (claim, &stock->claims, struct claim, node) {
        if (!takers_is_heavy(&stock->takers, claim->user))
            return claim;
    }

    bool keeps_last = stock->target > stock->floor && !list_empty(&stock->building) &&
                      stock->failures == 0 && length_of(&stock->ready) == 1;
    return keeps_last ? NULL : LIST_FIRST(&stock->claims, struct claim, node);
}

static struct cell *
first_cell(struct list *cells, bool is_rehearsed)
{
    LIST_EACH (cell, cells, struct cell, node) {
        if (cell->is_rehearsed == is_rehearsed)
            return cell;
    }
    return NULL;
}

/* While jails are being built, a heavy user leaves the rehearsed spares to others. */
static void
hand_out(struct stock *stock, struct claim *claim)
{
    bool is_light = !takers_is_heavy(&stock->takers, claim->user);
    struct cell *spare = first_cell(&stock->ready, is_light || list_empty(&stock->building));

    if (!claim->only_looks)
        takers_add(&stock->takers, claim->user);
    answer(claim, spare ? spare : LIST_FIRST(&stock->ready, struct cell, node));
}

static void
serve_claims(struct stock *stock)
{
    for (struct claim *claim; (claim = next_claim(stock));)
        hand_out(stock, claim);
}

static void
refuse_claims(struct stock *stock)
{
    for (struct claim *claim; (claim = LIST_FIRST(&stock->claims, struct claim, node));)
        answer(claim, NULL);
}

static void
on_retry(struct timer *timer)
{
    refill(OWNER_OF(timer, struct stock, retry));
}

/* Jails that were ordered together tend to fail together, and count once. */
static void
note_failure(struct stock *stock, uint64_t ordered_us)
{
    if (ordered_us >= stock->failed_us) {
        stock->failed_us = now_us();
        stock->failures++;
    }
    serve_claims(stock);

    if (stock->failures < MAX_FAILURES) {
        timer_start(&stock->retry, RETRY_MS, on_retry);
    } else {
        stock->health = HEALTH_FAILING;
        refuse_claims(stock);
    }
}

static void
on_ready(struct cell *cell)
{
    struct stock *stock = cell->owner;

    stock->failures = 0;
    stock->health = HEALTH_SOUND;
    list_append(&stock->ready, &cell->node);

    /* First, since the last spare is kept only while another is on its way. */
    refill(stock);
    serve_claims(stock);
}

static void
on_lost(struct cell *cell)
{
    struct stock *stock = cell->owner;

    /* The death of a runtime that has worked says nothing against the next one. */
    bool is_mishap =
        cell->is_ready || (cell->runtime->retired && cell->runtime->description.size > 0);

    drop_spare(cell);
    if (is_mishap)
        timer_start(&stock->retry, RETRY_MS, on_retry);
    else
        note_failure(stock, cell->ordered_us);
}

static void
on_frame(struct cell *cell, struct frame *frame)
{
    (void)frame;
    on_lost(cell);
}

static const struct cell_events spare_events = {
    .on_ready = on_ready,
    .on_frame = on_frame,
    .on_caller = on_lost,
    .on_garbage = on_lost,
    .on_lost = on_lost,
};

/* A rehearsal is wasted on a run that is already waiting, but not on the spare kept back. */
static bool
should_rehearse(struct stock *stock)
{
    const struct claim *next = LIST_FIRST(&stock->claims, struct claim, node);

    return !next || (takers_is_heavy(&stock->takers, next->user) &&
                     !first_cell(&stock->ready, true) && !first_cell(&stock->building, true));
}

static void
refill(struct stock *stock)
{
    size_t claims = length_of(&stock->claims);
    size_t building = length_of(&stock->building);
    size_t held = building + length_of(&stock->ready);

    if (stock->failures >= MAX_FAILURES || timer_runs(&stock->retry) || settings_obstacle())
        return;

    for (; held < claims + stock->target && building <= settings.cpus; held++, building++) {
        bool has_room = total_spares < MAX_TOTAL_SPARES && memory_total() < settings.memory;
        if (held >= claims && !has_room)
            return;

        struct jail_order order = {.shape = stock->shape, .rehearse = should_rehearse(stock)};
        struct cell *cell = cell_build(&stock->runtime, &order, &spare_events, stock);
        if (!cell) {
            note_failure(stock, now_us());
            return;
        }
        list_append(&stock->building, &cell->node);
        total_spares++;
    }
}

static void
on_refill(struct timer *timer)
{
    (void)timer;
    LIST_EACH (stock, &stocks, struct stock, node)
        refill(stock);
}

static void
refill_within(uint64_t ms)
{
    if (!timer_runs(&refill_timer) || refill_timer.due_us > now_us() + ms * US_PER_MS)
        timer_start(&refill_timer, ms, on_refill);
}

void
pool_refill_soon(void)
{
    refill_within(REPLY_HEAD_START_MS);
}

static void
empty(struct stock *stock)
{
    LIST_EACH (cell, &stock->ready, struct cell, node)
        drop_spare(cell);
    LIST_EACH (cell, &stock->building, struct cell, node)
        drop_spare(cell);
}

static void
destroy(struct stock *stock)
{
    empty(stock);
    list_remove(&stock->node);
    timer_stop(&stock->retry);
    timer_stop(&stock->shrink);
    free(stock->runtime.key);
    free(stock);
}

/* Stops at the floor, so that an idle helper has no timer. */
static void
on_shrink(struct timer *timer)
{
    struct stock *stock = OWNER_OF(timer, struct stock, shrink);

    if (stock->target > 1 || !stock->was_claimed)
        stock->target = stock->floor + (stock->target - stock->floor) / 2;
    stock->was_claimed = false;

    for (size_t ready = length_of(&stock->ready); ready > stock->target; ready--)
        drop_spare(LIST_FIRST(&stock->ready, struct cell, node));

    if (stock->target == 0 && list_empty(&stock->claims))
        destroy(stock);
    else if (stock->target > stock->floor || stock->floor == 0)
        timer_start(timer, SHRINK_MS, on_shrink);
}

static struct stock *
stock_for(const struct policy_runtime *runtime, const struct jail_shape *shape)
{
    LIST_EACH (stock, &stocks, struct stock, node) {
        if (memcmp(&stock->shape, shape, sizeof *shape) == 0 &&
            strcmp(stock->runtime.key, runtime->key) == 0)
            return stock;
    }

    struct stock *stock = allocate(sizeof *stock);
    size_t key_size = strlen(runtime->key) + 1;

    stock->runtime.language = runtime->language;
    stock->runtime.key = memcpy(allocate(key_size), runtime->key, key_size);
    memcpy(&stock->shape, shape, sizeof *shape);
    list_init(&stock->ready);
    list_init(&stock->building);
    list_init(&stock->claims);
    list_append(&stocks, &stock->node);
    return stock;
}

static void
wait_for_spare(struct stock *stock, const struct claim *claim)
{
    if (stock->failures >= MAX_FAILURES)
        stock->failures = MAX_FAILURES - 1;
    if (!claim->is_one_off && stock->target < settings.cpus * SPARES_PER_CPU)
        stock->target++;

    timer_start(&stock->shrink, SHRINK_MS, on_shrink);
    refill(stock);
}

void
pool_claim(struct claim *claim, const struct policy_runtime *runtime,
           const struct jail_shape *shape)
{
    if (settings_obstacle()) {
        log_line(LEVEL_ERROR, "no jail can be built: %s", settings_obstacle());
        claim->on_cell(claim, NULL);
        return;
    }

    struct stock *stock = stock_for(runtime, shape);

    stock->was_claimed = true;
    list_append(&stock->claims, &claim->node);

    bool is_hit = next_claim(stock) == claim;

    if (!claim->only_looks && !claim->is_one_off)
        tally(is_hit ? TALLY_SPARE_HIT : TALLY_SPARE_MISS);

    if (is_hit) {
        refill_within(REFILL_DELAY_MS);
        hand_out(stock, claim);
    } else if (stock->failures >= MAX_FAILURES &&
               now_us() - stock->failed_us < GIVE_UP_MS * US_PER_MS) {
        answer(claim, NULL);
    } else {
        wait_for_spare(stock, claim);
    }
}

void
pool_withdraw(struct claim *claim)
{
    list_remove(&claim->node);
}

void
pool_shed_memory(void)
{
    LIST_EACH (stock, &stocks, struct stock, node) {
        while (memory_is_exceeded() && !list_empty(&stock->ready))
            drop_spare(LIST_FIRST(&stock->ready, struct cell, node));
    }
}

/* While it has a spare, runs succeed. */
static bool
is_in_doubt(const struct stock *stock)
{
    return stock->floor > 0 && stock->health != HEALTH_SOUND && list_empty(&stock->ready);
}

struct pool_survey
pool_survey(void)
{
    struct pool_survey survey = {0};

    LIST_EACH (stock, &stocks, struct stock, node) {
        survey.spares += length_of(&stock->ready);
        if (!is_in_doubt(stock))
            continue;
        if (stock->health == HEALTH_FAILING)
            survey.failing = stock->runtime.language;
        survey.awaits_verdict |= !list_empty(&stock->building) || timer_runs(&stock->retry);
    }
    return survey;
}

static void
on_probed(struct claim *claim, struct cell *cell)
{
    (void)claim;
    (void)cell;
}

void
pool_probe(void)
{
    LIST_EACH (stock, &stocks, struct stock, node) {
        if (is_in_doubt(stock) && list_empty(&stock->building) && list_empty(&stock->claims) &&
            !settings_obstacle()) {
            stock->probe =
                (struct claim){.is_one_off = true, .only_looks = true, .on_cell = on_probed};
            pool_claim(&stock->probe, &stock->runtime, &stock->shape);
        }
    }
}

void
pool_keep_warm(const struct policy *policy)
{
    for (size_t i = 0; i < policy->runtime_count; i++) {
        struct jail_shape shape = pool_usual_shape(policy, &policy->runtimes[i]);
        struct stock *stock = stock_for(&policy->runtimes[i], &shape);

        stock->floor = stock->target = WARM_SPARES;
    }
    pool_refill_soon();
}

void
pool_renew(void)
{
    runtime_retire_all();

    LIST_EACH (stock, &stocks, struct stock, node) {
        empty(stock);
        stock->floor = stock->target = 0;
        stock->failures = 0;
        stock->health = HEALTH_UNTRIED;
        timer_start(&stock->shrink, SHRINK_MS, on_shrink);

        if (settings_obstacle())
            refuse_claims(stock);
    }
    pool_refill_soon();
}
