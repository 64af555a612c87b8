/*
 * Keeps the catalogue and this machine's images in step, with one question at a time. Where
 * machines share the store, the one that builds a set holds a lease on it, and the others leave it
 * alone.
 */

#ifndef MINIAPP_HELPER_SANDBOXES_RECONCILE_H
#define MINIAPP_HELPER_SANDBOXES_RECONCILE_H

#include <jansson.h>
#include <stdbool.h>

/* Takes over a set's new status, and tries until the store has it. */
void reconcile_report(json_t *report);

/* Takes up unfinished builds, and releases the images that no sandbox refers to. */
void reconcile_soon(void);

/* Whether a set that the catalogue calls failed may have failed only on another machine. */
bool reconcile_is_untried(const char *key);

#endif
