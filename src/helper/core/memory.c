#include "helper/core/memory.h"

#include "helper/core/settings.h"

static uint64_t total;
static void (*reclaimer)(void);

void
memory_charge(uint64_t *charged, uint64_t bytes)
{
    total += bytes - *charged;
    *charged = bytes;
}

uint64_t
memory_total(void)
{
    return total;
}

bool
memory_is_exceeded(void)
{
    return total > settings.memory;
}

void
memory_set_reclaimer(void (*reclaim)(void))
{
    reclaimer = reclaim;
}

bool
memory_reclaim(void)
{
    reclaimer();
    return !memory_is_exceeded();
}
