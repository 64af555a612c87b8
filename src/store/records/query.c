#include "store/records/query.h"

#include "store/db/worker.h"
#include "json/quote.h"
#include "json/walk.h"

#include <math.h>

#define LARGEST_ARGUMENT 0x1p62

static void
add_value(struct query *query, const char *sql, struct db_value value)
{
    if (query->count == COUNT_OF(query->values)) {
        query->sql.failed = true;
        return;
    }
    query->values[query->count++] = value;
    buffer_printf(&query->sql, "%s$%zu", sql, query->count);
}

/* `texts` may yet move, so query_run() finds the addresses. */
static void
add_text_since(struct query *query, const char *sql, size_t start)
{
    add_value(query, sql, (struct db_value){DB_TEXT, {NULL, query->texts.size - start}});
}

void
query_add_text(struct query *query, const char *sql, struct span text)
{
    size_t start = query->texts.size;

    buffer_add(&query->texts, text);
    add_text_since(query, sql, start);
}

void
query_add_string(struct query *query, const char *sql, struct span string)
{
    size_t start = query->texts.size;

    jtext_add_unquoted(&query->texts, string);
    add_text_since(query, sql, start);
}

void
query_add_integer(struct query *query, const char *sql, int64_t integer)
{
    add_value(query, sql, db_integer(integer));
}

/*
 * Lets the engine use a plain index on user_id. In SQLite, a column without a type keeps 7 apart
 * from '7', so a name that could be either is tried as both.
 */
static void
add_index_hint(struct query *query, const char *table)
{
    if (!db_dialect()->is_sqlite)
        buffer_add_string(&query->sql, " AND CAST(user_id AS TEXT) = $1");
    else if (asker.user[strspn(asker.user, "0123456789")] != '\0')
        buffer_add_string(&query->sql, " AND user_id = $1");
    else
        buffer_printf(&query->sql,
                      " AND user_id = COALESCE((SELECT user_id FROM %s WHERE user_id = $1 LIMIT 1),"
                      " CAST($1 AS INTEGER))",
                      table);
}

/* Users are compared as bytes: by a column's own rules, "007" could be 7 and "Ada" be "ada". */
void
query_begin(struct query *query, const char *columns, const char *table)
{
    buffer_printf(&query->sql, "SELECT %s FROM %s WHERE " TEST_BEGIN "CAST(user_id AS TEXT) %s",
                  columns, table, db_dialect()->bytewise);
    query_add_text(query, " = ", span_of(asker.user));
    buffer_add_string(&query->sql, TEST_END);
    add_index_hint(query, table);
}

void
query_add_key(struct query *query, const char *sql, const char *column)
{
    buffer_printf(&query->sql, "%s" KEY("%s") " %s", sql, column, db_dialect()->bytewise);
}

void
query_match(struct query *query, const char *column, struct span key)
{
    query_add_key(query, " AND ", column);
    query_add_text(query, " = ", key);
}

void
query_order_by_time(struct query *query)
{
    query_add_key(query, " ORDER BY created_at NULLS LAST, ", "id");
}

struct db_rows
query_run(struct query *query)
{
    const char *sql = buffer_string(&query->sql);
    const char *text = buffer_string(&query->texts);

    if (query->sql.failed || query->texts.failed) {
        db_fail_for_memory();
        return (struct db_rows){.failed = true};
    }

    for (size_t i = 0; i < query->count; i++) {
        query->values[i].text.data = text;
        text += query->values[i].text.size;
    }
    return db_select(sql, (struct db_params){query->values, query->count});
}

void
query_free(struct query *query)
{
    buffer_free(&query->sql);
    buffer_free(&query->texts);
}

/* In JSON text, a NUL can only be written as an escape. */
static bool
holds_nul(struct span json)
{
    while (json.size > 0) {
        if (json.data[0] != '\\')
            json = span_after(json, 1);
        else if (jtext_take_escape(&json) == 0)
            return true;
    }
    return false;
}

bool
query_prepare(struct tool_call *call)
{
    struct jtext_cursor cursor = jtext_enter(call->arguments);
    struct span name;
    struct span value;

    while (jtext_next_member(&cursor, &name, &value)) {
        if (holds_nul(value))
            return tool_call_fail(call, "Argument %.*s must not contain a NUL character.",
                                  (int)name.size, name.data);
    }
    if (asker.user[0] == '\0')
        return tool_call_fail(call, "Records are read for a user, and this call has none.");
    return store_open() || query_fail(call);
}

bool
query_fail(struct tool_call *call)
{
    return tool_call_fail(call, "%s", db_error());
}

int64_t
query_whole_number(struct span number, double (*rounding)(double))
{
    return (int64_t)fmax(-LARGEST_ARGUMENT, fmin(rounding(jtext_number(number)), LARGEST_ARGUMENT));
}
