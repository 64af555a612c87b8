/* The helper's part of miniapp_status: whether jails can be built, and its figures. */

#ifndef MINIAPP_HELPER_SERVER_STATUS_H
#define MINIAPP_HELPER_SERVER_STATUS_H

#include "helper/core/connection.h"

/* The id of FRAME_WELCOME, which tells helpers apart. The helper's uptime counts from the first
 * call. */
uint32_t status_welcome_id(void);

/* Answers FRAME_STATUS. */
void status_start(struct connection *connection);

#endif
