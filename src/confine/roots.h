/*
 * The folders of --mount-root, which bound what a peer of the helper's socket may name on the
 * host. The helper hands them to each program that opens such a name.
 */

#ifndef MINIAPP_CONFINE_ROOTS_H
#define MINIAPP_CONFINE_ROOTS_H

#include <errno.h>
#include <jansson.h>
#include <stdbool.h>

/* The errno of a refusal. It is also what openat2 says of a path that leads out. */
#define OUTSIDE_ROOTS EXDEV

/* False unless the path is absolute, and UTF-8. */
bool roots_add(const char *path);

/* The state folder belongs to no root, even if it lies in one. */
bool roots_set_state(int state);

/* Without roots, every folder is allowed. */
bool roots_are_set(void);

/* For another process. NULL stands for no roots. */
json_t *roots_export(void);
void roots_import(json_t *exported);

/* These judge a descriptor of a folder, however it was reached. False with errno. */
bool roots_allow(int folder);
bool roots_allow_store(int folder);

/* As strerror(), but it explains a refusal. */
const char *roots_strerror(int cause);

#endif
