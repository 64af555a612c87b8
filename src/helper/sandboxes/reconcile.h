/* Keeps the catalogue and this machine's builds in step. Its questions go one at a time, in order.
 */

#ifndef MINIAPP_HELPER_SANDBOXES_RECONCILE_H
#define MINIAPP_HELPER_SANDBOXES_RECONCILE_H

#include <jansson.h>

/* Takes over a set's new status, and tries until the store has it. */
void reconcile_report(json_t *report);

/* Takes up unfinished builds, and releases those that no sandbox refers to. */
void reconcile_soon(void);

#endif
