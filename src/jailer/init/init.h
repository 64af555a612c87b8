/* Pid 1 of a jail. */

#ifndef MINIAPP_JAILER_INIT_INIT_H
#define MINIAPP_JAILER_INIT_INIT_H

#include "jailer/runtime/runtime.h"
#include "protocol/provision.h"

/* guest.c: puts the guest in this init's jail, and returns its pid once it is sealed. */
pid_t guest_start(const struct runtime *runtime, const struct seal *seal, const int *given,
                  size_t fd_count, struct channel *control);

/* init.c: becomes pid 1 of a new jail. */
_Noreturn void init_run(const struct runtime *runtime, struct frame *build);

/* provision.c: what init adds when a job arrives. */
struct jail_files {
    int files; /* the jail's tmpfs, through a mount that is writable throughout */
    int input; /* shares its offset with the guest's standard input */
};

void provision(const struct jail_files *jail, struct frame *frame, struct channel *control);

/* inputs.c: the app's samples and the given files. */
#define INPUTS_SOURCE "/run/miniapp/inputs"
#define INPUTS_STAGE  "/run/miniapp/stage"

/* Writes what a JSON string holds. */
enum provision_status input_write(int file, struct span string, enum encoding encoding);

/* `samples` is a folder, or -1. `files` point into `body`. */
enum provision_status inputs_add(const struct jail_files *jail, int samples, input_files files,
                                 struct span body, struct buffer *refusal);

#endif
