/* Whether a case's output is the one that was expected. */

#ifndef MINIAPP_HELPER_RUN_COMPARE_H
#define MINIAPP_HELPER_RUN_COMPARE_H

#include "protocol/spec.h"

/* `tolerance` is for tokens. With a negative one, numbers too must be equal as text. */
bool outputs_match(struct span got, struct span expected, enum comparison comparison,
                   double tolerance);

#endif
