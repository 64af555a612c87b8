#include "store/db/db.h"

#include "base/buffer.h"
#include "store/db/engine.h"
#include "store/db/worker.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const struct db_engine *engine = &db_sqlite;
static struct buffer connected_to;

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
    db_forget_fault();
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
    return db_execute(engine->begin[0], DB_NO_PARAMS) >= 0 &&
           (!engine->begin[1] || db_execute(engine->begin[1], DB_NO_PARAMS) >= 0);
}

bool
db_commit(void)
{
    /* PostgreSQL answers COMMIT with a silent rollback after a failed statement. */
    return db_fault() == DB_NO_FAULT && db_execute("COMMIT", DB_NO_PARAMS) >= 0;
}

void
db_rollback(void)
{
    engine->rollback();
    if (db_fault() == DB_DUPLICATE)
        db_forget_fault();
}
