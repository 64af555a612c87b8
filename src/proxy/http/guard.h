/* Decides where the proxy may connect. No I/O. Throughout, an IPv4 address is a mapped one. */

#ifndef MINIAPP_PROXY_HTTP_GUARD_H
#define MINIAPP_PROXY_HTTP_GUARD_H

#include "protocol/network_rule.h"

#define IPV4_PREFIX_BITS 96

struct allowlist {
    const struct network_rule *rules;
    size_t count;
};

struct subnet {
    struct in6_addr address;
    unsigned bits;
};

struct subnets {
    struct subnet *items;
    size_t count;
};

bool guard_lists(struct allowlist allowlist, const struct destination *destination);

/*
 * For an address of a listed host; `own` are those of this machine. NULL if it may be used, or
 * else what it is, such as "a private address".
 */
const char *guard_objection(struct allowlist allowlist, struct subnets own,
                            const struct in6_addr *address, uint16_t port);

#endif
