/* A jail's way out: its listener, and the miniapp-proxy that is started for its first caller. */

#ifndef MINIAPP_HELPER_CLIENTS_PROXY_H
#define MINIAPP_HELPER_CLIENTS_PROXY_H

#include "helper/clients/program.h"
#include "helper/core/request.h"

/* All zeroes is a jail without a network. */
struct proxy {
    struct watch listener;
    struct program process;
    struct buffer terms; /* the rules and a build's registry, as JSON */
    struct buffer user;

    /* In this run. */
    unsigned logged;
    bool has_failed;
    struct buffer registry_fault; /* why the proxy last failed to read from it; may be empty */
};

/* Takes over `listener`. Nothing is served before a run begins. */
void proxy_open(struct proxy *proxy, int listener);

/* Adds the proxy's variables to the request's environment. A jail keeps its first run's rules. */
void proxy_begin_run(struct proxy *proxy, struct request *request);

void proxy_close(struct proxy *proxy);

/*
 * The URL that an installer is given for a policy's `registry`, as a new reference. Only to plain
 * HTTP can the proxy add credentials, so with those it is http://HOST:PORT, and TLS is the proxy's.
 */
json_t *proxy_registry_url(const json_t *registry);

#endif
