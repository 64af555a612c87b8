#ifndef MINIAPP_CONFINE_LANDLOCK_H
#define MINIAPP_CONFINE_LANDLOCK_H

#include <stdbool.h>

/* 0 if the kernel has no Landlock. */
int landlock_version(void);

/*
 * Denies every file that is not beneath the root, however a process came by its name or its
 * folder, and denies tracing a process outside. Succeeds if the kernel has no Landlock.
 */
bool landlock_confine_to_root(void);

#endif
