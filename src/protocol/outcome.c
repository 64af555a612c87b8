#include "protocol/outcome.h"

const char *
run_status_name(enum run_status status)
{
    static const char *const names[] = {
        [RUN_OK] = "ok",         [RUN_ERROR] = "error",   [RUN_TIMEOUT] = "timeout",
        [RUN_MEMORY] = "memory", [RUN_KILLED] = "killed",
    };

    return names[status];
}
