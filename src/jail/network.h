#ifndef MINIAPP_JAIL_NETWORK_H
#define MINIAPP_JAIL_NETWORK_H

#include <stdbool.h>

/* Brings up the only interface of a new network namespace. */
bool network_start_loopback(void);

#endif
