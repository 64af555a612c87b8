#include "helper/core/policy.h"

#include "helper/core/loop.h"

#include <stdlib.h>

#define MAX_CACHED 256

static struct list cache = LIST_INIT(cache); /* last used first */
static size_t cached;

static int
add_piece(const char *piece, size_t size, void *out)
{
    buffer_add(out, (struct span){piece, size});
    return 0;
}

void
buffer_add_json(struct buffer *out, const json_t *value)
{
    if (json_dump_callback(value, add_piece, out, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        buffer_add_string(out, "null");
}

static void
destroy(struct policy *policy)
{
    for (size_t i = 0; i < policy->runtime_count; i++) {
        free(policy->runtimes[i].key);
        free(policy->bare_runtimes[i].key);
    }
    list_remove(&policy->node);
    json_decref(policy->tree);
    buffer_free(&policy->text);
    free(policy);
    cached--;
}

static bool
add_runtime(struct policy *policy, const json_t *description)
{
    const char *name = json_string_value(json_object_get(description, "language"));

    if (!name || policy->runtime_count == POLICY_MAX_RUNTIMES)
        return false;

    struct policy_runtime *bare = &policy->bare_runtimes[policy->runtime_count];
    struct policy_runtime *runtime = &policy->runtimes[policy->runtime_count++];
    json_auto_t *without = json_deep_copy(description);

    json_object_set_new(without, "preload", json_array());
    bare->key = json_dumps(without, JSON_COMPACT | JSON_SORT_KEYS);
    runtime->bare = bare;
    runtime->language = bare->language = language_find(span_of(name));
    runtime->key = json_dumps(description, JSON_COMPACT | JSON_SORT_KEYS);
    return runtime->language && runtime->key && bare->key;
}

static bool
parse(struct policy *policy)
{
    struct limits *limits = &policy->limits;
    const json_t *runtimes;
    const json_t *runtime;
    size_t index;

    policy->tree = json_loadb(policy->text.data, policy->text.size, JSON_ALLOW_NUL, NULL);
    if (json_unpack(policy->tree, "{s:o, s:o, s:o, s:{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s?I}}",
                    "runtimes", &runtimes, "tools", &policy->tools, "mounts", &policy->mounts,
                    "limits", "timeMs", &limits->time_ms, "cpuMs", &limits->cpu_ms, "memory",
                    &limits->memory, "processes", &limits->processes, "disk", &limits->disk,
                    "output", &limits->output, "toolCalls", &limits->tool_calls, "artifacts",
                    &limits->artifacts) != 0)
        return false;

    policy->network = json_object_get(policy->tree, "network");

    json_array_foreach (runtimes, index, runtime) {
        if (!add_runtime(policy, runtime))
            return false;
    }

    /* To tmpfs, a size of 0 means no limit. */
    return limits->disk > 0 && limits->memory > 0;
}

static struct policy *
add(struct span text)
{
    struct policy *oldest = LIST_LAST(&cache, struct policy, node);
    struct policy *policy = allocate(sizeof *policy);

    if (++cached > MAX_CACHED && oldest && oldest->users == 0)
        destroy(oldest);

    buffer_add(&policy->text, text);
    if (parse(policy))
        return policy;

    destroy(policy);
    return NULL;
}

static struct policy *
find(struct span text)
{
    LIST_EACH (policy, &cache, struct policy, node) {
        if (span_equals(buffer_span(&policy->text), text))
            return policy;
    }
    return NULL;
}

struct policy *
policy_get(struct span text)
{
    struct policy *policy = find(text);

    if (!policy && !(policy = add(text)))
        return NULL;

    list_remove(&policy->node);
    list_append(cache.next, &policy->node);
    return policy_hold(policy);
}

struct policy *
policy_hold(struct policy *policy)
{
    policy->users++;
    return policy;
}

void
policy_put(struct policy *policy)
{
    if (policy)
        policy->users--;
}

const struct policy_runtime *
policy_runtime(const struct policy *policy, const char *language)
{
    for (size_t i = 0; i < policy->runtime_count; i++) {
        if (strcmp(policy->runtimes[i].language->name, language) == 0)
            return &policy->runtimes[i];
    }
    return NULL;
}

const json_t *
policy_tool(const struct policy *policy, const char *name)
{
    size_t index;
    const json_t *tool;

    json_array_foreach (policy->tools, index, tool) {
        const char *own = json_string_value(json_object_get(tool, "name"));

        if (own && strcmp(own, name) == 0)
            return tool;
    }
    return NULL;
}
