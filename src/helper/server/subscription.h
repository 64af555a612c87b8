/* A worker's connection as the subscriber of a job. */

#ifndef MINIAPP_HELPER_SERVER_SUBSCRIPTION_H
#define MINIAPP_HELPER_SERVER_SUBSCRIPTION_H

#include "helper/core/connection.h"
#include "helper/core/request.h"

/* Answers FRAME_JOB, and takes over the request. False if it is malformed. */
bool subscription_start(struct connection *connection, struct request *request);

#endif
