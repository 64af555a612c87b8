#include "helper/server/manage.h"

#include "helper/sandboxes/catalogue.h"
#include "helper/sandboxes/reconcile.h"
#include "json/scan.h"
#include "json/walk.h"

#include <stdlib.h>

struct operation {
    struct errand errand; /* its link is NULL once the client is gone */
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
    struct link *link = operation->errand.link;
    struct buffer reply = {0};

    /* A change may have been made although its answer was lost. */
    if (!operation->only_reads && (answer.status == 200 || answer.status == 503)) {
        catalogue_forget();
        upkeep_reconcile();
    }

    if (link) {
        buffer_add(&reply, answer.reply);
        link_reply(link, answer.status, &reply);
    } else {
        destroy(operation);
    }
}

/* A change that may have been made must be seen through, or its build would never start. */
static void
on_end(struct errand *errand)
{
    struct operation *operation = OWNER_OF(errand, struct operation, errand);

    errand->link = NULL;
    if (operation->only_reads || !operation->question.clerk)
        destroy(operation);
}

bool
manage_sandboxes(struct link *link, struct buffer *text)
{
    struct span caller =
        jtext_valid(buffer_span(text), NULL) ? jtext_member(buffer_span(text), "caller") : NO_BYTES;
    if (caller.size == 0)
        return false;

    struct span name = jtext_member(buffer_span(text), "operation");
    struct operation *operation = allocate(sizeof *operation);

    operation->errand = (struct errand){.link = link, .on_end = on_end};
    operation->caller = json_loadb(caller.data, caller.size, 0, NULL);
    operation->only_reads = span_is(name, "\"list\"") || span_is(name, "\"get\"");
    link->errand = &operation->errand;
    store_ask(&operation->question, operation->caller, FRAME_SANDBOXES, text, on_answer);
    return true;
}
