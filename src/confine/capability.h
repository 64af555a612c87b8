#ifndef MINIAPP_CONFINE_CAPABILITY_H
#define MINIAPP_CONFINE_CAPABILITY_H

#include <stdbool.h>

/*
 * Keeps what it takes to make mounts and namespaces, and passes that on through exec. Keeps for
 * itself the right to inspect guests, even those that ask not to be.
 */
bool capability_keep_for_building(void);

/* Empties every set, the bounding one included, and sets no_new_privs. */
bool capability_drop_all(void);

#endif
