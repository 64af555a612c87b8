/* The last step of a job whose code ran: builds its reply, in a task if that takes long. */

#ifndef MINIAPP_HELPER_JOB_REPLY_H
#define MINIAPP_HELPER_JOB_REPLY_H

#include "helper/core/connection.h"
#include "helper/run/run.h"

/* All zeroes is one that has not begun. */
struct reply {
    struct link *link;
    const struct run *run;
    struct task task;
    bool is_rendered;
};

/*
 * True if a task is at work, which has no more need of the cell. If not, the reply has been sent,
 * and that has ended the link's errand.
 */
bool reply_start(struct reply *reply, struct link *link, struct run *run);

void reply_cancel(struct reply *reply);

#endif
