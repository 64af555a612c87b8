/* How a run ended. It stays data until a surface prints it. */

#ifndef MINIAPP_HELPER_RUN_RESULT_H
#define MINIAPP_HELPER_RUN_RESULT_H

#include "helper/files/outputs.h"
#include "helper/jail/jail.h"
#include "protocol/outcome.h"

enum limit {
    LIMIT_NONE,
    LIMIT_TIME,
    LIMIT_CPU,
    LIMIT_MEMORY,
};

struct result {
    enum run_status status;
    int exit_code;
    int signal;       /* that ended the program, unless the helper sent it */
    enum limit limit; /* that ended it */
    struct buffer error;

    /* From the guest, and unchecked. All but the last are JSON text. */
    struct output value;
    struct buffer table_note;
    struct buffer index;
    struct buffer exception;
    struct buffer traceback;

    struct output streams[STREAM_COUNT];
    struct artifact_list artifacts;
    bool is_fresh; /* its session began with this run */
    bool ends_session;

    uint64_t tool_calls;
    uint64_t wall_us;
    uint64_t queue_us;
    uint64_t cpu_ns;
    uint64_t peak_memory;
};

/* "stdout" or "stderr". */
const char *stream_name(size_t stream);

/* As in "SIGSEGV". */
void add_signal_name(struct buffer *out, int number);

const char *limit_name(enum limit limit);

/* Whether printing it would stall the loop. */
bool result_is_large(const struct result *result, const struct request *request);

void result_free(struct result *result);

#endif
