#include "helper/server/manage.h"

#include "helper/sandboxes/catalogue.h"
#include "helper/sandboxes/reconcile.h"
#include "json/scan.h"
#include "json/tree.h"
#include "json/walk.h"

#include <stdlib.h>

struct operation {
    struct rpc rpc; /* its connection is NULL once the client is gone */
    json_t *caller;
    bool only_reads;
    struct question question;
};

static void
destroy(struct operation *operation)
{
    store_cancel(&operation->question);
    json_decref(operation->caller);
    free(operation);
}

static void
on_answer(struct question *question, struct frame *frame)
{
    struct operation *operation = OWNER_OF(question, struct operation, question);
    struct refusal refusal = catalogue_refusal(frame);
    struct connection *connection = operation->rpc.connection;

    /* A change may have been made although its answer was lost. */
    if (!operation->only_reads && (refusal.status == 0 || refusal.status == 503)) {
        catalogue_forget();
        reconcile_soon();
    }

    if (!connection)
        destroy(operation);
    else if (refusal.status)
        connection_refuse(connection, &refusal);
    else
        connection_reply(connection, &frame->payload);
}

/* A change that may have been made must be seen through, or its build would never start. */
static void
on_operation_end(struct rpc *rpc)
{
    struct operation *operation = OWNER_OF(rpc, struct operation, rpc);

    rpc->connection = NULL;
    if (operation->only_reads || !operation->question.worker)
        destroy(operation);
}

bool
manage_sandboxes(struct connection *connection, struct buffer *text)
{
    struct span caller =
        jtext_valid(buffer_span(text), NULL) ? jtext_member(buffer_span(text), "caller") : NO_BYTES;
    if (caller.size == 0)
        return false;

    struct span name = jtext_member(buffer_span(text), "operation");
    struct operation *operation = allocate(sizeof *operation);

    operation->rpc = (struct rpc){.connection = connection, .on_end = on_operation_end};
    operation->caller = json_loadb(caller.data, caller.size, 0, NULL);
    operation->only_reads = span_is(name, "\"list\"") || span_is(name, "\"get\"");
    connection->rpc = &operation->rpc;
    store_ask(&operation->question,
              (struct store_caller){text_in(operation->caller, "user"),
                                    text_in(operation->caller, "workspace")},
              FRAME_SANDBOXES, text, on_answer);
    return true;
}
