/* The answer of psql_query, written a row at a time. */

#include "store/sql/sql.h"

#include "json/quote.h"

#include <stdlib.h>

/* The rest is for what follows the rows. */
#define MAX_SIZE ((size_t)FRAME_MAX_TOOL - 1024)

/* No value's JSON is less than half as long as its text, white space in a json aside. */
#define MAX_TEXT (2 * MAX_SIZE)

#define FIRST_BATCH 100

/* `names` has every column's own name, and is true for those that are given out. */
static void
add_unique_name(struct buffer *out, json_t *names, const char *name)
{
    AUTO_BUFFER struct buffer unique = {0};

    buffer_add_string(&unique, name);
    if (json_is_true(json_object_get(names, name))) {
        for (int n = 2; json_object_get(names, buffer_string(&unique)) && !unique.failed; n++) {
            unique.size = strlen(name);
            buffer_printf(&unique, "_%d", n);
        }
    }
    out->failed |= json_object_set_new_nocheck(names, buffer_string(&unique), json_true()) != 0;
    out->failed |= unique.failed;
    jtext_add_quoted(out, buffer_span(&unique));
}

bool
sql_rows_begin(struct sql_rows *rows, const PGresult *description, const struct sql_type *types)
{
    json_auto_t *names = json_object();

    rows->keys = calloc((size_t)PQnfields(description) + 1, sizeof *rows->keys);
    if (!rows->keys)
        return false;

    rows->width = PQnfields(description);
    rows->types = types;
    for (int i = 0; i < rows->width; i++)
        json_object_set_new_nocheck(names, PQfname(description, i), json_false());

    buffer_add_string(rows->out, "\"columns\":[");
    for (int i = 0; i < rows->width; i++) {
        struct buffer *key = &rows->keys[i];

        buffer_add_string(key, i > 0 ? "," : "");
        add_unique_name(key, names, PQfname(description, i));
        buffer_add(rows->out, buffer_span(key));
        buffer_add_byte(key, ':');
        rows->out->failed |= key->failed;
    }
    buffer_add_string(rows->out, "],\"rows\":[");
    return !rows->out->failed;
}

static bool
add_row(struct sql_rows *rows, const PGresult *result, int row)
{
    struct buffer *out = rows->out;

    buffer_add_string(out, rows->count > 0 ? ",{" : "{");
    for (int i = 0; i < rows->width; i++) {
        struct span text = {PQgetvalue(result, row, i), (size_t)PQgetlength(result, row, i)};

        if (text.size > MAX_TEXT || out->size > MAX_SIZE)
            return false;

        buffer_add(out, buffer_span(&rows->keys[i]));
        if (PQgetisnull(result, row, i))
            buffer_add_string(out, "null");
        else
            sql_add_value(out, &rows->types[i], text);
    }
    buffer_add_byte(out, '}');
    return out->size <= MAX_SIZE;
}

void
sql_rows_add(struct sql_rows *rows, const PGresult *result)
{
    for (int row = 0; row < PQntuples(result) && !rows->cut; row++) {
        size_t start = rows->out->size;

        if (rows->count == rows->max_count) {
            rows->cut = SQL_CUT_AT_ROWS;
        } else if (add_row(rows, result, row)) {
            rows->count++;
        } else {
            rows->out->size = start;
            rows->cut = SQL_CUT_AT_SIZE;
        }
    }
}

/* One more than is kept tells whether there are more. */
size_t
sql_rows_wanted(const struct sql_rows *rows)
{
    size_t allowed = rows->max_count - rows->count;
    size_t fitting = FIRST_BATCH;

    if (rows->count > 0)
        fitting = (MAX_SIZE - rows->out->size) / (rows->out->size / rows->count + 1);
    return (fitting < allowed ? fitting : allowed) + 1;
}

bool
sql_rows_end(const struct sql_rows *rows, struct tool_call *call)
{
    const char *plural = rows->count == 1 ? "" : "s";

    buffer_printf(rows->out, "],\"rowCount\":%zu,\"truncated\":%s,", rows->count,
                  rows->cut ? "true" : "false");
    if (!rows->cut)
        return tool_call_succeed(call, "The query returned %zu row%s.", rows->count, plural);

    tool_call_succeed(call, "The query's result was truncated to %zu row%s, ", rows->count, plural);
    if (rows->cut == SQL_CUT_AT_ROWS)
        buffer_add_string(&call->message, "which is this database's max_rows.");
    else
        buffer_printf(&call->message, "since more would be over %u MiB.", MAX_ANSWER_MIB);

    buffer_add_string(rows->out, "\"warning\":");
    jtext_add_quoted(rows->out, buffer_span(&call->message));
    buffer_add_byte(rows->out, ',');
    return true;
}

void
sql_rows_free(struct sql_rows *rows)
{
    for (int i = 0; i < rows->width; i++)
        buffer_free(&rows->keys[i]);
    free(rows->keys);
}
