/*
 * One statement of psql_query, in a read-only transaction that is always rolled back.
 *
 * The server decides what is a query: the statement runs only as the body of a cursor, unless it
 * is EXPLAIN or SHOW. Connections are in pipeline mode, so a step is one round trip, and after an
 * error the server skips the rest of that step.
 */

#include "store/sql/sql.h"

#include "store/db/worker.h"
#include "json/quote.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/random.h>

#define READ_ONLY_SQLSTATE "25006"
#define MAX_ERROR_PART     4096

/* The server's own timeout only stands in for ours, should our request to cancel not arrive. */
#define BACKSTOP_MS 1000

/* libpq's buffers never shrink, so a connection that has carried this much at once is closed. */
#define LARGE_MESSAGE ((size_t)1024 * 1024)

/*
 * Being a query, this takes the snapshot after which the transaction cannot be made read-write.
 * A role's shorter timeout is kept. DISCARD ALL would leave an earlier call's random seed.
 */
static const char set_up[] =
    "SELECT pg_catalog.set_config('DateStyle', 'ISO', true),"
    " pg_catalog.set_config('IntervalStyle', 'iso_8601', true),"
    " pg_catalog.set_config('bytea_output', 'hex', true),"
    " pg_catalog.set_config('extra_float_digits', '3', true),"
    " pg_catalog.set_config('cursor_tuple_fraction', '1', true),"
    " pg_catalog.set_config('statement_timeout',"
    "  CASE WHEN own::interval BETWEEN '1ms' AND $1::text::interval THEN own ELSE $1 END, true),"
    " pg_catalog.setseed($2)"
    " FROM pg_catalog.current_setting('statement_timeout') own";

/*
 * FETCH prints its rows after it has made them all, so these are the settings that it printed with.
 * PostgreSQL lets a few writes into a read-only transaction, such as lo_create() before version
 * 16. They are rolled back like any other, but must not seem to have worked.
 */
static const char audit[] = "SELECT pg_catalog.txid_current_if_assigned() IS NULL,"
                            " pg_catalog.current_setting('transaction_read_only'),"
                            " pg_catalog.current_setting('client_encoding'),"
                            " pg_catalog.left(pg_catalog.current_setting('DateStyle'), 3),"
                            " pg_catalog.current_setting('IntervalStyle'),"
                            " pg_catalog.current_setting('bytea_output'),"
                            " pg_catalog.current_setting('extra_float_digits')";

static const struct {
    const char *value;
    const char *setting; /* NULL for a sign of writing */
} audited[] = {
    {"t", NULL},
    {"on", NULL},
    {"UTF8", "client_encoding"},
    {"ISO", "DateStyle"},
    {"iso_8601", "IntervalStyle"},
    {"hex", "bytea_output"},
    {"3", "extra_float_digits"},
};

struct query {
    struct tool_call *call;
    const char *id;
    const json_t *options;
    int64_t timeout_ms;
    const char *sql;

    struct postgres *db;
    PGresult *error;       /* the first */
    PGresult *description; /* of the statement's parameters and columns */
    int param_count;
    struct sql_params params;
    struct sql_rows rows;
    bool spoiled; /* the connection is not to be kept */
};

static bool
enqueue(struct query *query, const char *sql)
{
    return postgres_send(query->db, sql, 0, NULL);
}

static bool
end_step(struct query *query)
{
    return postgres_sent(query->db, PQpipelineSync(query->db->link));
}

/* Keeps the first error, and frees any other result. */
static void
consume(struct query *query, PGresult *result)
{
    if (result && PQresultStatus(result) == PGRES_FATAL_ERROR && !query->error)
        query->error = result;
    else
        PQclear(result);
}

/* Reads the rest of a step. Returns its last result, or NULL if anything failed. */
static PGresult *
settle(struct query *query)
{
    PGresult *last = NULL, *result;

    while (postgres_next(query->db, &result)) {
        if (!result)
            continue;
        if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
            PQclear(result);
            break;
        }
        consume(query, last);
        last = result;
    }

    if (!query->db->failure)
        return last;
    consume(query, last);
    return NULL;
}

/* Has the server parse the statement, which runs none of it. */
static bool
describe(struct query *query)
{
    struct postgres *db = query->db;
    int64_t backstop = query->timeout_ms + BACKSTOP_MS, noise = 0;
    char timeout[32], seed[32];

    if (getrandom(&noise, sizeof noise, 0) < 0)
        query->spoiled = true;
    snprintf(timeout, sizeof timeout, "%dms", backstop < INT32_MAX ? (int)backstop : INT32_MAX);
    snprintf(seed, sizeof seed, "%.17g", (double)noise / (double)INT64_MAX);

    if (enqueue(query, "BEGIN READ ONLY") &&
        postgres_send(db, set_up, 2, (const char *[]){timeout, seed}) &&
        postgres_sent(db, PQsendPrepare(db->link, "", query->sql, 0, NULL)) &&
        postgres_sent(db, PQsendDescribePrepared(db->link, "")) && end_step(query))
        query->description = settle(query);
    return query->description != NULL;
}

