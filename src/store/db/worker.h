/* miniapp-store answers the helper's questions, one at a time, with calls that may block. */

#ifndef MINIAPP_STORE_DB_WORKER_H
#define MINIAPP_STORE_DB_WORKER_H

#include "protocol/frame.h"

#include <jansson.h>
#include <stdbool.h>

/* Who asks the current question, as nginx established it. */
struct asker {
    const char *user;
    const char *workspace;
    const char *store;       /* "sqlite:PATH", or a libpq URI */
    const json_t *databases; /* those of miniapp_database */
};

extern struct asker asker;

/* To nginx's error log. */
void worker_log(enum log_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Whether the helper has hung up: it wants no answer, and this process will exit. */
bool worker_is_stopped(void);

#endif
