/* The last step of a job whose code ran: builds its reply, in a subtask if that takes long. */

#ifndef MINIAPP_HELPER_JOB_REPLY_H
#define MINIAPP_HELPER_JOB_REPLY_H

#include "helper/core/connection.h"
#include "helper/run/run.h"

/* All zeroes is one that has not begun. */
struct reply {
    struct connection *connection;
    const struct run *run;
    struct subtask subtask;
    bool is_rendered;
};

/*
 * True if a subtask is at work, which has no more need of the jail. If not, the reply has been
 * sent, and that has ended the connection's rpc.
 */
bool reply_start(struct reply *reply, struct connection *connection, struct run *run);

void reply_cancel(struct reply *reply);

#endif