/* A kept connection may turn out to be dead only once it is used. */
static bool
begin(struct query *query)
{
    struct postgres *db = query->db;

    if (postgres_is_open(db)) {
        if (describe(query) || db->failure != POSTGRES_UNREACHABLE)
            return !db->failure;
        db->failure = 0;
        postgres_clear(&query->error);
    }
    return sql_pool_connect(db, query->options) && describe(query);
}

static bool
look_up_types(struct query *query, struct sql_type *types, int count, const char *oids)
{
    if (!postgres_send(query->db, sql_type_lookup, 1, &oids) || !end_step(query))
        return false;

    AUTO_RESULT PGresult *found = settle(query);
    for (int i = 0; found && i < count; i++)
        sql_type_learn(&types[i], found);
    return found != NULL;
}

/* Those of the parameters, then those of the columns. */
static bool
find_types(struct query *query, struct sql_type *types, int count)
{
    AUTO_BUFFER struct buffer unknown = {0};
    int params = query->param_count;

    for (int i = 0; i < count; i++) {
        struct sql_type *type = &types[i];

        type->oid = i < params ? PQparamtype(query->description, i)
                               : PQftype(query->description, i - params);
        if (!sql_type_recognize(type))
            buffer_printf(&unknown, "%c%u", unknown.size > 0 ? ',' : '{', type->oid);
    }
    if (unknown.size == 0)
        return !unknown.failed;

    buffer_add_byte(&unknown, '}');
    return look_up_types(query, types, count, buffer_string(&unknown));
}

static bool
refuse_as_write(struct query *query)
{
    buffer_add_string(&query->call->details, "\"sqlstate\":\"" READ_ONLY_SQLSTATE "\",");
    return tool_call_fail(query->call, "psql_query is read-only: it runs one SELECT, WITH, VALUES, "
                                       "TABLE, EXPLAIN or SHOW that changes nothing.");
}

static bool
pass_audit(struct query *query)
{
    AUTO_RESULT PGresult *found = settle(query);

    for (int i = 0; found && i < (int)COUNT_OF(audited); i++) {
        const char *value = PQgetvalue(found, 0, i);

        if (value && strcmp(value, audited[i].value) == 0)
            continue;
        if (!audited[i].setting)
            return refuse_as_write(query);
        return tool_call_fail(query->call, "The statement may not change the setting %s.",
                              audited[i].setting);
    }
    return found != NULL;
}

/* Reads the rows of the next statement, and the audit that follows it. */
static bool
receive_rows(struct query *query)
{
    PGresult *result;

    PQsetSingleRowMode(query->db->link);
    while (query->rows.cut != SQL_CUT_AT_SIZE && postgres_next(query->db, &result) && result) {
        query->spoiled |= PQresultMemorySize(result) > LARGE_MESSAGE;
        sql_rows_add(&query->rows, result);
        consume(query, result);
    }

    if (query->db->failure == POSTGRES_TOO_LARGE && !query->rows.cut)
        query->rows.cut = SQL_CUT_AT_SIZE;
    if (query->rows.cut != SQL_CUT_AT_SIZE)
        return pass_audit(query);

    /* There may be gigabytes to come. */
    postgres_abandon(query->db);
    return true;
}

static bool
enqueue_fetch(struct query *query, size_t count)
{
    char fetch[64];

    snprintf(fetch, sizeof fetch, "FETCH %zu FROM miniapp", count);
    return enqueue(query, fetch) && enqueue(query, audit) && end_step(query);
}

static bool
enqueue_cursor(struct query *query)
{
    AUTO_BUFFER struct buffer sql = {0};
    struct postgres *db = query->db;

    buffer_printf(&sql, "DECLARE miniapp NO SCROLL CURSOR FOR %s", query->sql);
    return postgres_sent(db, PQsendPrepare(db->link, "", buffer_string(&sql), 0, NULL)) &&
           postgres_sent(db, PQsendQueryPrepared(db->link, "", query->param_count,
                                                 query->params.values, NULL, NULL, 0));
}

static bool
run_cursor(struct query *query)
{
    size_t asked = sql_rows_wanted(&query->rows);

    if (!enqueue_cursor(query) || !enqueue_fetch(query, asked))
        return false;

    /* The statement was sound by itself, so what the parser refuses now is that it is no query. */
    consume(query, postgres_last(query->db));
    if (query->error &&
        (strncmp(query->db->sqlstate, "42", 2) == 0 || strncmp(query->db->sqlstate, "0A", 2) == 0))
        refuse_as_write(query);
    consume(query, postgres_last(query->db));

    while (receive_rows(query)) {
        if (query->rows.cut || query->rows.count < asked)
            return true;

        size_t more = sql_rows_wanted(&query->rows);
        asked += more;
        if (!enqueue_fetch(query, more))
            break;
    }
    return false;
}

static bool
run_directly(struct query *query, const char *sql)
{
    return postgres_send(query->db, sql, query->param_count, query->params.values) &&
           enqueue(query, audit) && end_step(query) && receive_rows(query);
}

