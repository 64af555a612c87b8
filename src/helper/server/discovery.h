/* What each of a policy's runtimes says about itself. */

#ifndef MINIAPP_HELPER_SERVER_DISCOVERY_H
#define MINIAPP_HELPER_SERVER_DISCOVERY_H

#include "helper/core/connection.h"
#include "helper/core/policy.h"

/* Answers FRAME_DESCRIBE, and takes over the reference to the policy. */
void discovery_start(struct connection *connection, struct policy *policy);

#endif
