#include "helper/server/versions.h"

#include "base/utf8.h"
#include "helper/core/log.h"
#include "helper/jail/pool.h"
#include "helper/run/command.h"

#include <stdlib.h>

#define VERSION_MS  10000
#define MAX_VERSION 200

struct inquiry {
    struct list node;
    struct policy *policy;
    const struct policy_runtime *runtime;
    struct list askers;
    struct waiter waiter;
    struct jail *jail;
    struct timer deadline;
};

static struct list inquiries = LIST_INIT(inquiries);
static json_t *known; /* by the runtime's key */

/* Takes over `version`, which is NULL without a jail and false after too long. Those are retried.
 */
static void
answer(struct inquiry *inquiry, json_t *version)
{
    if (!known)
        known = json_object();
    if (version && !json_is_false(version))
        json_object_set(known, inquiry->runtime->key, version);

    list_remove(&inquiry->node);
    timer_stop(&inquiry->deadline);
    if (inquiry->jail)
        jail_destroy(inquiry->jail);

    for (struct version_asker *asker;
         (asker = LIST_FIRST(&inquiry->askers, struct version_asker, node));) {
        list_remove(&asker->node);
        asker->on_version(asker, json_is_string(version) ? version : NULL, version != NULL);
    }
    json_decref(version);
    policy_put(inquiry->policy);
    free(inquiry);
}

static json_t *
first_line(struct jail *jail)
{
    AUTO_BUFFER struct buffer text = {0};

    for (size_t i = 0; i < STREAM_COUNT; i++) {
        capture_drain(&jail->streams[i]);
        utf8_add_repaired(&text, output_text(&jail->streams[i].output));
        buffer_add_byte(&text, '\n');
    }

    const char *start = buffer_string(&text) + strspn(buffer_string(&text), " \t\r\n");
    return *start ? json_stringn(start, strcspn(start, "\r\n")) : json_null();
}

static void
on_lost(struct jail *jail)
{
    answer(jail->owner, NULL);
}

static void
on_frame(struct jail *jail, struct frame *frame)
{
    struct child_exit ending = {.wait_status = -1};

    if (frame->type == FRAME_EXITED && frame->payload.size == sizeof ending)
        memcpy(&ending, frame->payload.data, sizeof ending);
    if (ending.wait_status != 0)
        log_line(LEVEL_ERROR, "the version command of the language %s failed",
                 jail->runtime->language->name);
    answer(jail->owner, ending.wait_status == 0 ? first_line(jail) : json_null());
}

static void
on_too_slow(struct timer *timer)
{
    answer(OWNER_OF(timer, struct inquiry, deadline), json_false());
}

static void
on_jail(struct waiter *waiter, struct jail *jail)
{
    static const struct jail_events events = {.on_frame = on_frame, .on_lost = on_lost};
    struct inquiry *inquiry = OWNER_OF(waiter, struct inquiry, waiter);
    const struct definition *definition = &inquiry->runtime->definition;
    const struct limits limits = {.memory = inquiry->policy->limits.memory, .output = MAX_VERSION};
    AUTO_STEP struct step step = command_in_shell(definition, definition->version, limits.memory);

    inquiry->jail = jail;
    if (!jail || !jail_start_step(jail, &step, NO_BYTES, &limits)) {
        answer(inquiry, NULL);
        return;
    }
    jail->events = &events;
    jail->owner = inquiry;
    timer_start(&inquiry->deadline, VERSION_MS, on_too_slow);
}

void
version_ask(struct version_asker *asker, struct policy *policy,
            const struct policy_runtime *runtime)
{
    json_t *version = json_object_get(known, runtime->key);

    if (version || !runtime->definition.version) {
        asker->on_version(asker, json_is_string(version) ? version : NULL, true);
        return;
    }

    LIST_EACH (inquiry, &inquiries, struct inquiry, node) {
        if (strcmp(inquiry->runtime->key, runtime->key) == 0) {
            list_append(&inquiry->askers, &asker->node);
            return;
        }
    }

    struct inquiry *inquiry = allocate(sizeof *inquiry);
    struct jail_config config = pool_usual_config(policy, runtime);

    /* It is not provisioned. */
    config.has_mounts = config.has_writable_mounts = config.has_network = false;

    *inquiry = (struct inquiry){
        .policy = policy, .runtime = runtime, .waiter = {.is_one_off = true, .on_jail = on_jail}};
    policy->users++;
    list_init(&inquiry->askers);
    list_append(&inquiry->askers, &asker->node);
    list_append(&inquiries, &inquiry->node);
    pool_wait(&inquiry->waiter, runtime, &config);
}

void
versions_forget(void)
{
    json_object_clear(known);
}
