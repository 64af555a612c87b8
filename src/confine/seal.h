/* The last steps before a process in a jail may run a stranger's code. None can be undone. */

#ifndef MINIAPP_CONFINE_SEAL_H
#define MINIAPP_CONFINE_SEAL_H

#include "confine/seccomp.h"
#include "protocol/jail.h"

#include <stddef.h>

/* What an init sends to a template, as one packet. */
struct seal {
    struct jail_setup setup;
    struct seccomp_seal filter;
};

/* The descriptors of that packet. The first four become the guest's 0 to 3. */
enum {
    GUEST_FD_STDIN,
    GUEST_FD_STDOUT,
    GUEST_FD_STDERR,
    GUEST_FD_CHANNEL,
    GUEST_FD_REPORT, /* takes FRAME_FAILED, or FRAME_READY with the guest's pid */
    GUEST_FD_INIT,   /* a pidfd */
    GUEST_FD_CGROUPS,
    GUEST_FD_MAX = GUEST_FD_CGROUPS + JAIL_MAX_CGROUPS,
};

/* These call fail(). The process must have one thread. */
void seal_join_cgroups(const int *members, size_t count);
void seal_process(const struct seal *seal);

/* Makes this process the jail's guest, given the descriptors above, which it closes. */
void seal_guest(const struct seal *seal, const int *fds, size_t fd_count);

#endif
