/* How a run ended. It stays data until a surface prints it. */

#ifndef MINIAPP_HELPER_RUN_RESULT_H
#define MINIAPP_HELPER_RUN_RESULT_H

#include "helper/files/outputs.h"
#include "helper/jail/jail.h"
#include "protocol/outcome.h"

struct result {
    enum run_status status;
    int exit_code;
    struct buffer error;

    struct output value;      /* JSON text from the guest, unchecked */
    struct buffer table_note; /* FRAME_TABLE, likewise */
    struct output streams[STREAM_COUNT];
    struct artifact_list artifacts;
    bool is_fresh; /* its session began with this run */

    uint64_t tool_calls;
    uint64_t wall_us;
    uint64_t queue_us;
    uint64_t cpu_ns;
    uint64_t peak_memory;
};

/* "stdout" or "stderr". */
const char *stream_name(size_t stream);

/* Whether printing it would stall the loop. */
bool result_is_large(const struct result *result, const struct request *request);

void result_free(struct result *result);

#endif
