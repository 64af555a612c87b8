/* What a registry with credentials is asked, and what a build gets of its answer. No I/O. */

#ifndef MINIAPP_PROXY_REGISTRY_TRANSLATION_H
#define MINIAPP_PROXY_REGISTRY_TRANSLATION_H

#include "proxy/http/request.h"
#include "proxy/registry/rewrite.h"

struct registry {
    struct origin origin;
    const char *authorization;
};

/* Of one response. translation_begin() makes it, and the owner frees `rewrite.held`. */
struct translation {
    int status;
    bool has_ended;
    bool ends_at_close;

    /* Private. */
    struct body body;
    bool is_rewritten;
    struct rewrite rewrite;
};

/* Whether the request does nothing but read, and so may have the credentials. */
bool translation_allows(const struct proxy_request *request);

void translation_write_request(struct buffer *out, const struct registry *registry,
                               const struct proxy_request *request);

/*
 * Both add what the client is to get to `out`, and return NULL or what is wrong with the response.
 * `text` is one whole head. An empty `piece` is the end of the connection.
 */
const char *translation_begin(struct translation *translation, const struct origin *origin,
                              const struct proxy_request *request, struct span text,
                              struct buffer *out);
const char *translation_pass(struct translation *translation, struct span piece,
                             struct buffer *out);

#endif
