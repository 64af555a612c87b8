#include "helper/sandboxes/lease.h"

#include "helper/core/loop.h"
#include "helper/core/policy.h"
#include "helper/core/settings.h"

#include <string.h>

/* The machine in charge may be gone: first build beside it, then outlast any build of its. */
#define SLOW_MS      ((uint64_t)60 * 1000)
#define ABANDONED_MS ((uint64_t)11 * 60 * 1000)

/* All by key. */
static json_t *in_charge;
static json_t *failed_here;
static json_t *building_since_us;

static bool is_first_survey;

bool
lease_is_shared(void)
{
    const char *store = json_string_value(settings.store);

    return store && strncmp(store, "postgres", strlen("postgres")) == 0;
}

static void
mark(json_t **marks, const char *key)
{
    if (!*marks)
        *marks = json_object();
    json_object_set_new(*marks, key, json_true());
}

static bool
has_been_building(const char *key, uint64_t milliseconds)
{
    const json_t *since = json_object_get(building_since_us, key);

    return since && now_us() - (uint64_t)json_integer_value(since) > milliseconds * US_PER_MS;
}

bool
lease_is_in_charge(const char *key)
{
    return !lease_is_shared() || json_object_get(in_charge, key) ||
           has_been_building(key, ABANDONED_MS);
}

void
lease_set_in_charge(const char *key, bool is_in_charge)
{
    if (is_in_charge)
        mark(&in_charge, key);
    else
        json_object_del(in_charge, key);
}

bool
lease_is_untried(const char *key)
{
    return lease_is_shared() && !json_object_get(failed_here, key);
}

void
lease_note_failure(const char *key)
{
    mark(&failed_here, key);
}

static void
keep_only(json_t *marks, const json_t *keys)
{
    const char *key;
    json_t *value;
    void *next;

    json_object_foreach_safe(marks, next, key, value)
    {
        if (!json_object_get(keys, key))
            json_object_del(marks, key);
    }
}

static bool
is_building(const json_t *set)
{
    return strcmp(text_in(set, "buildStatus"), "building") == 0;
}

void
lease_survey(const json_t *keys, const json_t *unfinished)
{
    json_auto_t *before = building_since_us;
    size_t index;
    const json_t *set;

    is_first_survey = !before;
    building_since_us = json_object();
    json_array_foreach (unfinished, index, set) {
        const char *key = text_in(set, "key");
        json_t *since = json_object_get(before, key);

        if (is_building(set))
            json_object_set_new(building_since_us, key,
                                since ? json_incref(since) : json_integer((json_int_t)now_us()));
    }

    keep_only(in_charge, keys);
    keep_only(failed_here, keys);
}

/* A helper that has just started cannot tell whether the build was its predecessor's. */
bool
lease_should_build(const json_t *set)
{
    const char *key = text_in(set, "key");

    return !is_building(set) || lease_is_in_charge(key) ||
           (lease_is_untried(key) && (is_first_survey || has_been_building(key, SLOW_MS)));
}
