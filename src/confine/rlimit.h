#ifndef MINIAPP_CONFINE_RLIMIT_H
#define MINIAPP_CONFINE_RLIMIT_H

#include "protocol/jail.h"

/* Call inside the jail's user namespace, where RLIMIT_NPROC counts that jail alone. */
bool rlimit_apply(const struct jail_config *config);

#endif
