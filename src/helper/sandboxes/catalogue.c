#include "helper/sandboxes/catalogue.h"

#include "helper/core/policy.h"
#include "json/walk.h"

/* How long a change that another machine made can go unseen. */
#define MEMORY_MS      2000
#define MAX_REMEMBERED 1024

static struct {
    json_t *sets; /* by workspace, then by name */
    size_t count;
    uint64_t since_us;
} memory;

void
catalogue_forget(void)
{
    json_decref(memory.sets);
    memory.sets = NULL;
    memory.count = 0;
    memory.since_us = now_us();
}

json_t *
catalogue_recall(const char *workspace, const char *name)
{
    if (now_us() - memory.since_us > MEMORY_MS * US_PER_MS || memory.count >= MAX_REMEMBERED)
        catalogue_forget();
    return json_object_get(json_object_get(memory.sets, workspace), name);
}

void
catalogue_remember(const char *workspace, const char *name, json_t *set, uint64_t asked_us)
{
    /* The answer may be from before a change. */
    if (asked_us < memory.since_us)
        return;

    if (!memory.sets)
        memory.sets = json_object();
    if (!json_object_get(memory.sets, workspace))
        json_object_set_new(memory.sets, workspace, json_object());
    json_object_set(json_object_get(memory.sets, workspace), name, set);
    memory.count++;
}

void
catalogue_ask(struct question *question, const json_t *caller, json_t *operation,
              void (*on_answer)(struct question *, struct frame *))
{
    struct buffer text = {0};

    buffer_add_json(&text, operation);
    json_decref(operation);
    store_ask(question, caller, FRAME_SANDBOXES, &text, on_answer);
}

struct catalogue_answer
catalogue_read(const struct frame *frame)
{
    if (!frame || frame->type != FRAME_TOOL_JSON)
        return (struct catalogue_answer){
            .status = 503,
            .reply = span_of("{\"ok\":false,\"errorCode\":\"store_unavailable\","
                             "\"error\":\"The store of sandboxes cannot be reached.\"}"),
        };

    struct span text = buffer_span(&frame->payload);
    return (struct catalogue_answer){frame->id, text, jtext_member(text, "reply")};
}

json_t *
catalogue_member(const struct catalogue_answer *answer, const char *name)
{
    struct span text = answer->text.size > 0 ? jtext_member(answer->text, name) : NO_BYTES;

    return text.size > 0 ? json_loadb(text.data, text.size, 0, NULL) : NULL;
}
