/*
 * The store, on SQLite or PostgreSQL: one connection, which runs one statement at a time.
 * Placeholders are $1, $2 and so on. A statement stops at the deadline, or when the helper hangs
 * up.
 */

#ifndef MINIAPP_STORE_DB_DB_H
#define MINIAPP_STORE_DB_DB_H

#include "store/db/fault.h"
#include "store/db/types.h"

#define DB_TIMEOUT_MS 10000
/*
 * Begins a question: connects to asker.store unless the last connection is still good, and sets the
 * deadline. Tables are the business of store_open(), which calls this.
 */
bool db_connect(void);
void db_disconnect(void);

const struct db_dialect *db_dialect(void);

struct db_rows {
    struct span cells[DB_MAX_COLUMNS]; /* as text, until the next call; NULL has no `data` */
    bool failed;
    bool open;
};

struct db_rows db_select(const char *sql, struct db_params params);

/* False after the last row, and on failure. */
bool db_next(struct db_rows *rows);
void db_finish(struct db_rows *rows);

#define AUTO_ROWS __attribute__((cleanup(db_finish)))

/* False for NULL, and for what is not a number. A fraction is dropped. */
bool db_cell_integer(struct span cell, int64_t *integer);

/* Sets `integer` from the first cell, or leaves it if there is none. */
bool db_select_integer(const char *sql, struct db_params params, int64_t *integer);

/* How many rows an INSERT, UPDATE or DELETE changed; 0 for other statements; -1 on failure. */
int64_t db_execute(const char *sql, struct db_params params);

/*
 * A transaction that writes. These run one at a time across all processes and machines, so what one
 * reads stays true until it commits. After a fault, roll back, which forgets a DB_DUPLICATE.
 */
bool db_begin(void);
bool db_commit(void);
void db_rollback(void);

#endif
