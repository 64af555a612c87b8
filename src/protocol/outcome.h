/* How a run ended, in the terms that the module and the helper share. */

#ifndef MINIAPP_PROTOCOL_OUTCOME_H
#define MINIAPP_PROTOCOL_OUTCOME_H

#include <stdint.h>

enum run_status {
    RUN_OK,
    RUN_ERROR,
    RUN_TIMEOUT,
    RUN_MEMORY,
    RUN_KILLED,
};

const char *run_status_name(enum run_status status);

/* The payload of FRAME_OUTCOME: what the module logs about a run, without reading the reply. */
struct run_outcome {
    uint64_t status; /* an enum run_status */
    uint64_t wall_us;
    uint64_t queue_us;
    uint64_t tool_calls;
};

#endif
