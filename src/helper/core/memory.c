#include "helper/core/memory.h"

#include "helper/core/settings.h"

static uint64_t total;
static struct memory_handlers handlers;

void
memory_charge(uint64_t *charged, uint64_t bytes)
{
    bool was_full = total >= settings.memory;

    total += bytes - *charged;
    *charged = bytes;
    if (was_full && total < settings.memory && handlers.on_room)
        handlers.on_room();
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
memory_set_handlers(struct memory_handlers given)
{
    handlers = given;
}

bool
memory_reclaim(void)
{
    handlers.reclaim();
    return !memory_is_exceeded();
}
