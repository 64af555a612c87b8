#include "store/sandboxes/sandboxes.h"

#include "store/db/db.h"
#include "store/db/worker.h"
#include "store/records/listing.h"
#include "store/sandboxes/gates.h"
#include "store/sandboxes/sets.h"
#include "json/quote.h"

#include <sys/random.h>

#define MAX_SANDBOXES 200
#define ID_BYTES      16

#define SUCCESS "{\"ok\":true,"

#define SELECT_SANDBOXES                                                                           \
    "SELECT id, name, box.language, dependencies, status, error_code, error_message,"              \
    " error_detail, built_at, created_at, updated_at, set_key" SANDBOXES_WITH_SETS                 \
    " WHERE workspace = $1"

enum column {
    ID,
    NAME,
    LANGUAGE,
    DEPENDENCIES,
    STATUS,
    ERROR_CODE,
    ERROR_MESSAGE,
    ERROR_DETAIL,
    BUILT_AT,
    CREATED_AT,
    UPDATED_AT,
    SET_KEY
};

static struct db_value
workspace(void)
{
    return db_text(span_of(asker.workspace));
}

static void
add_time(struct buffer *out, const char *name, struct span cell)
{
    AUTO_BUFFER struct buffer time = {0};

    cell_add_time(&time, cell);
    add_member(out, name, buffer_span(&time));
}

static void
write_sandbox(struct buffer *out, const struct span *cells, bool with_detail)
{
    buffer_add_string(out, "{\"id\":");
    jtext_add_quoted(out, cells[ID]);
    add_member(out, "name", cells[NAME]);
    add_member(out, "language", cells[LANGUAGE]);
    buffer_add_string(out, ",\"dependencies\":");
    buffer_add(out, set_dependencies(cells[DEPENDENCIES]));
    add_member(out, "buildStatus", cells[STATUS]);
    add_member(out, "errorCode", cells[ERROR_CODE]);
    add_member(out, "errorMessage", cells[ERROR_MESSAGE]);
    if (with_detail)
        add_member(out, "errorDetail", cells[ERROR_DETAIL]);
    add_time(out, "builtAt", cells[BUILT_AT]);
    add_time(out, "createdAt", cells[CREATED_AT]);
    add_time(out, "updatedAt", cells[UPDATED_AT]);
    buffer_add_byte(out, '}');
}

bool
sandboxes_list(struct operation *operation)
{
    AUTO_BUFFER struct buffer sql = {0};
    struct buffer *out = &operation->answer;

    /* The logs of many builds would swamp a model's context. */
    bool with_detail = !member_is(operation->caller, "surface", "mcp");

    buffer_printf(&sql, SELECT_SANDBOXES " ORDER BY name %s", db_dialect()->bytewise);
    AUTO_ROWS struct db_rows rows = db_select(buffer_string(&sql), DB_PARAMS(workspace()));

    buffer_add_string(out, SUCCESS "\"sandboxes\":[");
    for (const char *comma = ""; db_next(&rows); comma = ",") {
        buffer_add_string(out, comma);
        write_sandbox(out, rows.cells, with_detail);
    }
    buffer_printf(out, "],\"entitled\":%s}", is_entitled(operation) ? "true" : "false");
    return !rows.failed;
}

/* Leaves `rows` at the sandbox of operation->id. */
static bool
select_one(struct operation *operation, struct db_rows *rows)
{
    if (operation->id.size == 0)
        return refuse(operation, 400, "id_required", "The id of a sandbox is required.");

    *rows = db_select(SELECT_SANDBOXES " AND id = $2",
                      DB_PARAMS(workspace(), db_text(buffer_span(&operation->id))));
    return db_next(rows) ||
           (!rows->failed && refuse(operation, 404, "sandbox_not_found", "Sandbox not found."));
}

