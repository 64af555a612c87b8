/* Who took the last few spares of a stock, which tells a user who floods from one who does not. */

#ifndef MINIAPP_HELPER_JAIL_RECENT_USERS_H
#define MINIAPP_HELPER_JAIL_RECENT_USERS_H

#include "base/span.h"

#include <stdint.h>

#define TAKERS_KEPT  8
#define TAKERS_HEAVY 3 /* of those, for a heavy user */

/* Users are hashes of their names. A collision costs one of them a little time. */
struct takers {
    uint64_t users[TAKERS_KEPT];
    size_t count;
};

static inline void
takers_add(struct takers *takers, uint64_t user)
{
    takers->users[takers->count++ % TAKERS_KEPT] = user;
}

static inline bool
takers_is_heavy(const struct takers *takers, uint64_t user)
{
    size_t taken = 0;

    for (size_t i = 0; i < TAKERS_KEPT; i++)
        taken += takers->users[i] == user;
    return user != 0 && taken >= TAKERS_HEAVY;
}

#endif
