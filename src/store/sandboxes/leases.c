#include "store/sandboxes/leases.h"

#include "store/db/schema.h"
#include "json/walk.h"

/* Three of the helper's surveys, each of which renews it. */
#define LEASE_MS 30000

#define TABLE "miniapp_sandbox_leases"

static bool has_table;

void
leases_open(const struct operation *operation)
{
    has_table =
        jtext_member(operation->text, "holder").size > 0 &&
        store_add_table(
            TABLE,
            "set_key TEXT NOT NULL PRIMARY KEY, holder TEXT NOT NULL, expires_at BIGINT NOT NULL");
}

const char *
lease_is_free_or_own(void)
{
    return has_table ? "set_key NOT IN (SELECT set_key FROM " TABLE
                       " WHERE holder <> $1 AND expires_at > extract(epoch FROM clock_timestamp()) "
                       "* 1000)"
                     : "CAST($1 AS TEXT) IS NOT NULL";
}

bool
lease_take(struct db_value holder, struct db_value key, int64_t now)
{
    return !has_table ||
           (lease_release(holder, key, now) &&
            db_execute("INSERT INTO " TABLE " VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                       DB_PARAMS(key, holder, db_integer(now + LEASE_MS))) >= 0);
}

/* Those that have run out go too. */
bool
lease_release(struct db_value holder, struct db_value key, int64_t now)
{
    return !has_table || db_execute("DELETE FROM " TABLE
                                    " WHERE (set_key = $1 AND holder = $2) OR expires_at <= $3",
                                    DB_PARAMS(key, holder, db_integer(now))) >= 0;
}
