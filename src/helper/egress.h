/* A jail's way out: its listener, and the miniapp-proxy that is started for its first caller. */

#ifndef MINIAPP_HELPER_EGRESS_H
#define MINIAPP_HELPER_EGRESS_H

#include "helper/program.h"
#include "helper/request.h"

/* All zeroes is a jail without a network. */
struct egress {
    struct watch listener;
    struct program proxy;
    struct buffer rules; /* as JSON */
    struct buffer user;

    /* In this run. */
    unsigned logged;
    bool has_failed;
};

/* Takes over `listener`. Nothing is served before a run begins. */
void egress_open(struct egress *egress, int listener);

/* Adds the proxy's variables to the request's environment. A jail keeps its first run's rules. */
void egress_begin_run(struct egress *egress, struct request *request);

void egress_close(struct egress *egress);

#endif
