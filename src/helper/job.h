#ifndef MINIAPP_HELPER_JOB_H
#define MINIAPP_HELPER_JOB_H

#include "helper/link.h"

/* Takes the link's request through admission, a jail and its run, to the reply. */
void job_start(struct link *link);

#endif
