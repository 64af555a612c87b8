/* The helper's own place on the machine: its user, namespaces, files and cgroups. */

#ifndef MINIAPP_HELPER_CORE_HOST_H
#define MINIAPP_HELPER_CORE_HOST_H

#include "confine/cgroup.h"

#define HELPER_LOCK_NAME "helper.lock"

#define NOBODY 65534

struct host {
    const char *state_path;
    int state;
    int libexec; /* a private copy, which an upgrade does not change */
    bool started_as_root;
    char *login; /* these two may be NULL */
    char *home;

    struct cgroup_tree cgroups;
    struct buffer why_no_cgroups;
    struct buffer why_no_jails; /* empty if they can be built */
    bool was_denied_userns;     /* the one such failure that leaves the helper as it was */
};

extern struct host host;

/* What belongs beside miniappd. Ends with NULL. */
extern const char *const host_parts[];

int host_open_own_folder(void);

/* Takes root's process to another user, for good. */
bool host_become(uid_t uid, gid_t gid);

/* Forgets the descriptors, signals, umask and environment of whoever started the helper. */
void host_disinherit(void);

/* Gives up root, and takes the lock. False if another helper has it. */
bool host_lock(const char *state_path);

/* Enters the namespaces in which the helper may mount, or fills host.why_no_jails. */
void host_enter_namespaces(void);

/* True if the helper was denied them before, and has now entered them. */
bool host_retry_namespaces(void);

/* A pidfd of the helper that holds the lock, or -1. */
int host_find_helper(const char *state_path);

#endif
