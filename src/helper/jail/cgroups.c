#include "helper/jail/cgroups.h"

#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/core/loop.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REMOVE_RETRY_MS 20
#define MAX_REMOVALS    500
#define SWEEP_RETRY_MS  500

#define PREFIX "jail-%d-" /* with the helper's pid */

struct removal {
    struct timer timer;
    unsigned tries;
    char name[CGROUP_NAME_SIZE];
};

/* The jails of a helper that was killed are still dying when the next one starts. */
static void
sweep_leftovers(struct timer *timer)
{
    char own[CGROUP_NAME_SIZE];

    snprintf(own, sizeof own, PREFIX, getpid());
    if (!cgroup_tree_sweep(&host.cgroups, own))
        timer_start(timer, SWEEP_RETRY_MS, sweep_leftovers);
}

void
cgroups_name(char name[CGROUP_NAME_SIZE])
{
    static unsigned serial;
    static struct timer sweep;

    if (serial == 0)
        timer_start(&sweep, 0, sweep_leftovers);
    snprintf(name, CGROUP_NAME_SIZE, PREFIX "%u", getpid(), ++serial);
}

static void
try_to_remove(struct timer *timer)
{
    struct removal *removal = OWNER_OF(timer, struct removal, timer);

    if (!cgroup_remove(&host.cgroups, removal->name)) {
        if (++removal->tries < MAX_REMOVALS) {
            timer_start(timer, REMOVE_RETRY_MS, try_to_remove);
            return;
        }
        log_line(LEVEL_WARN, "cannot remove the cgroup %s: %s", removal->name, strerror(errno));
    }
    free(removal);
}

void
cgroups_discard(char name[CGROUP_NAME_SIZE])
{
    if (!name[0])
        return;

    struct removal *removal = allocate(sizeof *removal);

    memcpy(removal->name, name, CGROUP_NAME_SIZE);
    name[0] = '\0';
    timer_start(&removal->timer, 0, try_to_remove);
}
