/* What the files of psql_query share. */

#ifndef MINIAPP_STORE_SQL_SQL_H
#define MINIAPP_STORE_SQL_SQL_H

#include "protocol/tool_call.h"
#include "store/db/postgres.h"

#include <jansson.h>

/* store_sql_types.c */

enum sql_kind {
    SQL_TEXT,
    SQL_BOOLEAN,
    SQL_INTEGER,
    SQL_FLOAT,
    SQL_JSON,
    SQL_BYTES,
    SQL_DATE, /* with or without a time */
    SQL_TIME,
};

struct sql_type {
    Oid oid;
    enum sql_kind kind; /* of an array, that of its elements */
    char delimiter;     /* between an array's elements, else NUL */
};

/* Fills in a common type from its oid. False if the catalogue must be asked. */
bool sql_type_recognize(struct sql_type *type);

/* Takes an array of oids. sql_type_learn() fills in a type that it finds among the rows. */
extern const char sql_type_lookup[];
void sql_type_learn(struct sql_type *type, const PGresult *rows);

/* store_sql_values.c: from PostgreSQL's text to JSON. The text may be hostile. */

void sql_add_value(struct buffer *out, const struct sql_type *type, struct span text);

/* store_sql_params.c: from JSON to PostgreSQL's text. */

struct sql_params {
    struct buffer texts;
    const char **values;
};

bool sql_params_bind(struct sql_params *params, struct tool_call *call,
                     const struct sql_type *types, int count);
void sql_params_free(struct sql_params *params);

/* store_sql_rows.c */

enum sql_cut {
    SQL_WHOLE,
    SQL_CUT_AT_ROWS,
    SQL_CUT_AT_SIZE,
};

struct sql_rows {
    struct buffer *out;
    size_t max_count;
    size_t count;
    enum sql_cut cut;

    /* Private. */
    int width;
    const struct sql_type *types;
    struct buffer *keys;
};

/* Adds `columns` to the answer and opens `rows`. False without memory. */
bool sql_rows_begin(struct sql_rows *rows, const PGresult *description,
                    const struct sql_type *types);

/* Adds the result's rows, as far as they fit. */
void sql_rows_add(struct sql_rows *rows, const PGresult *result);

/* How many to fetch next, so that the server makes few more than will fit. */
size_t sql_rows_wanted(const struct sql_rows *rows);

bool sql_rows_end(const struct sql_rows *rows, struct tool_call *call);
void sql_rows_free(struct sql_rows *rows);

/* store_sql_pool.c */

/* The connection for exactly these libpq options, open or not. */
struct postgres *sql_pool_find(const json_t *options);
bool sql_pool_connect(struct postgres *db, const json_t *options);

/* store_sql_query.c */

/* Runs `sql` on an entry of the asker's databases, and completes the call. */
bool sql_query(struct tool_call *call, const json_t *database, const char *sql);

#endif
