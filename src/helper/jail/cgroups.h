/* Names the cgroups of jails and steps, and sees to it that each is removed. */

#ifndef MINIAPP_HELPER_JAIL_CGROUPS_H
#define MINIAPP_HELPER_JAIL_CGROUPS_H

#include "confine/cgroup.h"

void cgroups_name(char name[CGROUP_NAME_SIZE]);

/* Removes it once its last process is gone, and empties `name`. An empty name is ignored. */
void cgroups_discard(char name[CGROUP_NAME_SIZE]);

#endif
