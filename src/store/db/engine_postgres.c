#include "store/db/engine.h"
#include "store/db/postgres.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define INT8_OID 20

/* "miniapp" in ASCII. */
#define WRITER_LOCK "30796695396774000"

static struct postgres server;
static PGresult *current;
static bool is_running;
static int64_t changed;

/* Only class 42, of names and rights, is shown: other messages can quote anybody's rows. */
static bool
fail_by_sqlstate(void)
{
    if (strcmp(server.sqlstate, "23505") == 0)
        return db_fail(DB_DUPLICATE, DB_SAY_DUPLICATE, server.why);
    if (strcmp(server.sqlstate, "57014") == 0)
        return db_fail(DB_TOO_SLOW, DB_SAY_TOO_SLOW, server.why);
    if (strncmp(server.sqlstate, "42", 2) == 0)
        return db_fail_openly(server.why);
    return db_fail(DB_FAILED, DB_SAY_FAILED, server.why);
}

static bool
fail(void)
{
    switch (server.failure) {
    case POSTGRES_REFUSED:
        return fail_by_sqlstate();
    case POSTGRES_TIMED_OUT:
    case POSTGRES_DISMISSED:
        return db_fail(DB_TOO_SLOW, DB_SAY_TOO_SLOW, server.why);
    case POSTGRES_TOO_LARGE:
        return db_fail(DB_FAILED, "The store has a row that is too large to read.", server.why);
    default:
        return db_fail(DB_UNREACHABLE, DB_SAY_UNREACHABLE, server.why);
    }
}

static bool
connect_to(const char *uri)
{
    postgres_allow(&server, db_milliseconds_left());
    return postgres_connect_uri(&server, uri) || fail();
}

static bool
is_usable(void)
{
    return postgres_is_open(&server) && PQtransactionStatus(server.link) == PQTRANS_IDLE;
}

static void
disconnect(void)
{
    postgres_close(&server);
}

static void
add_value(struct buffer *texts, const struct db_value *value)
{
    if (value->type == DB_INTEGER)
        buffer_printf(texts, "%" PRId64, value->integer);
    else if (value->type == DB_TEXT)
        buffer_add(texts, value->text);
    buffer_add_byte(texts, '\0');
}

/* An integer is declared as such, or beside a column of 32 bits it would have to fit in those. */
static bool
send_statement(const char *sql, struct db_params params, Oid *types, const char **values)
{
    AUTO_BUFFER struct buffer texts = {0};

    for (size_t i = 0; i < params.count; i++)
        add_value(&texts, &params.values[i]);

    const char *text = buffer_string(&texts);
    if (!types || !values || texts.failed)
        return db_fail_for_memory();

    for (size_t i = 0; i < params.count; i++, text += strlen(text) + 1) {
        types[i] = params.values[i].type == DB_INTEGER ? INT8_OID : 0;
        values[i] = params.values[i].type == DB_NULL ? NULL : text;
    }

    int sent = PQsendQueryParams(server.link, sql, (int)params.count, types, values, NULL, NULL, 0);
    return postgres_sent(&server, sent && PQsetSingleRowMode(server.link)) || fail();
}

static bool
start(const char *sql, struct db_params params)
{
    Oid *types = calloc(params.count + 1, sizeof *types);
    const char **values = calloc(params.count + 1, sizeof *values);

    postgres_allow(&server, db_milliseconds_left());
    changed = 0;
    is_running = send_statement(sql, params, types, values);
    free(types);
    free(values);
    return is_running;
}

static void
read_cells(struct span cells[DB_MAX_COLUMNS])
{
    for (int i = 0; i < PQnfields(current) && i < DB_MAX_COLUMNS; i++) {
        cells[i].data = PQgetisnull(current, 0, i) ? NULL : PQgetvalue(current, 0, i);
        cells[i].size = (size_t)PQgetlength(current, 0, i);
    }
}

/* Reads past the statement's last result, since a commit that follows it can still fail. */
static enum db_step
step(struct span cells[DB_MAX_COLUMNS])
{
    for (postgres_clear(&current); postgres_next(&server, &current) && current;
         postgres_clear(&current)) {
        if (PQresultStatus(current) == PGRES_SINGLE_TUPLE) {
            read_cells(cells);
            return DB_STEP_ROW;
        }
        if (strncmp(PQcmdStatus(current), "SELECT", strlen("SELECT")) != 0)
            changed = strtoll(PQcmdTuples(current), NULL, 10);
    }

    is_running = false;
    if (!server.failure)
        return DB_STEP_DONE;
    fail();
    return DB_STEP_FAILED;
}

static int64_t
finish(void)
{
    struct span unwanted[DB_MAX_COLUMNS];

    while (is_running)
        step(unwanted);
    return changed;
}

static void
rollback(void)
{
    if (!server.link || PQtransactionStatus(server.link) == PQTRANS_IDLE)
        return;

    postgres_allow(&server, db_milliseconds_left());
    PQclear(postgres_execute(&server, "ROLLBACK", 0, NULL));
}

const struct db_engine db_postgres = {
    .dialect =
        {
            .bytewise = "COLLATE \"C\"",
            .position = "strpos",
            .is_ours = "SELECT (relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE'))::int"
                       " FROM pg_class WHERE oid = to_regclass($1)",
        },
    .connect = connect_to,
    .is_usable = is_usable,
    .disconnect = disconnect,
    .start = start,
    .step = step,
    .finish = finish,

    /* The timeout frees the lock if its holder's machine vanishes. */
    .begin = {"BEGIN ISOLATION LEVEL READ COMMITTED",
              "SELECT set_config('idle_in_transaction_session_timeout', '60s', true),"
              " pg_advisory_xact_lock(" WRITER_LOCK ")"},
    .rollback = rollback,
};
