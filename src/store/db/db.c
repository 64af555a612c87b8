#include "base/buffer.h"
#include "store/db/engine.h"
#include "store/db/worker.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MAX_SENTENCE 512

static const struct db_engine *engine = &db_sqlite;
static struct buffer connected_to;
static int64_t deadline;
static enum db_fault first_fault;
static char first_error[MAX_SENTENCE];

static int64_t
now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

void
db_allow(int64_t milliseconds)
{
    deadline = now() + milliseconds;
}

int64_t
db_milliseconds_left(void)
{
    int64_t left = deadline - now();

    return left > 0 ? left : 0;
}

bool
db_fail(enum db_fault fault, const char *sentence, const char *detail)
{
    if (first_fault != DB_NO_FAULT)
        return false;

    first_fault = fault;
    snprintf(first_error, sizeof first_error, "%s", sentence);
    if (fault != DB_DUPLICATE && !worker_is_stopped())
        worker_log(LEVEL_ERROR, "miniapp_store: %s", detail ? detail : sentence);
    return false;
}

bool
db_fail_for_memory(void)
{
    return db_fail(DB_FAILED, "A store process ran out of memory.", NULL);
}

bool
db_fail_openly(const char *message)
{
    char sentence[MAX_SENTENCE];

    snprintf(sentence, sizeof sentence, "The store failed: %s.", message);
    return db_fail(DB_FAILED, sentence, message);
}

enum db_fault
db_fault(void)
{
    return first_fault;
}

const char *
db_error(void)
{
    return first_fault == DB_NO_FAULT ? DB_SAY_FAILED : first_error;
}

const struct db_dialect *
db_dialect(void)
{
    return &engine->dialect;
}

void
db_disconnect(void)
{
    engine->disconnect();
    buffer_free(&connected_to);
}

bool
db_connect(void)
{
    first_fault = DB_NO_FAULT;
    db_allow(DB_TIMEOUT_MS);

    if (asker.store[0] == '\0')
        return db_fail(DB_UNREACHABLE, "This server has no store.", NULL);
    if (span_is(buffer_span(&connected_to), asker.store) && engine->is_usable())
        return true;

    db_disconnect();
    engine = strncmp(asker.store, "sqlite:", strlen("sqlite:")) == 0 ? &db_sqlite : &db_postgres;
    if (!engine->connect(asker.store))
        return false;

    buffer_add_string(&connected_to, asker.store);
    return true;
}

/* PostgreSQL would take the text to end there. */
static bool
has_nul(struct db_params params)
{
    for (size_t i = 0; i < params.count; i++) {
        const struct db_value *value = &params.values[i];

        if (value->type == DB_TEXT && memchr(value->text.data, '\0', value->text.size))
            return true;
    }
    return false;
}

static bool
may_start(struct db_params params)
{
    if (has_nul(params))
        return db_fail(DB_FAILED, "The store cannot hold a NUL character.", NULL);
    if (db_milliseconds_left() == 0 || worker_is_stopped())
        return db_fail(DB_TOO_SLOW, DB_SAY_TOO_SLOW, NULL);
    return true;
}

struct db_rows
db_select(const char *sql, struct db_params params)
{
    bool started = may_start(params) && engine->start(sql, params);

    return (struct db_rows){.open = started, .failed = !started};
}

bool
db_next(struct db_rows *rows)
{
    if (!rows->open)
        return false;

    enum db_step step = engine->step(rows->cells);
    if (step != DB_STEP_ROW)
        db_finish(rows);
    rows->failed = step == DB_STEP_FAILED;
    return step == DB_STEP_ROW;
}

void
db_finish(struct db_rows *rows)
{
    if (rows->open)
        engine->finish();
    rows->open = false;
}

bool
db_cell_integer(struct span cell, int64_t *integer)
{
    char text[64];
    char *end;

    if (cell.size == 0 || cell.size >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s", (int)cell.size, cell.data);

    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno != 0 || *end != '\0') {
        double real = floor(strtod(text, &end));

        if (*end != '\0' || !(fabs(real) < 0x1p63))
            return false;
        number = (int64_t)real;
    }
    *integer = number;
    return true;
}

bool
db_select_integer(const char *sql, struct db_params params, int64_t *integer)
{
    AUTO_ROWS struct db_rows rows = db_select(sql, params);

    if (db_next(&rows) && rows.cells[0].data && !db_cell_integer(rows.cells[0], integer))
        return db_fail(DB_FAILED, "The store holds text in place of a number.", NULL);
    return !rows.failed;
}

int64_t
db_execute(const char *sql, struct db_params params)
{
    struct db_rows rows = db_select(sql, params);
    enum db_step step;

    if (rows.failed)
        return -1;
    while ((step = engine->step(rows.cells)) == DB_STEP_ROW)
        continue;

    int64_t changed = engine->finish();
    return step == DB_STEP_DONE ? changed : -1;
}

bool
db_begin(void)
{
    return engine->begin();
}

bool
db_commit(void)
{
    /* PostgreSQL answers COMMIT with a silent rollback after a failed statement. */
    return first_fault == DB_NO_FAULT && db_execute("COMMIT", DB_NO_PARAMS) >= 0;
}

void
db_rollback(void)
{
    engine->rollback();
    if (first_fault == DB_DUPLICATE)
        first_fault = DB_NO_FAULT;
}
