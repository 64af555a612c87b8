/* The store's interface, on a scratch SQLite file or on the empty store that the argument names. */

#include "store/db/db.h"
#include "protocol/jail.h"
#include "store/db/worker.h"
#include "tap.h"

#include <unistd.h>

struct asker asker;
static unsigned log_lines;

void
worker_log(enum log_level level, const char *format, ...)
{
    (void)level;
    (void)format;
    log_lines++;
}

bool
worker_is_stopped(void)
{
    return false;
}

static int64_t
insert(const char *name, int64_t number)
{
    return db_execute("INSERT INTO things (number, name) VALUES ($2, $1)",
                      DB_PARAMS(db_text(span_of(name)), db_integer(number)));
}

static bool
count_is(int64_t expected)
{
    int64_t count = -1;

    return db_select_integer("SELECT count(*) FROM things", DB_NO_PARAMS, &count) &&
           count == expected;
}

static bool
values_come_back(void)
{
    REQUIRE(db_execute("CREATE TABLE things (name TEXT UNIQUE, number BIGINT, note TEXT)",
                       DB_NO_PARAMS) == 0);
    REQUIRE(insert("", INT64_MIN) == 1 && insert("b", 2) == 1);

    AUTO_ROWS struct db_rows rows = db_select("SELECT * FROM things ORDER BY number", DB_NO_PARAMS);
    REQUIRE(db_next(&rows) && rows.cells[0].data && rows.cells[0].size == 0);
    REQUIRE(span_is(rows.cells[1], "-9223372036854775808") && !rows.cells[2].data);
    return true;
}

static bool
changes_are_counted(void)
{
    struct db_value null = {DB_NULL};

    REQUIRE(db_execute("UPDATE things SET note = $1", DB_PARAMS(null)) == 2);
    REQUIRE(db_execute("SELECT * FROM things", DB_NO_PARAMS) == 0);
    REQUIRE(db_execute("DELETE FROM things WHERE note IS NOT NULL", DB_NO_PARAMS) == 0);
    return true;
}

static bool
duplicate_is_told_apart(void)
{
    REQUIRE(db_begin() && insert("c", 3) == 1);
    REQUIRE(insert("b", 4) == -1 && db_fault() == DB_DUPLICATE && !db_commit());
    db_rollback();
    REQUIRE(count_is(2) && log_lines == 0);
    REQUIRE(db_begin() && insert("c", 3) == 1 && db_commit() && count_is(3));
    return true;
}

static bool
forgotten_transaction_ends(void)
{
    REQUIRE(db_begin() && insert("d", 5) == 1);
    REQUIRE(db_connect() && count_is(3));
    return true;
}

static bool
deadline_holds(void)
{
    db_allow(50);
    REQUIRE(db_execute("WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n FROM up)"
                       " SELECT count(*) FROM up",
                       DB_NO_PARAMS) == -1);
    REQUIRE(db_fault() == DB_TOO_SLOW && log_lines == 1);
    REQUIRE(db_connect() && count_is(3));
    return true;
}

int
main(int argc, char **argv)
{
    char scratch[] = "sqlite:/tmp/miniapp-db-XXXXXX";
    char *file = strchr(scratch, '/');
    int helper[2];

    /* A helper that never hangs up. */
    if (pipe(helper) < 0 || dup2(helper[0], INHERITED_FD) < 0 || close(mkstemp(file)) < 0)
        return 1;

    asker.store = argc > 1 ? argv[1] : scratch;
    if (ok(db_connect(), "it connects")) {
        ok(values_come_back(), "values come back, and rows can be left unread");
        ok(changes_are_counted(), "changed rows are counted");
        ok(duplicate_is_told_apart(), "a duplicate is told apart, and rolled back");
        ok(forgotten_transaction_ends(), "no transaction lasts into the next question");
        ok(deadline_holds(), "a statement stops at the deadline");
    }
    db_disconnect();
    unlink(file);
    return done_testing();
}
