/*
 * Two filters. A jailer loads the allowlist once, and all its jails inherit it. Each guest adds
 * a short seal, which takes back the calls that built its jail. Both give errors, and never kill.
 */

#ifndef MINIAPP_CONFINE_SECCOMP_H
#define MINIAPP_CONFINE_SECCOMP_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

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

/* Inline, so that a template library, which only loads a seal, needs no libseccomp. */
static inline bool
seccomp_load_seal(const struct seccomp_seal *seal)
{
    struct sock_fprog filter = {seal->length, (struct sock_filter *)seal->program};

    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0;
}

#endif
