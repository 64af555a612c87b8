#ifndef MINIAPP_HELPER_SERVER_DISCOVERY_H
#define MINIAPP_HELPER_SERVER_DISCOVERY_H

#include "helper/core/connection.h"
#include "helper/core/policy.h"

/* Answers FRAME_DESCRIBE with what each of the policy's runtimes says about itself. */
void describe_start(struct connection *connection, struct policy *policy);

#endif