bool
sandboxes_get(struct operation *operation)
{
    AUTO_ROWS struct db_rows rows = {0};

    if (!select_one(operation, &rows))
        return false;

    buffer_add_string(&operation->answer, SUCCESS "\"sandbox\":");
    write_sandbox(&operation->answer, rows.cells, true);
    buffer_add_string(&operation->answer, "}");
    return true;
}

static bool
load(struct operation *operation, struct fields *fields, struct buffer *key)
{
    AUTO_ROWS struct db_rows rows = {0};

    if (!select_one(operation, &rows))
        return false;

    buffer_add(&operation->name, rows.cells[NAME]);
    fields->language = language_find(rows.cells[LANGUAGE]);
    buffer_add(&fields->dependencies, set_dependencies(rows.cells[DEPENDENCIES]));
    buffer_add(key, rows.cells[SET_KEY]);
    return !(operation->name.failed || fields->dependencies.failed || key->failed) ||
           db_fail_for_memory();
}

/* The unique index decides whether the name is free. */
static bool
save(struct operation *operation, const struct fields *fields)
{
    AUTO_BUFFER struct buffer key = {0};

    if (!set_save(operation, fields, &key))
        return false;

    if (db_execute("INSERT INTO miniapp_sandboxes (workspace, id, name, language, set_key,"
                   " created_at, updated_at) VALUES ($1, $2, $3, $4, NULLIF($5, ''), $6, $6)"
                   " ON CONFLICT (id) DO UPDATE SET name = excluded.name,"
                   " language = excluded.language, set_key = excluded.set_key,"
                   " updated_at = excluded.updated_at",
                   DB_PARAMS(workspace(), db_text(buffer_span(&operation->id)),
                             db_text(buffer_span(&operation->name)),
                             db_text(span_of(fields->language->name)), db_text(buffer_span(&key)),
                             db_integer(operation->now))) >= 0)
        return true;

    return db_fault() == DB_DUPLICATE &&
           refuse(operation, 409, "name_taken",
                  "A sandbox named \"%s\" already exists in this workspace.",
                  buffer_string(&operation->name));
}

static bool
check_room(struct operation *operation)
{
    int64_t count = 0;

    return db_select_integer("SELECT count(*) FROM miniapp_sandboxes WHERE workspace = $1",
                             DB_PARAMS(workspace()), &count) &&
           (count < MAX_SANDBOXES ||
            refuse(operation, 409, "too_many_sandboxes",
                   "A workspace has at most %d sandboxes; delete one first.", MAX_SANDBOXES));
}

static bool
choose_id(struct buffer *id)
{
    unsigned char bytes[ID_BYTES];

    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return db_fail(DB_FAILED, "A store process has no source of random numbers.", NULL);

    buffer_free(id);
    add_hexadecimal(id, bytes, sizeof bytes);
    return !id->failed || db_fail_for_memory();
}

bool
sandboxes_add(struct operation *operation)
{
    AUTO_FIELDS struct fields fields = {0};

    return fields_apply(operation, &fields) && check_room(operation) && choose_id(&operation->id) &&
           save(operation, &fields) && sandboxes_get(operation);
}

bool
sandboxes_edit(struct operation *operation)
{
    AUTO_FIELDS struct fields fields = {0};
    AUTO_BUFFER struct buffer old_key = {0};

    return load(operation, &fields, &old_key) && fields_apply(operation, &fields) &&
           save(operation, &fields) && set_release(buffer_span(&old_key)) &&
           sandboxes_get(operation);
}

bool
sandboxes_delete(struct operation *operation)
{
    AUTO_FIELDS struct fields fields = {0};
    AUTO_BUFFER struct buffer key = {0};

    buffer_add_string(&operation->answer, SUCCESS "\"success\":true}");
    return load(operation, &fields, &key) &&
           db_execute("DELETE FROM miniapp_sandboxes WHERE id = $1",
                      DB_PARAMS(db_text(buffer_span(&operation->id)))) >= 0 &&
           set_release(buffer_span(&key));
}
