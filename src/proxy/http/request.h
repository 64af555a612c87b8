/* What a client asks of the proxy, and what the proxy then asks of the server. No I/O. */

#ifndef MINIAPP_PROXY_HTTP_REQUEST_H
#define MINIAPP_PROXY_HTTP_REQUEST_H

#include "protocol/network_rule.h"
#include "proxy/http/body.h"
#include "proxy/http/head.h"

/* Points into the text that it was parsed from. */
struct proxy_request {
    struct head head;
    struct span method;
    struct span authority; /* the destination, as the client spelt it */
    struct span path;      /* with the query; may be empty */
    struct span version;
    bool is_tunnel;
    struct body body;
};

/* `text` is one whole head. NULL, or what is wrong with it. */
const char *proxy_request_parse(struct span text, struct proxy_request *request);

/* Always gives a port. NULL, or why the authority names no destination. */
const char *proxy_request_destination(const struct proxy_request *request,
                                      struct destination *destination);

/* The head for the server. Its Host is `destination`, whatever the client's was. */
void proxy_request_write(struct buffer *out, const struct proxy_request *request,
                         const struct destination *destination);

/* Only its first line and its Host. */
void proxy_request_write_start(struct buffer *out, const struct proxy_request *request,
                               const struct destination *destination, uint16_t default_port);

#endif
