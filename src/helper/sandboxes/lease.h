/*
 * Which unfinished builds are this machine's business, when several share the store.
 *
 * Any machine may build a set, and any success makes it ready. But a failure may be the machine's
 * own, so it counts only from the one in charge: the one that found the set pending.
 */

#ifndef MINIAPP_HELPER_SANDBOXES_LEASE_H
#define MINIAPP_HELPER_SANDBOXES_LEASE_H

#include <jansson.h>
#include <stdbool.h>

/* Whether other machines may use the store. */
bool lease_is_shared(void);

bool lease_is_in_charge(const char *key);
void lease_set_in_charge(const char *key, bool is_in_charge);

/* Whether a set that the catalogue calls failed may have failed only elsewhere. */
bool lease_is_untried(const char *key);
void lease_note_failure(const char *key);

/* Takes in the catalogue's list of sets, and forgets those that are gone. */
void lease_survey(const json_t *keys, const json_t *unfinished);

/* For an unfinished set of the last survey. */
bool lease_should_build(const json_t *set);

#endif
