/* Builds a dependency set: runs the language's installer in a jail, and keeps what it leaves. */

#ifndef MINIAPP_HELPER_SANDBOXES_INSTALLER_H
#define MINIAPP_HELPER_SANDBOXES_INSTALLER_H

#include "helper/core/policy.h"
#include "helper/files/image_cache.h"

struct install_watcher {
    struct list node;

    /* `failure` is a sentence, or NULL if the build is there now. */
    void (*on_built)(struct install_watcher *watcher, const char *failure);
};

/*
 * Builds `set`, as the catalogue describes one, for `runtime`, unless that is under way. Never
 * calls the watcher before it returns. A watcher leaves by list_remove(), and the build goes on.
 */
void installer_start(json_t *set, const struct policy_runtime *runtime,
                     struct install_watcher *watcher);

/*
 * The same for the runtime that the configuration pairs with its registry. If a build of the set
 * is running already, that may report itself again.
 */
void installer_ensure(json_t *set, bool renews_lease);

/* `report` takes over each new status of a set. */
void installers_set_reporter(void (*report)(json_t *status));

/* Gives up the builds from before `asked_us` whose key is not a member of `keys`. */
void installers_keep_only(const json_t *keys, uint64_t asked_us);

#endif
