#include "protocol/origin.h"

#include <strings.h>

static size_t
scheme_size(struct span url, const char *scheme)
{
    size_t size = strlen(scheme);

    return url.size >= size && strncasecmp(url.data, scheme, size) == 0 ? size : 0;
}

size_t
origin_parse(struct span url, struct origin *origin)
{
    size_t secure = scheme_size(url, "https://");
    size_t start = secure > 0 ? secure : scheme_size(url, "http://");
    size_t end = start;

    while (end < url.size && !strchr("/?#", url.data[end]))
        end++;
    if (start == 0 ||
        destination_parse(span_after(span_first(url, end), start), &origin->destination))
        return 0;

    origin->is_secure = secure > 0;
    if (origin->destination.port == 0)
        origin->destination.port = origin->is_secure ? PORT_HTTPS : PORT_HTTP;
    return end;
}

bool
origin_is_at(const struct origin *origin, const struct destination *destination)
{
    return origin->destination.port == destination->port &&
           strcmp(origin->destination.host, destination->host) == 0;
}
