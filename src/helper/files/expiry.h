/*
 * The ledger lists saved artifacts, so that they expire wherever they are and whichever helper
 * saved them. It is a folder in the state folder, with a file for each run's batch: named
 * DUE-ID, DUE being in Unix milliseconds, and holding {"version": 1, "base", "beneath"}.
 *
 * A batch that is being written is due at 0, and its writer holds a lock on the file. So the
 * next sweep clears up after a writer that was killed.
 */

#ifndef MINIAPP_HELPER_FILES_EXPIRY_H
#define MINIAPP_HELPER_FILES_EXPIRY_H

#include "helper/files/host_folder.h"

#include <stdint.h>

#define BATCH_ID_DIGITS 32

struct batch {
    char hidden[1 + BATCH_ID_DIGITS + 1]; /* its folder's name until it is whole: a dot, the id */
};

static inline const char *
batch_id(const struct batch *batch)
{
    return batch->hidden + 1;
}

/* In a task: names a new batch and lists it as being written. Returns the lock, or -1. */
int ledger_begin(struct batch *batch, const struct host_folder *folder);
bool ledger_commit(const struct batch *batch, uint64_t due_ms);

/* In the helper: sees to it that a sweep takes folder once `due_ms` has come. */
void ledger_sweep_at(uint64_t due_ms);

/* Takes over what an earlier helper left. */
void ledger_resume(void);

#endif
