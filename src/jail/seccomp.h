/*
 * Two filters. A jailer loads the allowlist once, and all its jails inherit it. Each guest adds
 * a short seal, which takes back the calls that built its jail. Both give errors, and never kill.
 */

#ifndef MINIAPP_JAIL_SECCOMP_H
#define MINIAPP_JAIL_SECCOMP_H

#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>

#define SECCOMP_MAX_SEAL 160

struct seccomp_seal {
    unsigned short length;
    struct sock_filter program[SECCOMP_MAX_SEAL];
};

bool seccomp_load_allowlist(void);

/*
 * Without `may_exec`, a `pass` other than 0 still lets execve through if it is given as a fourth
 * argument. An interpreter that is executed can so start sealed, and never learns the pass.
 */
bool seccomp_compile_seal(struct seccomp_seal *seal, bool may_exec, uint64_t pass);

#endif
