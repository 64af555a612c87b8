/* Reads from a registry on a build's behalf, with credentials that its jail never sees. */

#ifndef MINIAPP_PROXY_REGISTRY_GATEWAY_H
#define MINIAPP_PROXY_REGISTRY_GATEWAY_H

#include "proxy/http/guard.h"
#include "proxy/http/refusal.h"
#include "proxy/registry/translation.h"

struct gateway {
    const struct registry *registry;
    const struct proxy_request *request;
    struct refusal *refusal;
    int client;
    bool is_answered; /* so that no refusal can follow */

    /* Private. */
    int server;
    struct ssl_st *tls;
    struct translation translation;
    struct buffer input;
    struct buffer output;
};

/* False if it did not come to a proper end. */
bool gateway_serve(struct gateway *gateway, struct allowlist allowlist);

#endif
