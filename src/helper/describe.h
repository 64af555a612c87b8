#ifndef MINIAPP_HELPER_DESCRIBE_H
#define MINIAPP_HELPER_DESCRIBE_H

#include "helper/link.h"
#include "helper/policy.h"

/* Answers FRAME_DESCRIBE with what each of the policy's runtimes says about itself. */
void describe_start(struct link *link, struct policy *policy);

#endif
