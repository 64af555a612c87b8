/* From the name of a sandbox to its image for one runtime, which is built if it is not here. */

#ifndef MINIAPP_HELPER_SANDBOXES_RESOLVE_H
#define MINIAPP_HELPER_SANDBOXES_RESOLVE_H

#include "helper/jail/pool.h"
#include "helper/sandboxes/catalogue.h"
#include "helper/sandboxes/installer.h"

/* All zeroes is one that has not begun. */
struct resolve {
    const struct request *request;
    void (*on_resolved)(struct resolve *resolve, const struct refusal *refusal); /* or NULL */
    struct image *image; /* NULL for a sandbox without dependencies */

    json_t *set;
    uint64_t asked_us;
    struct question question;
    struct waiter waiter;
    struct install_watcher watcher;
};

/* The first two members must be set. True if all was at hand. */
bool resolve_at_once(struct resolve *resolve);

/* Calls on_resolved, but never before it returns. */
void resolve_start(struct resolve *resolve);

static inline bool
resolve_awaits_build(const struct resolve *resolve)
{
    return list_holds(&resolve->watcher.node);
}

/* The request's runtime, without its preloads if the image has a package that they loaded. */
const struct policy_runtime *resolve_runtime(const struct resolve *resolve);

void resolve_clear(struct resolve *resolve);

#endif