static const char *
skip_comments(const char *sql)
{
    for (int depth = 0; *sql;) {
        if (strncmp(sql, "/*", 2) == 0 || (depth > 0 && strncmp(sql, "*/", 2) == 0)) {
            depth += *sql == '/' ? 1 : -1;
            sql += 2;
        } else if (depth > 0 || isspace((unsigned char)*sql)) {
            sql++;
        } else if (strncmp(sql, "--", 2) == 0) {
            sql += strcspn(sql, "\r\n");
        } else {
            break;
        }
    }
    return sql;
}

/* The text is sent from that word on, so the server cannot read its start differently. */
static bool
run(struct query *query)
{
    const char *start = skip_comments(query->sql);

    if (strncasecmp(start, "explain", strlen("explain")) == 0 ||
        strncasecmp(start, "show", strlen("show")) == 0)
        return run_directly(query, start);
    return run_cursor(query);
}

static bool
answer(struct query *query)
{
    int params = query->param_count = PQnparams(query->description);
    int count = params + PQnfields(query->description);
    struct sql_type *types = calloc((size_t)count + 1, sizeof *types);

    bool ok = types && find_types(query, types, count) &&
              sql_params_bind(&query->params, query->call, types, params) &&
              sql_rows_begin(&query->rows, query->description, types + params) && run(query) &&
              sql_rows_end(&query->rows, query->call);
    free(types);
    return ok;
}

static void
add_error_part(struct query *query, const char *label, int field)
{
    const char *text = PQresultErrorField(query->error, field);

    if (text)
        buffer_printf(&query->call->message, "%s%.*s", label, MAX_ERROR_PART, text);
}

static void
report_error(struct query *query)
{
    add_error_part(query, "", PG_DIAG_MESSAGE_PRIMARY);
    if (!query->description) /* later, it would count our own words too */
        add_error_part(query, " at character ", PG_DIAG_STATEMENT_POSITION);
    add_error_part(query, "\nDETAIL: ", PG_DIAG_MESSAGE_DETAIL);
    add_error_part(query, "\nHINT: ", PG_DIAG_MESSAGE_HINT);

    buffer_add_string(&query->call->details, "\"sqlstate\":");
    jtext_add_quoted(&query->call->details, span_of(query->db->sqlstate));
    buffer_add_byte(&query->call->details, ',');
}

/* Why a connection failed is for the operator: it names hosts and roles. */
static void
report_failure(struct query *query)
{
    struct tool_call *call = query->call;

    switch (query->db->failure) {
    case POSTGRES_REFUSED:
        report_error(query);
        break;
    case POSTGRES_UNREACHABLE:
        worker_log(LEVEL_ERROR, "database \"%s\" is unreachable: %s", query->id, query->db->why);
        tool_call_fail(call, "The database \"%s\" is unreachable.", query->id);
        break;
    case POSTGRES_TIMED_OUT:
    case POSTGRES_DISMISSED:
        tool_call_fail(call, "The query timed out: the database \"%s\" has a timeout of %lld ms.",
                       query->id, (long long)query->timeout_ms);
        break;
    case POSTGRES_TOO_LARGE:
        tool_call_fail_too_large(call);
        break;
    default:
        tool_call_fail(call, "The tool ran out of memory.");
    }
}

/* The answer stands whatever happens here: a connection that is not clean is closed. */
static void
clean_up(struct query *query)
{
    struct postgres *db = query->db;

    db->failure = 0;
    if (db->link && enqueue(query, "ROLLBACK") && end_step(query) &&
        enqueue(query, "DISCARD ALL") && end_step(query)) {
        PQclear(settle(query));
        PQclear(settle(query));
    }
    if (db->failure || query->spoiled || PQtransactionStatus(db->link) != PQTRANS_IDLE)
        postgres_close(db);

    PQclear(query->error);
    PQclear(query->description);
    sql_params_free(&query->params);
    sql_rows_free(&query->rows);
}

bool
sql_query(struct tool_call *call, const json_t *database, const char *sql)
{
    struct query query = {
        .call = call,
        .id = json_string_value(json_object_get(database, "id")),
        .options = json_object_get(database, "options"),
        .timeout_ms = json_integer_value(json_object_get(database, "timeoutMs")),
        .sql = sql,
        .rows.out = call->answer,
        .rows.max_count = (size_t)json_integer_value(json_object_get(database, "maxRows")),

        /* A session never forgets the name of a custom setting: it reads as '', not as NULL. */
        .spoiled = strcasestr(sql, "set_config") || call->arguments.size > LARGE_MESSAGE,
    };

    /* Before version 16 this could lift read-only for a moment, and no rollback undoes these. */
    if (strcasestr(sql, "set_config") && (strcasestr(sql, "setval") || strcasestr(sql, "nextval")))
        return tool_call_fail(call, "A read-only statement cannot change a sequence.");

    query.db = sql_pool_find(query.options);
    postgres_allow(query.db, query.timeout_ms);

    bool ok = begin(&query) && answer(&query);
    if (!ok && call->message.size == 0)
        report_failure(&query);
    clean_up(&query);
    return ok;
}
