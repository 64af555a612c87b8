/* The version of a defined language: what its command prints in a jail, once after each reload. */

#ifndef MINIAPP_HELPER_SERVER_VERSIONS_H
#define MINIAPP_HELPER_SERVER_VERSIONS_H

#include "helper/core/policy.h"

struct version_asker {
    struct list node; /* to be removed by one who gives up */

    /* `version` is a JSON string, or NULL if there is none. */
    void (*on_version)(struct version_asker *asker, json_t *version, bool has_jail);
};

/* Calls asker->on_version, at once if it is known. */
void version_ask(struct version_asker *asker, struct policy *policy,
                 const struct policy_runtime *runtime);

void versions_forget(void);

#endif
