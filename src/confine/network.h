#ifndef MINIAPP_CONFINE_NETWORK_H
#define MINIAPP_CONFINE_NETWORK_H

#include <stdbool.h>
#include <stdint.h>

/* Brings up the only interface of a new network namespace. */
bool network_start_loopback(void);

/* A socket that listens on 127.0.0.1 and does not block, or -1. */
int network_listen(uint16_t port);

#endif
