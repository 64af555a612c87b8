/* The connections that this process keeps between calls. */

#include "store/sql/sql.h"

#include "store/db/worker.h"

/* Few, since each of the helper's store processes has as many, and a server allows about 100. */
#define MAX_CONNECTIONS 2
#define MAX_OPTIONS     64

/*
 * DISCARD ALL leaves the names of custom settings. So no two users share a connection, even with
 * one role, and none lasts for ever.
 */
#define MAX_USES 1000

static struct slot {
    json_t *key;
    unsigned uses;
    uint64_t last_use;
    bool is_examined; /* for the role's rights */
    struct postgres db;
} slots[MAX_CONNECTIONS];

struct postgres *
sql_pool_find(const json_t *options)
{
    static uint64_t uses;
    struct slot *chosen = slots;
    json_auto_t *key = json_pack("[s, O]", asker.user, options);

    for (struct slot *slot = slots; slot < slots + MAX_CONNECTIONS; slot++) {
        if (json_equal(slot->key, key)) {
            if (++slot->uses % MAX_USES == 0)
                postgres_close(&slot->db);
            slot->last_use = ++uses;
            return &slot->db;
        }
        if (slot->last_use < chosen->last_use)
            chosen = slot;
    }

    postgres_close(&chosen->db);
    json_decref(chosen->key);
    *chosen = (struct slot){.key = json_deep_copy(key), .last_use = ++uses};
    return &chosen->db;
}

/*
 * Before version 16, a query can lift read-only for a moment, and no rollback undoes setval(). Such
 * a role is not refused, since its other queries are sound.
 */
static bool
warn_of_sequences(struct postgres *db)
{
    static const char writable[] =
        "SELECT oid::pg_catalog.regclass FROM pg_catalog.pg_class"
        " WHERE CASE WHEN relkind = 'S' AND NOT pg_catalog.pg_is_in_recovery()"
        " THEN pg_catalog.has_sequence_privilege(oid, 'USAGE, UPDATE') END LIMIT 1";
    struct slot *slot = slots;

    while (&slot->db != db)
        slot++;
    if (slot->is_examined || PQserverVersion(db->link) >= 160000)
        return true;

    AUTO_RESULT PGresult *found = postgres_execute(db, writable, 0, NULL);
    if (!db->link)
        return false;

    if (found && PQntuples(found) > 0)
        worker_log(LEVEL_ERROR,
                   "psql_query is not read-only for the role \"%s\" in the database \"%s\": before "
                   "PostgreSQL 16 it can change sequences such as %s; revoke USAGE and UPDATE on "
                   "all sequences from it",
                   PQuser(db->link), PQdb(db->link), PQgetvalue(found, 0, 0));
    slot->is_examined = true;
    db->failure = 0;
    return true;
}

bool
sql_pool_connect(struct postgres *db, const json_t *options)
{
    const char *keywords[MAX_OPTIONS + 1] = {0}, *values[MAX_OPTIONS + 1] = {0};
    const char *keyword;
    const json_t *value;
    size_t count = 0;

    /* libpq has fewer keywords than this, and refuses any other. */
    json_object_foreach ((json_t *)options, keyword, value) {
        if (count < MAX_OPTIONS) {
            keywords[count] = keyword;
            values[count++] = json_string_value(value);
        }
    }
    return postgres_connect(db, keywords, values) && warn_of_sequences(db) &&
           postgres_sent(db, PQenterPipelineMode(db->link));
}
