/* A SELECT of the calling user's records, and the arguments that go into one. */

#ifndef MINIAPP_STORE_RECORDS_QUERY_H
#define MINIAPP_STORE_RECORDS_QUERY_H

#include "protocol/tool_call.h"
#include "store/db/db.h"
#include "store/db/schema.h"

#define QUERY_MAX_LIST 500

/*
 * Around an equality that no index serves. PostgreSQL would expect almost no rows to pass it, and
 * then read and sort them all rather than take the first few from an index.
 */
#define TEST_BEGIN "CASE WHEN "
#define TEST_END   " THEN TRUE END"

struct query {
    struct buffer sql;
    struct buffer texts; /* what the values of type DB_TEXT hold, one after another */
    struct db_value values[QUERY_MAX_LIST + 12];
    size_t count;
};

/* SELECT ... WHERE the row is the user's. The caller goes on with " AND ...". */
void query_begin(struct query *query, const char *columns, const char *table);

/* Each appends `sql`, then a placeholder. A string is JSON, with its quotes. */
void query_add_text(struct query *query, const char *sql, struct span text);
void query_add_string(struct query *query, const char *sql, struct span string);
void query_add_integer(struct query *query, const char *sql, int64_t integer);

/* Appends `sql`, then the KEY() of `column`, to be compared by its bytes. */
void query_add_key(struct query *query, const char *sql, const char *column);

/* " AND", and that `column` has this KEY(). */
void query_match(struct query *query, const char *column, struct span key);

/* Oldest first, and by id among those of one time. */
void query_order_by_time(struct query *query);

struct db_rows query_run(struct query *query);
void query_free(struct query *query);

#define AUTO_QUERY __attribute__((cleanup(query_free)))

/* Fails the call if an argument holds a NUL, which no record can, or if the store does not open. */
bool query_prepare(struct tool_call *call);

/* Fails the call with the store's error. */
bool query_fail(struct tool_call *call);

/* A numeric argument, made whole by `rounding` and kept far from overflow. */
int64_t query_whole_number(struct span number, double (*rounding)(double));

#endif
