/* The arguments of miniapp_network, and the destinations that they are compared with. */

#ifndef MINIAPP_PROTOCOL_NETWORK_RULE_H
#define MINIAPP_PROTOCOL_NETWORK_RULE_H

#include "base/span.h"

#include <netinet/in.h>
#include <stdint.h>

#define HOST_NAME_LIMIT 253

#define PORT_HTTP  80
#define PORT_HTTPS 443

struct destination {
    char host[HOST_NAME_LIMIT + 1]; /* lower case, without a final dot; IPv6 is in brackets */
    uint16_t port;                  /* 0 if none was given */
    bool is_address;
    struct in6_addr address; /* IPv4 is mapped */
};

struct network_rule {
    struct destination destination;
    bool is_wildcard; /* for the names beneath that host, and not for itself */
};

/*
 * Both read HOST[:PORT], and a rule may also start with "*.". They return NULL, or else why the
 * text is refused, as a clause that can follow a colon.
 */
const char *destination_parse(struct span text, struct destination *destination);
const char *network_rule_parse(struct span text, struct network_rule *rule);

/* A rule without a port is for 80 and 443. No name is ever resolved. */
bool network_rule_matches(const struct network_rule *rule, const struct destination *destination);

struct in6_addr address_from_ipv4(struct in_addr address);

#endif
