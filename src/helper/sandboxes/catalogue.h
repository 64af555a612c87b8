/* The helper's side of the catalogue of sandboxes, whose rules are all in the store process. */

#ifndef MINIAPP_HELPER_SANDBOXES_CATALOGUE_H
#define MINIAPP_HELPER_SANDBOXES_CATALOGUE_H

#include "helper/clients/store.h"
#include "protocol/refusal.h"

/* Takes over `operation`. */
void catalogue_ask(struct question *question, struct store_caller caller, json_t *operation,
                   void (*on_answer)(struct question *, struct frame *));

/* The refusal in an answer; its status is 0 if there is none. No answer is a store that is down. */
struct refusal catalogue_refusal(const struct frame *answer);

/* The answer as a new tree; NULL for a refusal. */
json_t *catalogue_reply(const struct frame *answer);

/* What a name stood for a moment ago, or NULL. The tree lasts until the loop next turns. */
json_t *catalogue_recall(const char *workspace, const char *name);
void catalogue_remember(const char *workspace, const char *name, json_t *set, uint64_t asked_us);
void catalogue_forget(void);

#endif
