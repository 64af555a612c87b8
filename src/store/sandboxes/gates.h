/* Who may do what. Each gate refuses by itself. */

#ifndef MINIAPP_STORE_SANDBOXES_GATES_H
#define MINIAPP_STORE_SANDBOXES_GATES_H

#include "store/sandboxes/operation.h"

bool is_entitled(const struct operation *operation);

/* These two need no store, so a store that is down cannot pass for a lack of permission. */
bool gate_reader(struct operation *operation);
bool gate_writer(struct operation *operation);

/* Spends one of the workspace's tokens, in a transaction of its own. The store must be open. */
bool gate_budget(struct operation *operation);

#endif
