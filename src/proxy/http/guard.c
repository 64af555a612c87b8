#include "proxy/http/guard.h"

#define LOOPBACK    "a loopback address"
#define LINK_LOCAL  "a link-local address"
#define PRIVATE     "a private address"
#define MULTICAST   "a multicast address"
#define UNSPECIFIED "an unspecified address"
#define RESERVED    "a reserved address"

// clang-format off
#define IPV6(bits, ...) {{.s6_addr = {__VA_ARGS__}}, bits}
#define IPV4(bits, ...) IPV6(IPV4_PREFIX_BITS + (bits), [10] = 0xff, 0xff, __VA_ARGS__)
// clang-format on

/* The first match decides. The ranges for documentation lead nowhere, and count as public. */
static const struct {
    struct subnet subnet;
    const char *kind;
} ranges[] = {
    {IPV4(8, 0), UNSPECIFIED},
    {IPV4(8, 10), PRIVATE},
    {IPV4(10, 100, 64), PRIVATE}, /* carrier-grade NAT */
    {IPV4(8, 127), LOOPBACK},
    {IPV4(32, 168, 63, 129, 16), PRIVATE}, /* how an Azure guest reaches its host */
    {IPV4(16, 169, 254), LINK_LOCAL},
    {IPV4(12, 172, 16), PRIVATE},
    {IPV4(24, 192, 0, 0), RESERVED},
    {IPV4(24, 192, 88, 99), RESERVED},
    {IPV4(16, 192, 168), PRIVATE},
    {IPV4(15, 198, 18), RESERVED},
    {IPV4(4, 224), MULTICAST},
    {IPV4(4, 240), RESERVED},
    {IPV4(0, 0), NULL},

    {IPV6(128, 0), UNSPECIFIED},
    {IPV6(128, [15] = 1), LOOPBACK},
    {IPV6(7, 0xfc), PRIVATE},
    {IPV6(10, 0xfe, 0x80), LINK_LOCAL},
    {IPV6(8, 0xff), MULTICAST},
    {IPV6(23, 0x20, 0x01), RESERVED}, /* Teredo is among these */
    {IPV6(3, 0x20), NULL},
};

/* These lead to the IPv4 address that follows the prefix. */
static const struct subnet translated[] = {
    IPV6(96, 0x00, 0x64, 0xff, 0x9b), /* NAT64 */
    IPV6(16, 0x20, 0x02),             /* 6to4 */
};

static bool
holds(const struct subnet *subnet, const struct in6_addr *address)
{
    size_t bytes = subnet->bits / 8;
    unsigned rest = subnet->bits % 8;

    return memcmp(&subnet->address, address, bytes) == 0 &&
           (rest == 0 ||
            (subnet->address.s6_addr[bytes] ^ address->s6_addr[bytes]) >> (8 - rest) == 0);
}

static struct in6_addr
final_address(const struct in6_addr *address)
{
    for (size_t i = 0; i < COUNT_OF(translated); i++) {
        struct in_addr ipv4;

        if (holds(&translated[i], address)) {
            memcpy(&ipv4, address->s6_addr + translated[i].bits / 8, sizeof ipv4);
            return address_from_ipv4(ipv4);
        }
    }
    return *address;
}

static const char *
special_kind(const struct in6_addr *address)
{
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        if (holds(&ranges[i].subnet, address))
            return ranges[i].kind;
    }
    return RESERVED;
}

bool
guard_lists(struct allowlist allowlist, const struct destination *destination)
{
    for (size_t i = 0; i < allowlist.count; i++) {
        if (network_rule_matches(&allowlist.rules[i], destination))
            return true;
    }
    return false;
}

const char *
guard_objection(struct allowlist allowlist, struct subnets own, const struct in6_addr *address,
                uint16_t port)
{
    struct destination literal = {.is_address = true, .address = *address, .port = port};
    struct in6_addr final = final_address(address);
    const char *kind = special_kind(&final);

    if (guard_lists(allowlist, &literal))
        return NULL;

    for (size_t i = 0; !kind && i < own.count; i++) {
        if (holds(&own.items[i], address) || holds(&own.items[i], &final))
            kind = "an address of the server itself";
    }
    return kind;
}
