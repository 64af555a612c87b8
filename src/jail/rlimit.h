#ifndef MINIAPP_JAIL_RLIMIT_H
#define MINIAPP_JAIL_RLIMIT_H

#include "jail/jail.h"

/* Call inside the jail's user namespace, where RLIMIT_NPROC counts that jail alone. */
bool rlimit_apply(const struct jail_shape *shape);

#endif
