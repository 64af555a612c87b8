#include "helper/sandboxes/catalogue.h"

#include "json/tree.h"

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
catalogue_ask(struct question *question, struct store_caller caller, json_t *operation,
              void (*on_answer)(struct question *, struct frame *))
{
    struct buffer text = {0};

    buffer_add_json_new(&text, operation);
    store_ask(question, caller, FRAME_SANDBOXES, &text, on_answer);
}

struct refusal
catalogue_refusal(const struct frame *answer)
{
    struct refusal refusal = {0};

    if (answer && (answer->type == FRAME_REPLY || refusal_decode(&refusal, answer)))
        return refusal;
    return (struct refusal){503, "store_unavailable",
                            span_of("The store of sandboxes cannot be reached.")};
}

json_t *
catalogue_reply(const struct frame *answer)
{
    return answer && answer->type == FRAME_REPLY
               ? json_loadb(answer->payload.data, answer->payload.size, 0, NULL)
               : NULL;
}
