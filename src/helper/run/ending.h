/* Puts into a run's result why it ended, in words for the caller. */

#ifndef MINIAPP_HELPER_RUN_ENDING_H
#define MINIAPP_HELPER_RUN_ENDING_H

#include "helper/run/run.h"

/* For a run that the helper stops. */
void ending_by_limit(struct run *run, enum limit limit);
void ending_by_pool(struct run *run);
void ending_by_garbage(struct run *run);

/* Sets the status too. */
void ending_by_itself(struct run *run);

#endif
