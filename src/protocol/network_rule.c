#include "protocol/network_rule.h"

#include <arpa/inet.h>

#define LABEL_LIMIT 63
#define DIGITS      "0123456789"

struct in6_addr
address_from_ipv4(struct in_addr address)
{
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    memcpy(mapped.s6_addr + 12, &address, sizeof address);
    return mapped;
}

static bool
has_only(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

static bool
parse_port(struct span text, uint16_t *port)
{
    unsigned value = 0;

    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9' || value > UINT16_MAX)
            return false;
        value = value * 10 + (unsigned)(text.data[i] - '0');
    }
    *port = (uint16_t)value;
    return value > 0 && value <= UINT16_MAX;
}

static const char *
parse_ipv6(struct destination *destination)
{
    char *end = strchr(destination->host, '\0') - 1;
    const char *refusal = "that is no IPv6 address in brackets";

    if (strchr(destination->host, '%'))
        return "an IPv6 address cannot have a zone";
    if (*end != ']')
        return refusal;

    *end = '\0';
    destination->is_address = inet_pton(AF_INET6, destination->host + 1, &destination->address) > 0;
    *end = ']';
    return destination->is_address ? NULL : refusal;
}

/* Resolvers take 2130706433, 0177.1 and 0x7f.0.0.1 for addresses, so none may pass as a name. */
static bool
is_number(const char *label)
{
    return strncmp(label, "0x", 2) == 0 ? has_only(label + 2, DIGITS "abcdef")
                                        : has_only(label, DIGITS);
}

static const char *
parse_name(struct destination *destination)
{
    const char *label = destination->host;
    struct in_addr ipv4;

    if (strchr(label, '*'))
        return "a wildcard must stand before a domain, as in \"*.example.com\"";
    if (!has_only(label, "abcdefghijklmnopqrstuvwxyz" DIGITS "-_."))
        return "a name has only ASCII letters, digits, \"-\", \"_\" and dots";

    for (size_t size;; label += size + 1) {
        size = strcspn(label, ".");
        if (size == 0 || size > LABEL_LIMIT)
            return "each part of a name has 1 to 63 characters";
        if (label[size] == '\0')
            break;
    }
    if (!is_number(label))
        return NULL;

    if (inet_pton(AF_INET, destination->host, &ipv4) <= 0)
        return "an IPv4 address is four decimal numbers up to 255, without leading zeros";
    destination->is_address = true;
    destination->address = address_from_ipv4(ipv4);
    return NULL;
}

static const char *
parse_host(struct span text, struct destination *destination)
{
    if (text.size > 1 && text.data[0] != '[' && text.data[text.size - 1] == '.')
        text.size--;
    if (text.size == 0)
        return "the host is missing";
    if (text.size > HOST_NAME_LIMIT)
        return "a name has at most 253 characters";

    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];

        destination->host[i] = (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
    }
    return text.data[0] == '[' ? parse_ipv6(destination) : parse_name(destination);
}

const char *
destination_parse(struct span text, struct destination *destination)
{
    *destination = (struct destination){0};

    if (text.size == 0)
        return "the host is missing";
    if (memchr(text.data, '\0', text.size))
        return "a destination cannot hold a NUL";
    if (memchr(text.data, '/', text.size))
        return "a destination is HOST or HOST:PORT, without a scheme, a path or a prefix length";

    const char *colon = memrchr(text.data, ':', text.size);
    if (!colon || text.data[text.size - 1] == ']')
        return parse_host(text, destination);

    struct span host = span_first(text, (size_t)(colon - text.data));
    if (text.data[0] != '[' && memchr(host.data, ':', host.size))
        return "an IPv6 address goes in brackets";
    if (!parse_port(span_after(text, host.size + 1), &destination->port))
        return "the port must be a number from 1 to 65535";
    return parse_host(host, destination);
}

const char *
network_rule_parse(struct span text, struct network_rule *rule)
{
    rule->is_wildcard = span_is(span_first(text, 2), "*.");

    const char *refusal =
        destination_parse(span_after(text, rule->is_wildcard ? 2 : 0), &rule->destination);

    if (!refusal && rule->is_wildcard && rule->destination.is_address)
        return "a wildcard cannot stand before an address";
    return refusal;
}

static bool
is_beneath(struct span name, struct span domain)
{
    size_t start = name.size - domain.size;

    return name.size > domain.size && name.data[start - 1] == '.' &&
           span_equals(span_after(name, start), domain);
}

bool
network_rule_matches(const struct network_rule *rule, const struct destination *destination)
{
    const struct destination *own = &rule->destination;
    uint16_t port = destination->port;

    if (own->port ? port != own->port : port != PORT_HTTP && port != PORT_HTTPS)
        return false;
    if (own->is_address != destination->is_address)
        return false;
    if (own->is_address)
        return IN6_ARE_ADDR_EQUAL(&own->address, &destination->address);

    return rule->is_wildcard ? is_beneath(span_of(destination->host), span_of(own->host))
                             : strcmp(destination->host, own->host) == 0;
}
