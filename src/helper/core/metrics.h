/* What has happened since the helper started. Counting is a few additions, and never allocates. */

#ifndef MINIAPP_HELPER_CORE_METRICS_H
#define MINIAPP_HELPER_CORE_METRICS_H

#include "protocol/language.h"
#include "protocol/outcome.h"

#include <jansson.h>

enum tally_event {
    TALLY_SPARE_HIT,
    TALLY_SPARE_MISS,
    TALLY_TOOL_OK,
    TALLY_TOOL_ERROR,
    TALLY_BUILD_READY,
    TALLY_BUILD_FAILED,
    TALLY_EVENT_COUNT,
};

void tally(enum tally_event event);

/* Stands for the status of a run whose client left before the reply. */
#define RUN_CANCELLED (RUN_KILLED + 1)

/* Once for each job whose code started. */
void tally_run(const struct language *language, int status, uint64_t wall_us, uint64_t queue_us);

/* The counters among the members of FRAME_STATUS's answer. */
json_t *tally_json(void);

#endif
