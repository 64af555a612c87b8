#include "helper/server/status.h"

#include "confine/landlock.h"
#include "helper/clients/store.h"
#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/core/memory.h"
#include "helper/core/metrics.h"
#include "helper/core/settings.h"
#include "helper/jail/pool.h"
#include "helper/sandboxes/reconcile.h"
#include "helper/schedule/admission.h"
#include "helper/schedule/session.h"
#include "protocol/version.h"

#include <stdlib.h>

/* How long the answer waits for a jail that will show whether a runtime works. */
#define PROBE_MS 800
#define POLL_MS  20

struct inquiry {
    struct rpc rpc;
    struct timer poll;
    uint64_t due_us;
};

static uint64_t started_us;

uint32_t
status_welcome_id(void)
{
    if (started_us == 0)
        started_us = now_us();

    /* Unlike a pid, the time also tells apart helpers that each have a container. */
    return (uint32_t)started_us;
}

static json_t *
failures_json(const struct pool_survey *pool)
{
    json_t *sentences = json_array();

    for (size_t i = 0; language_at(i); i++) {
        if (pool->failing & UINT64_C(1) << i)
            json_array_append_new(
                sentences, json_sprintf("No %s jail can be built; the server's error log says why.",
                                        language_at(i)->name));
    }
    return sentences;
}

/* NULL if the jails of some runtime can be built. */
static json_t *
fault_json(const struct pool_survey *pool, const json_t *failures)
{
    if (settings_obstacle())
        return json_sprintf("No jail can be built: %s.", settings_obstacle());
    return pool->has_sound ? NULL : json_copy(json_array_get(failures, 0));
}

/* No jail is ever built without the first two. */
static json_t *
isolation_json(void)
{
    bool has_jails = host.why_no_jails.size == 0;

    return json_pack("{s:b, s:b, s:b, s:b}", "userns", has_jails, "seccomp", has_jails, "landlock",
                     has_jails && landlock_version() > 0, "cgroup", settings.use_cgroups);
}

static void
answer(struct connection *connection, const struct pool_survey *pool)
{
    struct buffer body = {0};
    json_auto_t *failures = failures_json(pool);
    json_auto_t *figures = json_pack(
        "{s:o*, s:O, s:s, s:I, s:o, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I}", "error",
        fault_json(pool, failures), "warnings", failures, "helperVersion", MINIAPP_VERSION,
        "uptimeSeconds", (json_int_t)((now_us() - started_us) / US_PER_MS / 1000), "isolation",
        isolation_json(), "running", (json_int_t)admission_running(), "runningLimit",
        (json_int_t)settings.running, "queued", (json_int_t)admission_queued(), "queuedLimit",
        (json_int_t)settings.queue, "sessions", (json_int_t)sessions_alive(), "spares",
        (json_int_t)pool->spares, "memoryBytes", (json_int_t)memory_total(), "memoryLimitBytes",
        (json_int_t)settings.memory);

    json_object_update_new(figures, metrics_json());
    buffer_add_json(&body, figures);
    connection_reply(connection, &body);
}

static void
answer_when_sure(struct timer *timer)
{
    struct inquiry *inquiry = OWNER_OF(timer, struct inquiry, poll);
    struct pool_survey pool = pool_survey();

    if (pool.is_probing && now_us() < inquiry->due_us)
        timer_start(timer, POLL_MS, answer_when_sure);
    else
        answer(inquiry->rpc.connection, &pool);
}

static void
on_inquiry_end(struct rpc *rpc)
{
    struct inquiry *inquiry = OWNER_OF(rpc, struct inquiry, rpc);

    timer_stop(&inquiry->poll);
    free(inquiry);
}

/* A load balancer sends only status requests to a server that is down, so these must retry. */
static void
try_to_recover(void)
{
    if (host_retry_namespaces()) {
        log_line(LEVEL_NOTICE, "user namespaces are allowed now");
        store_prepare();
        reconcile_soon();
    }
    pool_probe();
}

void
status_start(struct connection *connection)
{
    struct inquiry *inquiry = allocate(sizeof *inquiry);

    inquiry->rpc = (struct rpc){.connection = connection, .on_end = on_inquiry_end};
    inquiry->due_us = now_us() + PROBE_MS * US_PER_MS;
    connection->rpc = &inquiry->rpc;

    try_to_recover();
    answer_when_sure(&inquiry->poll);
}
