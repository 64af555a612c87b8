/*
 * What callers do with the sandboxes of asker.workspace, once they are past the gates. The last
 * three need a transaction.
 */

#ifndef MINIAPP_STORE_SANDBOXES_SANDBOXES_H
#define MINIAPP_STORE_SANDBOXES_SANDBOXES_H

#include "store/sandboxes/operation.h"

bool sandboxes_list(struct operation *operation);
bool sandboxes_get(struct operation *operation);
bool sandboxes_add(struct operation *operation);
bool sandboxes_edit(struct operation *operation);
bool sandboxes_delete(struct operation *operation);

#endif
