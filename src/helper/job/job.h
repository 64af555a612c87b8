#ifndef MINIAPP_HELPER_JOB_JOB_H
#define MINIAPP_HELPER_JOB_JOB_H

#include "helper/core/connection.h"
#include "helper/core/request.h"

/* Takes over the request, and sees it through admission, a jail and its run, to the reply. */
void job_start(struct connection *connection, struct request *given);

#endif
