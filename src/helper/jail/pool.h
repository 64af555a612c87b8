/* Spares: sealed guests that wait for a job, in one pool for each runtime and config. */

#ifndef MINIAPP_HELPER_JAIL_POOL_H
#define MINIAPP_HELPER_JAIL_POOL_H

#include "helper/jail/jail.h"
#include "protocol/refusal.h"

/* One who waits for a spare. */
struct waiter {
    struct list node;
    uint64_t user;   /* a hash of the name, or 0 for the helper's own needs */
    bool is_one_off; /* no sign of demand, so no spare is kept for it */
    bool only_looks; /* the jail stays in the pool */

    /* `jail` is NULL if no jail can be built. Otherwise the callee sets its events and owner. */
    void (*on_jail)(struct waiter *waiter, struct jail *jail);
};

/* For a waiter that got none. The cause is for the log alone. */
extern const struct refusal no_jail_refusal;

/* `may_exec` is whether the exec tool is allowed. */
struct jail_config pool_config(const struct policy *policy, const struct policy_runtime *runtime,
                               bool may_exec);

/* The config for a request that narrows nothing. */
struct jail_config pool_usual_config(const struct policy *policy,
                                     const struct policy_runtime *runtime);

/* Calls waiter->on_jail, at once if a spare is ready. */
void pool_wait(struct waiter *waiter, const struct policy_runtime *runtime,
               const struct jail_config *config);
void pool_withdraw(struct waiter *waiter);

/* A run has ended, so building its replacement now takes no time from it. */
void pool_refill_soon(void);

/* Drops spares until the pool's memory is within its limit. */
void pool_shed_memory(void);

struct pool_survey {
    size_t spares;
    uint64_t failing; /* a bit for each language with a configured runtime that keeps failing */
    bool has_sound;   /* another configured runtime does not */
    bool is_probing;  /* a jail on its way will show whether a runtime works */
};

struct pool_survey pool_survey(void);

/* Tries the configured runtimes that are not known to work, as a run would. */
void pool_probe(void);

void pool_keep_warm(const struct policy *policy);

/* After a reload: drops all spares and templates, so that new packages and settings are seen. */
void pool_renew(void);

#endif
