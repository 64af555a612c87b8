/* Which JSON a PostgreSQL type becomes. */

#include "store/sql/sql.h"

#include <stdlib.h>

/* Built-in oids never change. Those of plain text are here to save a look-up. */
static const struct {
    Oid scalar;
    Oid array;
    enum sql_kind kind;
} common[] = {
    {16, 1000, SQL_BOOLEAN}, /* bool */
    {17, 1001, SQL_BYTES},   /* bytea */
    {19, 1003, SQL_TEXT},    /* name */
    {20, 1016, SQL_INTEGER}, /* int8 */
    {21, 1005, SQL_INTEGER}, /* int2 */
    {23, 1007, SQL_INTEGER}, /* int4 */
    {25, 1009, SQL_TEXT},    /* text */
    {26, 1028, SQL_INTEGER}, /* oid */
    {114, 199, SQL_JSON},    /* json */
    {700, 1021, SQL_FLOAT},  /* float4 */
    {701, 1022, SQL_FLOAT},  /* float8 */
    {1042, 1014, SQL_TEXT},  /* char */
    {1043, 1015, SQL_TEXT},  /* varchar */
    {1082, 1182, SQL_DATE},  /* date */
    {1083, 1183, SQL_TIME},  /* time */
    {1114, 1115, SQL_DATE},  /* timestamp */
    {1184, 1185, SQL_DATE},  /* timestamptz */
    {1186, 1187, SQL_TEXT},  /* interval */
    {1266, 1270, SQL_TIME},  /* timetz */
    {1700, 1231, SQL_TEXT},  /* numeric */
    {2950, 2951, SQL_TEXT},  /* uuid */
    {3802, 3807, SQL_JSON},  /* jsonb */
};

/* Follows domains, and one level of array, down to a base type. */
const char sql_type_lookup[] =
    "WITH RECURSIVE chain (asked, step, reached, delimiter) AS ("
    " SELECT asked, 0, asked, ''::text FROM pg_catalog.unnest($1::oid[]) asked"
    " UNION ALL"
    " SELECT asked, step + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,"
    "  CASE typtype WHEN 'd' THEN delimiter ELSE typdelim::text END"
    " FROM chain JOIN pg_catalog.pg_type ON oid = reached"
    " WHERE typtype = 'd' OR delimiter = '' AND typoutput = 'pg_catalog.array_out'::regproc)"
    " SELECT DISTINCT ON (asked) asked, reached, delimiter FROM chain ORDER BY asked, step DESC";

bool
sql_type_recognize(struct sql_type *type)
{
    for (size_t i = 0; i < COUNT_OF(common); i++) {
        if (type->oid == common[i].scalar || type->oid == common[i].array) {
            type->kind = common[i].kind;
            type->delimiter = type->oid == common[i].array ? ',' : '\0';
            return true;
        }
    }
    return false;
}

static Oid
oid_at(const PGresult *rows, int row, int column)
{
    return (Oid)strtoul(PQgetvalue(rows, row, column), NULL, 10);
}

void
sql_type_learn(struct sql_type *type, const PGresult *rows)
{
    for (int row = 0; row < PQntuples(rows); row++) {
        if (oid_at(rows, row, 0) != type->oid)
            continue;

        struct sql_type base = {.oid = oid_at(rows, row, 1)};
        type->kind = sql_type_recognize(&base) && !base.delimiter ? base.kind : SQL_TEXT;
        type->delimiter = *PQgetvalue(rows, row, 2);
    }
}
