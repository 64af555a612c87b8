#include "store/db/schema.h"

#include "base/buffer.h"
#include "store/db/db.h"

#include <inttypes.h>

/* An index on a host application's table can take a while. */
#define MIGRATION_TIMEOUT_MS (10 * 60 * 1000)

enum relation {
    ABSENT = -1,
    THEIRS,
    OURS
};

static bool
look_up(const char *name, int64_t *relation)
{
    *relation = ABSENT;
    return db_select_integer(db_dialect()->is_ours, DB_PARAMS(db_text(span_of(name))), relation);
}

static bool
execute(struct buffer *sql)
{
    if (sql->failed)
        return db_fail_for_memory();
    return db_execute(buffer_string(sql), DB_NO_PARAMS) >= 0;
}

/* IF NOT EXISTS would need the right to create, even where the host application has done so. */
bool
store_add_table(const char *name, const char *columns)
{
    AUTO_BUFFER struct buffer sql = {0};
    int64_t relation;

    buffer_printf(&sql, "CREATE TABLE %s (%s)", name, columns);
    return look_up(name, &relation) && (relation != ABSENT || execute(&sql));
}

/* On the user, then `columns`, which end with NULL, spelt as the queries spell them. */
static bool
add_index(const char *table, const char *name, const char *const *columns)
{
    AUTO_BUFFER struct buffer sql = {0};
    const struct db_dialect *dialect = db_dialect();
    int64_t relation;

    buffer_printf(&sql, "CREATE INDEX IF NOT EXISTS %s_%s ON %s (%s", table, name, table,
                  dialect->is_sqlite ? "user_id" : "CAST(user_id AS TEXT)");
    for (; *columns; columns++) {
        if (strcmp(*columns, "created_at") == 0)
            buffer_add_string(&sql, ", created_at");
        else
            buffer_printf(&sql, ", " KEY("%s") " %s", *columns, dialect->bytewise);
    }
    buffer_add_byte(&sql, ')');
    return look_up(table, &relation) && (relation != OURS || execute(&sql));
}

#define ON(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool
add_log(const char *table, const char *columns)
{
    return store_add_table(table, columns) && add_index(table, "by_time", ON("created_at", "id")) &&
           add_index(table, "by_type", ON("type", "created_at", "id"));
}

/* No constraints: these rows are the host application's, and it may write what it likes. */
static bool
add_records(void)
{
    return store_add_table("miniapp_documents", "user_id TEXT, id TEXT, parent_id TEXT, slug TEXT,"
                                                " title TEXT, description TEXT, body TEXT") &&
           add_index("miniapp_documents", "by_id", ON("id")) &&
           add_index("miniapp_documents", "by_parent", ON("parent_id", "slug")) &&
           store_add_table(
               "miniapp_todos",
               "user_id TEXT, id TEXT, parent_id TEXT, title TEXT, status TEXT, rank TEXT") &&
           add_index("miniapp_todos", "by_id", ON("id")) &&
           add_index("miniapp_todos", "by_parent", ON("parent_id")) &&
           add_log("miniapp_observations",
                   "user_id TEXT, id TEXT, type TEXT, source TEXT, message TEXT, details TEXT,"
                   " data TEXT, scope_ids TEXT, created_at BIGINT") &&
           add_log("miniapp_signals",
                   "user_id TEXT, id TEXT, type TEXT, data TEXT, created_at BIGINT");
}

static bool
add_sandboxes(void)
{
    return store_add_table(
               "miniapp_sandboxes",
               "id TEXT NOT NULL PRIMARY KEY, workspace TEXT NOT NULL, name TEXT NOT NULL,"
               " language TEXT NOT NULL, set_key TEXT, created_at BIGINT NOT NULL,"
               " updated_at BIGINT NOT NULL") &&
           db_execute("CREATE UNIQUE INDEX IF NOT EXISTS miniapp_sandboxes_by_name"
                      " ON miniapp_sandboxes (workspace, name)",
                      DB_NO_PARAMS) >= 0 &&
           db_execute("CREATE INDEX IF NOT EXISTS miniapp_sandboxes_by_set"
                      " ON miniapp_sandboxes (set_key)",
                      DB_NO_PARAMS) >= 0 &&
           store_add_table(
               "miniapp_sandbox_sets",
               "set_key TEXT NOT NULL PRIMARY KEY, language TEXT NOT NULL,"
               " registry TEXT NOT NULL, dependencies TEXT NOT NULL, status TEXT NOT NULL,"
               " error_code TEXT, error_message TEXT, error_detail TEXT, built_at BIGINT") &&
           store_add_table("miniapp_sandbox_budgets",
                           "workspace TEXT NOT NULL PRIMARY KEY, full_at BIGINT NOT NULL");
}

/* A store's version is how many of these it has had. Append; never change a released one. */
static bool (*const migrations[])(void) = {
    add_records,
    add_sandboxes,
};

#define CURRENT_VERSION ((int64_t)COUNT_OF(migrations))

static bool
read_version(int64_t *version)
{
    AUTO_BUFFER struct buffer refusal = {0};
    int64_t relation;

    *version = 0;
    if (!look_up("miniapp_schema", &relation) ||
        (relation != ABSENT &&
         !db_select_integer("SELECT max(version) FROM miniapp_schema", DB_NO_PARAMS, version)))
        return false;
    if (*version >= 0 && *version <= CURRENT_VERSION)
        return true;

    buffer_printf(&refusal,
                  "The store has schema version %" PRId64 ", which is %s; this release knows"
                  " versions up to %" PRId64 ".",
                  *version, *version < 0 ? "invalid" : "newer", CURRENT_VERSION);
    return db_fail(DB_FAILED, buffer_string(&refusal), NULL);
}

static bool
migrate(void)
{
    int64_t version;

    /* Again, since another process may have held the lock to do the same. */
    if (!read_version(&version))
        return false;
    if (version == CURRENT_VERSION)
        return true;

    db_allow(MIGRATION_TIMEOUT_MS);
    for (; version < CURRENT_VERSION; version++) {
        if (!migrations[version]())
            return false;
    }
    return store_add_table("miniapp_schema", "version INTEGER NOT NULL") &&
           db_execute("DELETE FROM miniapp_schema", DB_NO_PARAMS) >= 0 &&
           db_execute("INSERT INTO miniapp_schema (version) VALUES ($1)",
                      DB_PARAMS(db_integer(CURRENT_VERSION))) == 1;
}

bool
store_open(void)
{
    int64_t version;

    /* For every question, since a newer release on another machine may migrate at any time. */
    if (!db_connect() || !read_version(&version))
        return false;
    if (version == CURRENT_VERSION)
        return true;

    bool migrated = db_begin() && migrate() && db_commit();
    db_allow(DB_TIMEOUT_MS);
    if (!migrated)
        db_rollback();
    return migrated;
}
