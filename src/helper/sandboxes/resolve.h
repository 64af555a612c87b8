/* From the name of a sandbox to its build for one runtime, which is made if it is not here. */

#ifndef MINIAPP_HELPER_SANDBOXES_RESOLVE_H
#define MINIAPP_HELPER_SANDBOXES_RESOLVE_H

#include "helper/core/connection.h"
#include "helper/jail/pool.h"
#include "helper/sandboxes/catalogue.h"
#include "helper/sandboxes/installer.h"

/* All zeroes is one that has not begun. */
struct resolve {
    const struct request *request;
    struct connection *connection;
    void (*on_resolved)(struct resolve *resolve);
    struct image *image; /* NULL for a sandbox without dependencies */

    json_t *set;
    uint64_t asked_us;
    struct question question;
    struct waiter waiter;
    struct install_watcher watcher;
};

/* The first three members must be set. True if all was at hand. */
bool resolve_at_once(struct resolve *resolve);

/* Calls on_resolved, or refuses the connection's rpc, but never before it returns. */
void resolve_start(struct resolve *resolve);

static inline bool
resolve_awaits_build(const struct resolve *resolve)
{
    return list_holds(&resolve->watcher.node);
}

/* The request's runtime, without its preloads if the build has a package that they loaded. */
const struct policy_runtime *resolve_runtime(const struct resolve *resolve);

void resolve_clear(struct resolve *resolve);

#endif
