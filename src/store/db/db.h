/*
 * The store, on SQLite or PostgreSQL: one connection, which runs one statement at a time.
 * Placeholders are $1, $2 and so on. A statement stops at the deadline, or when the helper hangs
 * up.
 */

#ifndef MINIAPP_STORE_DB_DB_H
#define MINIAPP_STORE_DB_DB_H

#include "base/span.h"

#include <stdint.h>

#define DB_TIMEOUT_MS  10000
#define DB_MAX_COLUMNS 16

struct db_value {
    enum {
        DB_NULL,
        DB_TEXT,
        DB_INTEGER
    } type;
    struct span text; /* without a NUL in it */
    int64_t integer;
};

struct db_params {
    const struct db_value *values;
    size_t count;
};

#define DB_NO_PARAMS ((struct db_params){NULL, 0})
#define DB_PARAMS(...)                                                                             \
    ((struct db_params){(const struct db_value[]){__VA_ARGS__},                                    \
                        COUNT_OF(((const struct db_value[]){__VA_ARGS__}))})

static inline struct db_value
db_text(struct span text)
{
    return (struct db_value){.type = DB_TEXT, .text = text.data ? text : span_of("")};
}

static inline struct db_value
db_integer(int64_t integer)
{
    return (struct db_value){.type = DB_INTEGER, .integer = integer};
}

/* What the engines spell differently. */
struct db_dialect {
    bool is_sqlite;
    const char *bytewise; /* a COLLATE clause */
    const char *position; /* the function (text, part): where the part starts, from 1, or 0 */
    const char *is_ours;  /* for the name $1: no row, 1 if it is a table that we may index, or 0 */
};

enum db_fault {
    DB_NO_FAULT,
    DB_DUPLICATE, /* a unique constraint; the only fault that is not logged */
    DB_UNREACHABLE,
    DB_TOO_SLOW,
    DB_FAILED,
};

/*
 * Begins a question: connects to asker.store unless the last connection is still good, and sets the
 * deadline. Tables are the business of store_open(), which calls this.
 */
bool db_connect(void);
void db_disconnect(void);

/* Moves the deadline to that long from now. */
void db_allow(int64_t milliseconds);

const struct db_dialect *db_dialect(void);

/* The first fault since db_connect(), and a sentence that any user may see. */
enum db_fault db_fault(void);
const char *db_error(void);

/* Records and logs a fault, and returns false. `detail` may be NULL, and goes only to the log. */
bool db_fail(enum db_fault fault, const char *sentence, const char *detail);
bool db_fail_for_memory(void);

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
