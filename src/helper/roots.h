/* The folders of --mount-root. They bound what a peer of the socket may name on the host. */

#ifndef MINIAPP_HELPER_ROOTS_H
#define MINIAPP_HELPER_ROOTS_H

#include <jansson.h>
#include <stdbool.h>

void roots_add(const char *path);

/* An array of paths, or NULL if the helper is unrestricted. */
json_t *roots_list(void);

#endif
