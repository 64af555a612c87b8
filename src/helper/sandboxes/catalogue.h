/* The helper's side of the catalogue of sandboxes, whose rules are all in the store process. */

#ifndef MINIAPP_HELPER_SANDBOXES_CATALOGUE_H
#define MINIAPP_HELPER_SANDBOXES_CATALOGUE_H

#include "helper/clients/store.h"

struct catalogue_answer {
    uint32_t status;
    struct span text;
    struct span reply; /* for the client */
};

/* Takes over `operation`. */
void catalogue_ask(struct question *question, const json_t *caller, json_t *operation,
                   void (*on_answer)(struct question *, struct frame *));

/* A process that was lost reads as a store that is down. */
struct catalogue_answer catalogue_read(const struct frame *frame);

/* A member of the answer, as a new tree, or NULL. */
json_t *catalogue_member(const struct catalogue_answer *answer, const char *name);

/* What a name stood for a moment ago, or NULL. The tree lasts until the loop next turns. */
json_t *catalogue_recall(const char *workspace, const char *name);
void catalogue_remember(const char *workspace, const char *name, json_t *set, uint64_t asked_us);
void catalogue_forget(void);

#endif
