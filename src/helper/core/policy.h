/* What a location allows. Each job carries the text, and equal texts are parsed once. */

#ifndef MINIAPP_HELPER_CORE_POLICY_H
#define MINIAPP_HELPER_CORE_POLICY_H

#include "base/buffer.h"
#include "base/list.h"
#include "protocol/language.h"
#include "json/tree.h"

#include <jansson.h>
#include <stdint.h>

#define POLICY_MAX_RUNTIMES 8

struct limits {
    json_int_t time_ms;
    json_int_t cpu_ms;
    json_int_t memory;
    json_int_t processes;
    json_int_t disk;
    json_int_t output;
    json_int_t artifacts;
    json_int_t tool_calls;
};

struct policy_runtime {
    const struct language *language;
    char *key;                   /* its JSON text: runtimes with one key share a template */
    struct policy_runtime *bare; /* the same without preloads; NULL in that one */
};

struct policy {
    struct list node;
    size_t users;
    struct buffer text;
    json_t *tree;

    struct limits limits;
    const json_t *tools;
    const json_t *mounts;
    const json_t *network; /* may be NULL */
    size_t runtime_count;
    struct policy_runtime runtimes[POLICY_MAX_RUNTIMES];
    struct policy_runtime bare_runtimes[POLICY_MAX_RUNTIMES];
};

/* NULL if the text is malformed. */
struct policy *policy_get(struct span text);
struct policy *policy_hold(struct policy *policy);
void policy_put(struct policy *policy);

const struct policy_runtime *policy_runtime(const struct policy *policy, const char *language);
const json_t *policy_tool(const struct policy *policy, const char *name);

/* Given the entry for "exec", if any. A location that takes over that name starts no program. */
static inline bool
tool_starts_programs(const json_t *exec)
{
    return json_is_true(json_object_get(exec, "builtin"));
}

/* Appends a tree as compact text. */
void buffer_add_json(struct buffer *out, const json_t *value);

#endif
