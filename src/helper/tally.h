/* What has happened since the helper started. Counting is a few additions, and never allocates. */

#ifndef MINIAPP_HELPER_TALLY_H
#define MINIAPP_HELPER_TALLY_H

#include "helper/run.h"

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

/* Once for each job whose code started. Without a client, it counts as cancelled. */
void tally_run(const struct run *run, uint64_t arrived_us, bool has_client);

/* The counters among the members of FRAME_STATUS's answer. */
json_t *tally_json(void);

#endif
