/* What db.c needs of an engine. Each reports its failures with db_fail(). */

#ifndef MINIAPP_STORE_DB_ENGINE_H
#define MINIAPP_STORE_DB_ENGINE_H

#include "store/db/db.h"

#define DB_SAY_UNREACHABLE "The store is unavailable: it cannot be reached or opened."
#define DB_SAY_TOO_SLOW    "The store did not answer in time."
#define DB_SAY_DUPLICATE   "The store has that already."
#define DB_SAY_FAILED      "The store failed; the server's error log says why."

enum db_step {
    DB_STEP_ROW,
    DB_STEP_DONE,
    DB_STEP_FAILED
};

struct db_engine {
    struct db_dialect dialect;

    bool (*connect)(const char *store);
    bool (*is_usable)(void); /* connected, still to the same database, and in no transaction */
    void (*disconnect)(void);

    bool (*start)(const char *sql, struct db_params params);
    enum db_step (*step)(struct span cells[DB_MAX_COLUMNS]);
    int64_t (*finish)(void); /* at any point after start(); returns the count of changed rows */

    bool (*begin)(void);
    void (*rollback)(void);
};

extern const struct db_engine db_sqlite;
extern const struct db_engine db_postgres;

/* Until the deadline; 0 once it has passed. */
int64_t db_milliseconds_left(void);

/* For a fault of the schema, whose message holds nobody's data and may be shown. */
bool db_fail_openly(const char *message);

#endif
