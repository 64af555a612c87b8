/* The helper's side of a jailer and its template. */

#ifndef MINIAPP_HELPER_CLIENTS_JAILER_H
#define MINIAPP_HELPER_CLIENTS_JAILER_H

#include "helper/clients/program.h"
#include "helper/core/capture.h"
#include "helper/core/policy.h"

struct runtime {
    struct list node;
    char *key;
    const struct language *language;
    struct program jailer;
    struct capture log;
    struct buffer description; /* from its first guest's FRAME_READY */

    size_t jails;
    bool retired; /* it builds no more, and ends with its last jail */
    struct timer unused;
};

/* For one more jail; starts the jailer if need be. NULL, with errno, if that fails. */
struct runtime *runtime_get(const struct policy_runtime *wanted);
void runtime_put(struct runtime *runtime);

/* The running one, once a guest has described it; else NULL. */
const struct runtime *runtime_find(const struct policy_runtime *wanted);

/* As a JSON string. */
struct span runtime_version(const struct runtime *runtime);

void runtime_retire(struct runtime *runtime);
void runtime_retire_all(void);

#endif
