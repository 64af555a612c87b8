/* How a run ended, and the reply that says so. */

#ifndef MINIAPP_HELPER_RUN_RESULT_H
#define MINIAPP_HELPER_RUN_RESULT_H

#include "helper/core/request.h"
#include "helper/files/artifacts.h"
#include "helper/jail/jail.h"
#include "protocol/outcome.h"

struct result {
    enum run_status status;
    int exit_code;
    struct buffer error;

    struct output value;      /* JSON text, as far as the guest is to be believed */
    struct buffer table_note; /* FRAME_TABLE, likewise */
    struct output streams[STREAM_COUNT];
    struct artifacts artifacts;

    size_t streamed[STREAM_COUNT]; /* how much of each has gone out as events */
    bool is_fresh;                 /* its session began with this run */

    uint64_t tool_calls;
    uint64_t wall_us;
    uint64_t queue_us;
    uint64_t cpu_ns;
    uint64_t peak_memory;
};

/* Whether result_render() would stall the loop. */
bool result_is_large(const struct result *result, const struct request *request);

void result_render(const struct result *result, const struct request *request,
                   struct buffer *reply);
void result_free(struct result *result);

#endif
