/* The scheme, host and port that a registry's URL starts with. */

#ifndef MINIAPP_PROTOCOL_ORIGIN_H
#define MINIAPP_PROTOCOL_ORIGIN_H

#include "protocol/network_rule.h"

struct origin {
    bool is_secure;
    struct destination destination; /* always with a port */
};

/* The size of the origin that `url` starts with; 0 unless that is http or https, with no login. */
size_t origin_parse(struct span url, struct origin *origin);

bool origin_is_at(const struct origin *origin, const struct destination *destination);

#endif
