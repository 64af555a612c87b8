/* What a client sent for a sandbox. */

#ifndef MINIAPP_STORE_SANDBOXES_FIELDS_H
#define MINIAPP_STORE_SANDBOXES_FIELDS_H

#include "protocol/language.h"
#include "store/sandboxes/operation.h"

struct fields {
    const struct language *language;
    struct buffer dependencies; /* a JSON array */
};

/*
 * Lays the operation's fields over `fields` and operation->name, which are empty for a new sandbox,
 * and checks the whole. The dependencies come out in their normal form.
 */
bool fields_apply(struct operation *operation, struct fields *fields);

void fields_free(struct fields *fields);

#define AUTO_FIELDS __attribute__((cleanup(fields_free)))

#endif
