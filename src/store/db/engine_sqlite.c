/*
 * The journal mode is left as the file has it. A new file gets a rollback journal: with a
 * write-ahead log even readers make files beside it, which would lock out a writer of another uid.
 */

#include "base/buffer.h"
#include "confine/roots.h"
#include "store/db/engine.h"
#include "store/db/sqlite_file.h"
#include "store/db/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUSY_PAUSE_MS       2
#define STEPS_BETWEEN_LOOKS 20000

static sqlite3 *database;
static sqlite3_stmt *statement;
static struct buffer path;
static struct stat opened;
static int changes_before;

static bool
fail(void)
{
    AUTO_BUFFER struct buffer line = {0};

    buffer_printf(&line, "%s: %s", buffer_string(&path), sqlite3_errmsg(database));
    const char *detail = buffer_string(&line);

    switch (sqlite3_extended_errcode(database)) {
    case SQLITE_CONSTRAINT_UNIQUE:
    case SQLITE_CONSTRAINT_PRIMARYKEY:
        return db_fail(DB_DUPLICATE, DB_SAY_DUPLICATE, detail);
    case SQLITE_INTERRUPT:
        return db_fail(DB_TOO_SLOW, DB_SAY_TOO_SLOW, detail);
    case SQLITE_BUSY:
        return db_fail(DB_TOO_SLOW, "The store stayed locked by a writer for too long.", detail);
    case SQLITE_CANTOPEN:
    case SQLITE_NOTADB:
        return db_fail(DB_UNREACHABLE, DB_SAY_UNREACHABLE, detail);
    default:
        return db_fail(DB_FAILED, DB_SAY_FAILED, detail);
    }
}

static int
must_stop(void *unused)
{
    (void)unused;
    return db_milliseconds_left() == 0 || worker_is_stopped();
}

static int
wait_for_lock(void *unused, int attempts)
{
    (void)attempts;
    sqlite3_sleep(BUSY_PAUSE_MS);
    return !must_stop(unused);
}

static void
disconnect(void)
{
    sqlite3_close(database);
    database = NULL;
    buffer_free(&path);
}

/* SQLite would let everybody read a file that it makes. */
static bool
find_or_create(const char *file)
{
    int created = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);

    if (created >= 0)
        close(created);
    return (created >= 0 || errno == EEXIST) && stat(file, &opened) == 0;
}

static bool
fail_to_find(void)
{
    AUTO_BUFFER struct buffer detail = {0};
    const char *why = roots_strerror(errno);

    buffer_printf(&detail, "%s: %s", buffer_string(&path), why);
    return db_fail(DB_UNREACHABLE, DB_SAY_UNREACHABLE, buffer_string(&detail));
}

static bool
connect_to(const char *store)
{
    const char *vfs;

    buffer_add_string(&path, strchr(store, ':') + 1);

    const char *file = sqlite_file_pin(buffer_string(&path), &vfs);
    if (!file || !find_or_create(file))
        return fail_to_find();
    if (sqlite3_open_v2(file, &database, SQLITE_OPEN_READWRITE, vfs) != SQLITE_OK)
        return fail();

    sqlite3_busy_handler(database, wait_for_lock, NULL);
    sqlite3_progress_handler(database, STEPS_BETWEEN_LOOKS, must_stop, NULL);
    return true;
}

/* The time also tells of new permissions, and of a copy over the file, which SQLite can miss. */
static bool
is_usable(void)
{
    struct stat named;

    return sqlite3_get_autocommit(database) && stat(buffer_string(&path), &named) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino &&
           named.st_ctim.tv_sec == opened.st_ctim.tv_sec &&
           named.st_ctim.tv_nsec == opened.st_ctim.tv_nsec;
}

static int
bind_value(int place, const struct db_value *value)
{
    switch (value->type) {
    case DB_TEXT:
        return sqlite3_bind_text64(statement, place, value->text.data, value->text.size,
                                   SQLITE_TRANSIENT, SQLITE_UTF8);
    case DB_INTEGER:
        return sqlite3_bind_int64(statement, place, value->integer);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

/* To SQLite, $2 is a name, whose place is that of its first appearance. */
static bool
bind_all(struct db_params params)
{
    for (int place = 1; place <= sqlite3_bind_parameter_count(statement); place++) {
        const char *name = sqlite3_bind_parameter_name(statement, place);
        size_t number = name ? strtoul(name + 1, NULL, 10) : 0;

        if (number == 0 || number > params.count)
            return db_fail_openly("a placeholder has no value");
        if (bind_value(place, &params.values[number - 1]) != SQLITE_OK)
            return fail();
    }
    return true;
}

static int64_t
finish(void)
{
    sqlite3_finalize(statement);
    statement = NULL;
    return sqlite3_total_changes(database) == changes_before ? 0 : sqlite3_changes(database);
}

static bool
start(const char *sql, struct db_params params)
{
    int code = sqlite3_prepare_v2(database, sql, -1, &statement, NULL);

    if (code != SQLITE_OK)
        return code == SQLITE_ERROR ? db_fail_openly(sqlite3_errmsg(database)) : fail();

    changes_before = sqlite3_total_changes(database);
    if (bind_all(params))
        return true;
    finish();
    return false;
}

static enum db_step
step(struct span cells[DB_MAX_COLUMNS])
{
    int code = sqlite3_step(statement);

    if (code == SQLITE_DONE)
        return DB_STEP_DONE;
    if (code != SQLITE_ROW) {
        fail();
        return DB_STEP_FAILED;
    }

    for (int i = 0; i < sqlite3_column_count(statement) && i < DB_MAX_COLUMNS; i++) {
        cells[i].data = (const char *)sqlite3_column_text(statement, i);
        cells[i].size = (size_t)sqlite3_column_bytes(statement, i);
    }
    return DB_STEP_ROW;
}

static void
rollback(void)
{
    if (!sqlite3_get_autocommit(database))
        sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
}

const struct db_engine db_sqlite = {
    .dialect =
        {
            .is_sqlite = true,
            .bytewise = "COLLATE BINARY",
            .position = "instr",
            .is_ours = "SELECT type = 'table' AND rootpage > 0 FROM sqlite_master"
                       " WHERE lower(name) = $1 AND type IN ('table', 'view')",
        },
    .connect = connect_to,
    .is_usable = is_usable,
    .disconnect = disconnect,
    .start = start,
    .step = step,
    .finish = finish,
    .begin = {"BEGIN IMMEDIATE"},
    .rollback = rollback,
};
