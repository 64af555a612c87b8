#include "store/sandboxes/gates.h"

#include "store/db/db.h"
#include "store/db/worker.h"
#include "json/walk.h"

#define BUDGET_TOKENS 20
#define TOKEN_MS      ((int64_t)6000)
#define BUDGET_MS     (BUDGET_TOKENS * TOKEN_MS)

static bool
has_role(const struct operation *operation, const char *role)
{
    return member_is(operation->caller, "role", role);
}

bool
is_entitled(const struct operation *operation)
{
    return span_is(jtext_member(operation->caller, "entitled"), "true");
}

bool
gate_reader(struct operation *operation)
{
    return has_role(operation, "read") || has_role(operation, "write") ||
           has_role(operation, "admin") ||
           refuse(operation, 403, "role_not_allowed",
                  "Your role gives no access to this workspace's sandboxes.");
}

bool
gate_writer(struct operation *operation)
{
    if (!has_role(operation, "admin"))
        return refuse(operation, 403, "role_not_allowed",
                      "Only a workspace admin may change sandboxes.");
    return is_entitled(operation) || refuse(operation, 403, "not_entitled",
                                            "This workspace is not entitled to change sandboxes.");
}

/* A bucket is kept as the time at which it is full again, and a full one has no row. */
static bool
spend_token(struct operation *operation)
{
    struct db_value workspace = db_text(span_of(asker.workspace));
    int64_t now = operation->now;
    int64_t full_at = now;

    if (db_execute("DELETE FROM miniapp_sandbox_budgets WHERE full_at <= $1",
                   DB_PARAMS(db_integer(now))) < 0 ||
        !db_select_integer("SELECT full_at FROM miniapp_sandbox_budgets WHERE workspace = $1",
                           DB_PARAMS(workspace), &full_at))
        return false;

    /* Emptier than empty: the clock was set back, which must not lock a workspace out. */
    if (full_at > now + BUDGET_MS + TOKEN_MS)
        full_at = now + BUDGET_MS - TOKEN_MS;

    int64_t wait_ms = full_at + TOKEN_MS - (now + BUDGET_MS);
    if (wait_ms > 0)
        return refuse(operation, 429, "rate_limited",
                      "This workspace has made too many changes to sandboxes; try again in %d s.",
                      (int)((wait_ms + 999) / 1000));

    return db_execute("INSERT INTO miniapp_sandbox_budgets (workspace, full_at) VALUES ($1, $2)"
                      " ON CONFLICT (workspace) DO UPDATE SET full_at = excluded.full_at",
                      DB_PARAMS(workspace, db_integer(full_at + TOKEN_MS))) >= 0;
}

bool
gate_budget(struct operation *operation)
{
    return transact(operation, spend_token);
}
