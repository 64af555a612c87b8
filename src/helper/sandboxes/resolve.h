/* From the name of a sandbox to its build for one runtime, which is made if it is not here. */

#ifndef MINIAPP_HELPER_SANDBOXES_RESOLVE_H
#define MINIAPP_HELPER_SANDBOXES_RESOLVE_H

#include "helper/sandboxes/installer.h"
#include "helper/sandboxes/catalogue.h"
#include "helper/core/connection.h"
#include "helper/jail/pool.h"

/* All zeroes is one that has not begun. */
struct fetch {
    const struct request *request;
    struct link *link;
    void (*on_fetched)(struct fetch *fetch);
    struct build *build; /* NULL for a sandbox without dependencies */

    json_t *set;
    uint64_t asked_us;
    struct question question;
    struct claim claim;
    struct build_watcher watcher;
};

/* The first three members must be set. True if all was at hand. */
bool fetch_at_once(struct fetch *fetch);

/* Calls on_fetched, or refuses the link's errand, but never before it returns. */
void fetch_start(struct fetch *fetch);

static inline bool
fetch_awaits_build(const struct fetch *fetch)
{
    return list_holds(&fetch->watcher.node);
}

/* The request's runtime, without its preloads if the build has a package that they loaded. */
const struct policy_runtime *fetch_runtime(const struct fetch *fetch);

void fetch_clear(struct fetch *fetch);

#endif
