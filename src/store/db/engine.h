/* What db.c needs of an engine. Each reports its failures with db_fail(). */

#ifndef MINIAPP_STORE_DB_ENGINE_H
#define MINIAPP_STORE_DB_ENGINE_H

#include "store/db/fault.h"
#include "store/db/types.h"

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

    const char *begin[2]; /* the statements that begin a transaction; the second may be NULL */
    void (*rollback)(void);
};

extern const struct db_engine db_sqlite;
extern const struct db_engine db_postgres;

#endif
