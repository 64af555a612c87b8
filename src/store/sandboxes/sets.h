/* Dependency sets. Equal ones are one row, which holds the status of their build. */

#ifndef MINIAPP_STORE_SANDBOXES_SETS_H
#define MINIAPP_STORE_SANDBOXES_SETS_H

#include "store/sandboxes/fields.h"

/* A sandbox with its set, whose columns are NULL if it has no dependencies. */
#define SANDBOXES_WITH_SETS                                                                        \
    " FROM miniapp_sandboxes AS box LEFT JOIN miniapp_sandbox_sets USING (set_key)"

/* Makes the set, or has a failed one tried again. `key` stays empty for no dependencies. */
bool set_save(struct operation *operation, const struct fields *fields, struct buffer *key);

/* Drops the set unless a sandbox refers to it. */
bool set_release(struct span key);

/* The list in a `dependencies` column, as JSON text. */
struct span set_dependencies(struct span cell);

/* The helper's operations. */
bool sets_find(struct operation *operation);
bool sets_list(struct operation *operation);
bool sets_report(struct operation *operation);

#endif
