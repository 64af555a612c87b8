#include "proxy/http/dial.h"

#include "base/file.h"
#include "proxy/http/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_ADDRESSES 8

/* An address gets less time while others are left to try. */
#define CONNECT_SECONDS       15
#define QUICK_CONNECT_SECONDS 3

struct addresses {
    size_t count;
    struct in6_addr items[MAX_ADDRESSES];
};

union endpoint {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

static bool
address_of(const struct sockaddr *any, struct in6_addr *address)
{
    if (any && any->sa_family == AF_INET)
        *address = address_from_ipv4(((const struct sockaddr_in *)any)->sin_addr);
    else if (any && any->sa_family == AF_INET6)
        *address = ((const struct sockaddr_in6 *)any)->sin6_addr;
    else
        return false;
    return true;
}

/* On a loopback interface, the kernel answers for the whole of an IPv4 subnet. */
static unsigned
own_bits(const struct ifaddrs *interface)
{
    const struct sockaddr_in *mask = (const struct sockaddr_in *)interface->ifa_netmask;

    if (!(interface->ifa_flags & IFF_LOOPBACK) || !mask || mask->sin_family != AF_INET)
        return 128;
    return IPV4_PREFIX_BITS + (unsigned)__builtin_popcount(mask->sin_addr.s_addr);
}

/* Asked anew each time, since addresses come and go. The caller frees the items. */
static bool
find_own_addresses(struct subnets *own)
{
    struct ifaddrs *interfaces;
    size_t count = 1;

    if (getifaddrs(&interfaces) < 0)
        return false;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next)
        count++;

    *own = (struct subnets){calloc(count, sizeof *own->items)};
    for (const struct ifaddrs *each = interfaces; each && own->items; each = each->ifa_next) {
        if (address_of(each->ifa_addr, &own->items[own->count].address))
            own->items[own->count++].bits = own_bits(each);
    }
    freeifaddrs(interfaces);
    return own->items != NULL;
}

/* The code is not told the address, which may be one of an inner network. */
static void
refuse_address(struct refusal *refusal, const struct destination *destination,
               const struct in6_addr *address, const char *kind)
{
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(address);
    char text[INET6_ADDRSTRLEN] = "";

    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, address->s6_addr + (is_ipv4 ? 12 : 0), text,
              sizeof text);
    refuse(refusal, STATUS_FORBIDDEN, "%s:%u is not allowed: it resolves to %s", destination->host,
           destination->port, kind);
    snprintf(refusal->advice, sizeof refusal->advice,
             "; to allow that, add %s%s%s:%u to miniapp_network", is_ipv4 ? "" : "[", text,
             is_ipv4 ? "" : "]", destination->port);
}

static void
resolve(struct allowlist allowlist, struct subnets own, const struct destination *destination,
        struct addresses *usable, struct refusal *refusal)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *answers;
    struct in6_addr address;
    int error = getaddrinfo(destination->host, NULL, &hints, &answers);

    refuse(refusal, STATUS_BAD_GATEWAY, "%s cannot be resolved: %s", destination->host,
           gai_strerror(error ? error : EAI_NODATA));
    if (error)
        return;

    for (const struct addrinfo *answer = answers; answer; answer = answer->ai_next) {
        if (usable->count == MAX_ADDRESSES || !address_of(answer->ai_addr, &address))
            continue;

        const char *kind = guard_objection(allowlist, own, &address, destination->port);
        if (kind)
            refuse_address(refusal, destination, &address, kind);
        else
            usable->items[usable->count++] = address;
    }
    freeaddrinfo(answers);
}

static void
find_addresses(struct allowlist allowlist, const struct destination *destination,
               struct addresses *usable, struct refusal *refusal)
{
    struct subnets own;

    if (!guard_lists(allowlist, destination)) {
        refuse(refusal, STATUS_FORBIDDEN, "%s:%u is not allowed: miniapp_network does not list it",
               destination->host, destination->port);
    } else if (destination->is_address) {
        usable->items[usable->count++] = destination->address;
    } else if (find_own_addresses(&own)) {
        resolve(allowlist, own, destination, usable, refusal);
        free(own.items);
    } else {
        refuse(refusal, STATUS_BAD_GATEWAY,
               "%s cannot be checked against the server's addresses: %m", destination->host);
    }
}

/* A socket, or a negated errno. */
static int
connect_to(const struct in6_addr *address, uint16_t port, int seconds)
{
    union endpoint to = {.ipv6 = {AF_INET6, htons(port), .sin6_addr = *address}};

    if (IN6_IS_ADDR_V4MAPPED(address))
        to.ipv4 = (struct sockaddr_in){AF_INET, htons(port), {address->s6_addr32[3]}};

    AUTO_FD int server = socket(to.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server >= 0 && socket_prepare(server, seconds) && connect(server, &to.any, sizeof to) == 0)
        return fd_take(&server);
    return errno == EINPROGRESS ? -ETIMEDOUT : -errno;
}

int
dial(struct allowlist allowlist, const struct destination *destination, struct refusal *refusal)
{
    struct addresses usable = {0};

    find_addresses(allowlist, destination, &usable, refusal);

    for (size_t i = 0; i < usable.count; i++) {
        int server = connect_to(&usable.items[i], destination->port,
                                i + 1 < usable.count ? QUICK_CONNECT_SECONDS : CONNECT_SECONDS);

        if (server >= 0) {
            *refusal = (struct refusal){0};
            return server;
        }
        refuse(refusal, server == -ETIMEDOUT ? STATUS_GATEWAY_TIMEOUT : STATUS_BAD_GATEWAY,
               "%s:%u cannot be reached: %s", destination->host, destination->port,
               strerror(-server));
    }
    return -1;
}
