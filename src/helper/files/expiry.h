/*
 * Removes saved artifacts when they expire, wherever they are and whichever helper saved them.
 * The list of them is a folder in the state folder, with a file for each run's set: named
 * DUE-ID, DUE being in Unix milliseconds, and holding {"version": 1, "base", "beneath"}.
 *
 * A set that is being written is due at 0, and its writer holds a lock on the file. So the
 * next sweep clears up after a writer that was killed.
 */

#ifndef MINIAPP_HELPER_FILES_EXPIRY_H
#define MINIAPP_HELPER_FILES_EXPIRY_H

#include "helper/files/host_folder.h"

#include <stdint.h>

#define ARTIFACT_SET_ID_DIGITS 32

struct artifact_set {
    char hidden[ARTIFACT_SET_ID_DIGITS + 2]; /* its folder until it is whole: a dot, the id */
};

static inline const char *
artifact_set_id(const struct artifact_set *set)
{
    return set->hidden + 1;
}

/* In a subtask: names a new set and lists it as being written. Returns the lock, or -1. */
int expiry_begin(struct artifact_set *set, const struct host_folder *folder);
bool expiry_commit(const struct artifact_set *set, uint64_t due_ms);

/* In the helper: sees to it that a sweep takes place once `due_ms` has come. */
void expiry_sweep_at(uint64_t due_ms);

/* Takes over what an earlier helper left. */
void expiry_resume(void);

#endif
