#include "store/sandboxes/catalogue.h"

#include "store/db/db.h"
#include "store/db/schema.h"
#include "store/db/worker.h"
#include "store/sandboxes/gates.h"
#include "store/sandboxes/sandboxes.h"
#include "store/sandboxes/sets.h"
#include "json/quote.h"
#include "json/scan.h"
#include "json/walk.h"

#define MAX_LOGGED 256 /* bytes of a value */

static const struct kind {
    const char *name;
    enum {
        READS,
        CHANGES,
        INTERNAL
    } access;
    bool (*run)(struct operation *operation);
} kinds[] = {
    {"list", READS, sandboxes_list},       {"get", READS, sandboxes_get},
    {"add", CHANGES, sandboxes_add},       {"edit", CHANGES, sandboxes_edit},
    {"delete", CHANGES, sandboxes_delete}, {"find", INTERNAL, sets_find},
    {"sets", INTERNAL, sets_list},         {"report", INTERNAL, sets_report},
};

/* A caller cannot reach the helper's operations, whatever name a surface passes on. */
static const struct kind *
find_kind(const struct operation *operation)
{
    bool has_caller = jtext_type_of(operation->caller) == JTEXT_OBJECT;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (member_is(operation->text, "operation", kinds[i].name) &&
            (kinds[i].access == INTERNAL ? operation->caller.size == 0 : has_caller))
            return &kinds[i];
    }
    return NULL;
}

/* Quoted, so that no name can forge a line. */
static void
add_logged(struct buffer *line, const char *label, struct span value)
{
    buffer_printf(line, " %s=", label);
    jtext_add_excerpt(line, value, MAX_LOGGED);
}

static void
log_change(const struct operation *operation, const struct kind *kind)
{
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer surface = {0};

    member_read(&surface, operation->caller, "surface");
    add_logged(&line, "operation", span_of(kind->name));
    add_logged(&line, "id", buffer_span(&operation->id));
    add_logged(&line, "name", buffer_span(&operation->name));
    add_logged(&line, "user", span_of(asker.user));
    add_logged(&line, "workspace", span_of(asker.workspace));
    add_logged(&line, "surface", buffer_span(&surface));
    worker_log(LEVEL_NOTICE, "sandbox changed:%s", buffer_string(&line));
}

static bool
change(struct operation *operation, const struct kind *kind)
{
    if (!gate_writer(operation) || !store_open() || !gate_budget(operation) ||
        !transact(operation, kind->run))
        return false;

    log_change(operation, kind);
    return true;
}

static bool
perform(struct operation *operation)
{
    if (!jtext_valid(operation->text, NULL) || jtext_type_of(operation->text) != JTEXT_OBJECT)
        return refuse(operation, 400, "invalid_json", "The operation is not a JSON object.");

    operation->caller = jtext_member(operation->text, "caller");
    member_read(&operation->id, operation->text, "id");

    const struct kind *kind = find_kind(operation);
    if (!kind)
        return refuse(operation, 400, "unknown_operation",
                      "The operation must be add, edit, delete or list.");
    if (kind->access == CHANGES)
        return change(operation, kind);
    return (kind->access == INTERNAL || gate_reader(operation)) && store_open() &&
           kind->run(operation);
}

unsigned
catalogue_answer(struct span question, struct buffer *answer)
{
    struct operation operation = {.text = question};

    if (!perform(&operation) && !operation.refusal.status)
        refuse(&operation, 503, "store_unavailable", "%s", db_error());

    operation.refusal.issues = buffer_span(&operation.issues);
    if (operation.refusal.status)
        refusal_encode(&operation.refusal, answer);
    else
        buffer_add(answer, buffer_span(&operation.answer));
    answer->failed |= operation.answer.failed || operation.issues.failed;

    buffer_free(&operation.id);
    buffer_free(&operation.name);
    buffer_free(&operation.answer);
    buffer_free(&operation.issues);
    if (answer->failed)
        return 0;
    return operation.refusal.status ? operation.refusal.status : 200;
}
