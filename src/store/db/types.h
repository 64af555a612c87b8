/* What a statement takes, on either engine. */

#ifndef MINIAPP_STORE_DB_TYPES_H
#define MINIAPP_STORE_DB_TYPES_H

#include "base/span.h"

#include <stdint.h>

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

#endif
