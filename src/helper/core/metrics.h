/* What has happened since the helper started. Counting is a few additions, and never allocates. */

#ifndef MINIAPP_HELPER_CORE_METRICS_H
#define MINIAPP_HELPER_CORE_METRICS_H

#include "protocol/language.h"
#include "protocol/outcome.h"

#include <jansson.h>

enum counter {
    METRICS_SPARE_HIT,
    METRICS_SPARE_MISS,
    METRICS_TOOL_OK,
    METRICS_TOOL_ERROR,
    METRICS_BUILD_READY,
    METRICS_BUILD_FAILED,
    COUNTER_COUNT,
};

void metrics_count(enum counter counter);

/* Stands for the status of a run whose client left before the reply. */
#define RUN_CANCELLED (RUN_KILLED + 1)

/* Once for each job whose code started. */
void metrics_count_run(const struct language *language, int status, uint64_t wall_us,
                       uint64_t queue_us);

/* The counters among the members of FRAME_STATUS's answer. */
json_t *metrics_json(void);

#endif
