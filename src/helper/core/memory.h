/* The memory of all jails together, against the pool's limit. */

#ifndef MINIAPP_HELPER_CORE_MEMORY_H
#define MINIAPP_HELPER_CORE_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

/* Sets one holder's part of the total, which `*charged` records. */
void memory_charge(uint64_t *charged, uint64_t bytes);

uint64_t memory_total(void);
bool memory_is_exceeded(void);

struct memory_handlers {
    void (*reclaim)(void); /* frees what no run needs, for as long as the limit is exceeded */
    void (*on_room)(void); /* the total fell below the limit; may only start timers */
};

void memory_set_handlers(struct memory_handlers given);

/* False if the limit is exceeded even after reclaiming. */
bool memory_reclaim(void);

#endif
