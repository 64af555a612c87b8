/* When a job's next case may start: after a slow client has caught up, and others have had a turn.
 */

#ifndef MINIAPP_HELPER_JOB_BATCH_H
#define MINIAPP_HELPER_JOB_BATCH_H

#include "helper/job/subscriber.h"
#include "helper/run/steps.h"
#include "helper/schedule/admission.h"

/* All zeroes is a stopped one. */
struct batch {
    struct steps *steps;
    struct ticket *ticket;
    struct subscriber *subscriber;
    uint64_t turn_us;   /* when it last took its place or gave way */
    uint64_t waited_us; /* after giving way */
    struct timer timer;
};

/* After a case. */
void batch_go_on(struct batch *batch);

/* Its ticket was admitted again. */
void batch_resume(struct batch *batch);

void batch_stop(struct batch *batch);

#endif
