#include "helper/server/manage.h"

#include "helper/sandboxes/catalogue.h"
#include "helper/sandboxes/reconcile.h"
#include "json/scan.h"
#include "json/walk.h"

#include <stdlib.h>

struct operation {
    struct rpc rpc; /* its link is NULL once the client is gone */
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
    struct catalogue_answer answer = catalogue_read(frame);
    struct connection *connection = operation->rpc.connection;
    struct buffer reply = {0};

    /* A change may have been made although its answer was lost. */
    if (!operation->only_reads && (answer.status == 200 || answer.status == 503)) {
        catalogue_forget();
        reconcile_soon();
    }

    if (connection) {
        buffer_add(&reply, answer.reply);
        connection_reply(connection, answer.status, &reply);
    } else {
        destroy(operation);
    }
}

/* A change that may have been made must be seen through, or its build would never start. */
static void
on_end(struct rpc *rpc)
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

    operation->rpc = (struct rpc){.connection = connection, .on_end = on_end};
    operation->caller = json_loadb(caller.data, caller.size, 0, NULL);
    operation->only_reads = span_is(name, "\"list\"") || span_is(name, "\"get\"");
    connection->rpc = &operation->rpc;
    store_ask(&operation->question, operation->caller, FRAME_SANDBOXES, text, on_answer);
    return true;
}
