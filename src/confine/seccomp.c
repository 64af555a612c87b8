#include "confine/seccomp.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/*
 * What ordinary programs need. Left out on purpose: io_uring, which would bypass the socket
 * rules; keyrings, inotify and fanotify, which reach across jails; memfd and System V IPC, whose
 * memory only a cgroup would count; clone3, whose flags a filter cannot read; and tracing, bpf,
 * perf, userfaultfd, AIO and splice's variants, which are attack surface and little else.
 */
static const char ordinary_calls[] =
    /* files */
    "access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat "
    "faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchown fchownat fcntl fdatasync "
    "fgetxattr flistxattr flock fremovexattr fsetxattr fstat fstatfs fsync ftruncate futimesat "
    "getcwd getdents getdents64 getxattr ioctl lchown lgetxattr link linkat listxattr llistxattr "
    "lremovexattr lseek lsetxattr lstat mkdir mkdirat mknod mknodat newfstatat open openat "
    "openat2 pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink "
    "readlinkat readv removexattr rename renameat renameat2 rmdir sendfile setxattr stat statfs "
    "statx symlink symlinkat truncate umask unlink unlinkat utime utimensat utimes write writev "
    /* memory */
    "brk madvise membarrier mlock mmap mprotect mremap msync munlock munmap pkey_alloc pkey_free "
    "pkey_mprotect "
    /* processes */
    "arch_prctl capget capset clone execve execveat exit exit_group fork get_robust_list getcpu "
    "getegid geteuid getgid getgroups getpgid getpgrp getpid getppid getpriority getresgid "
    "getresuid getrlimit getrusage getsid gettid getuid landlock_add_rule "
    "landlock_create_ruleset landlock_restrict_self pidfd_open prctl prlimit64 rseq "
    "sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr "
    "sched_getparam sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setparam "
    "sched_setscheduler sched_yield seccomp set_robust_list set_tid_address setgid setgroups "
    "setpgid setpriority setregid setresgid setresuid setreuid setrlimit setsid setuid sysinfo "
    "times uname vfork wait4 waitid "
    /* signals */
    "kill pause pidfd_send_signal restart_syscall rt_sigaction rt_sigpending rt_sigprocmask "
    "rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sigaltstack "
    "signalfd signalfd4 tgkill tkill "
    /* time and waiting */
    "alarm clock_getres clock_gettime clock_nanosleep epoll_create epoll_create1 epoll_ctl "
    "epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 futex getitimer getrandom gettimeofday "
    "nanosleep poll ppoll pselect6 select setitimer time timer_create timer_delete "
    "timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime "
    /* sockets, which allow_sockets() lets a process make */
    "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
    "recvmsg sendmmsg sendmsg sendto setsockopt shutdown";

/* These would act on the host's disks. They succeed and do nothing, for sync and ionice. */
static const char idle_calls[] = "ioprio_get ioprio_set sync syncfs";

/* Only for building a jail. The seal takes them back. */
static const char building_calls[] = "fsconfig fsmount fsopen mount mount_setattr move_mount "
                                     "open_tree pivot_root sethostname setns umount2 unshare";

/* The kernel reads only the low half of an int argument, so the rules must too. */
#define INT_IS(argument, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)

#define DENY SCMP_ACT_ERRNO(EPERM)

static void
release(scmp_filter_ctx *filter)
{
    seccomp_release(*filter);
}

#define AUTO_FILTER __attribute__((cleanup(release)))

/* libseccomp returns its errors. */
static bool
succeeded(int result)
{
    if (result < 0)
        errno = -result;
    return result >= 0;
}

static bool
add_calls(scmp_filter_ctx filter, uint32_t action, const char *names)
{
    char name[32];

    for (int length; sscanf(names, "%31s%n", name, &length) == 1; names += length) {
        if (!succeeded(seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(name), 0)))
            return false;
    }
    return true;
}

/* Other families and protocols are not confined by a network namespace, or load kernel modules. */
static bool
allow_sockets(scmp_filter_ctx filter)
{
    static const struct {
        int family;
        int protocol;
    } allowed[] = {
        {AF_UNIX, 0},
        {AF_NETLINK, NETLINK_ROUTE},
        {AF_INET, 0},
        {AF_INET, IPPROTO_TCP},
        {AF_INET, IPPROTO_UDP},
        {AF_INET6, 0},
        {AF_INET6, IPPROTO_TCP},
        {AF_INET6, IPPROTO_UDP},
    };
    static const int types[] = {SOCK_STREAM, SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET};
    const uint32_t type_mask = ~(uint32_t)(SOCK_CLOEXEC | SOCK_NONBLOCK);

    for (size_t i = 0; i < COUNT_OF(allowed); i++) {
        bool internet = allowed[i].family == AF_INET || allowed[i].family == AF_INET6;

        for (size_t t = 0; t < (internet ? 2 : COUNT_OF(types)); t++) {
            if (!succeeded(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 3,
                                            INT_IS(0, allowed[i].family),
                                            SCMP_A1(SCMP_CMP_MASKED_EQ, type_mask, types[t]),
                                            INT_IS(2, allowed[i].protocol))))
                return false;
        }
    }
    return succeeded(
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socketpair), 1, INT_IS(0, AF_UNIX)));
}

bool
seccomp_load_allowlist(void)
{
    /* On ENOSYS, a C library falls back from a call that is newer than this list. */
    const uint32_t unknown = SCMP_ACT_ERRNO(ENOSYS);
    AUTO_FILTER scmp_filter_ctx filter = seccomp_init(unknown);

    return filter && succeeded(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, unknown)) &&
           succeeded(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2)) &&
           add_calls(filter, SCMP_ACT_ALLOW, ordinary_calls) &&
           add_calls(filter, SCMP_ACT_ALLOW, building_calls) && allow_sockets(filter) &&
           add_calls(filter, SCMP_ACT_ERRNO(0), idle_calls) &&
           /* grep and others fall back from splice on this error alone. */
           add_calls(filter, SCMP_ACT_ERRNO(EINVAL), "splice") && succeeded(seccomp_load(filter));
}

static bool
deny_arguments(scmp_filter_ctx filter)
{
    const struct {
        int call;
        struct scmp_arg_cmp condition;
    } denied[] = {
        /* Every other kind of namespace takes a capability, which only this could bring. */
        {SCMP_SYS(clone), SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER)},

        /* Pipe sizes are a budget of the host uid. The others watch or hold up shared files. */
        {SCMP_SYS(fcntl), INT_IS(1, F_SETPIPE_SZ)},
        {SCMP_SYS(fcntl), INT_IS(1, F_SETLEASE)},
        {SCMP_SYS(fcntl), INT_IS(1, F_NOTIFY)},

        /* A jail ends when its init gets to run, so nothing may slow that down. */
        {SCMP_SYS(prlimit64), INT_IS(0, 1)},
        {SCMP_SYS(sched_setaffinity), INT_IS(0, 1)},
        {SCMP_SYS(sched_setscheduler), INT_IS(0, 1)},
        {SCMP_SYS(setpriority), INT_IS(1, 1)},
        {SCMP_SYS(setpriority), INT_IS(0, PRIO_USER)},
    };

    for (size_t i = 0; i < COUNT_OF(denied); i++) {
        if (!succeeded(seccomp_rule_add(filter, DENY, denied[i].call, 1, denied[i].condition)))
            return false;
    }
    return true;
}

/* These succeed and do nothing, so that programs that make them keep working. */
static bool
ignore_arguments(scmp_filter_ctx filter)
{
    const uint32_t ignore = SCMP_ACT_ERRNO(0);

    /* A lingering socket that a guest sent to the helper would make its last close sleep there. */
    return succeeded(seccomp_rule_add(filter, ignore, SCMP_SYS(setsockopt), 2,
                                      INT_IS(1, SOL_SOCKET), INT_IS(2, SO_LINGER))) &&
           /* Lowered to 0, this limit would let a crash reach the host's core dump handler. */
           succeeded(
               seccomp_rule_add(filter, ignore, SCMP_SYS(setrlimit), 1, INT_IS(0, RLIMIT_CORE))) &&
           succeeded(seccomp_rule_add(filter, ignore, SCMP_SYS(prlimit64), 2,
                                      INT_IS(1, RLIMIT_CORE), SCMP_A2(SCMP_CMP_NE, 0)));
}

static bool
export_program(scmp_filter_ctx filter, struct seccomp_seal *seal)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;

    AUTO_FD int reader = ends[0];
    AUTO_FD int writer = ends[1];
    if (!succeeded(seccomp_export_bpf(filter, writer)))
        return false;

    ssize_t size = read(reader, seal->program, sizeof seal->program);
    if (size <= 0 || (size_t)size == sizeof seal->program) {
        errno = E2BIG;
        return false;
    }
    seal->length = (unsigned short)((size_t)size / sizeof seal->program[0]);
    return true;
}

static bool
deny_exec(scmp_filter_ctx filter, uint64_t pass)
{
    return add_calls(filter, DENY, "execveat") &&
           succeeded(seccomp_rule_add(filter, DENY, SCMP_SYS(execve), pass ? 1 : 0,
                                      SCMP_A3(SCMP_CMP_NE, pass)));
}

bool
seccomp_compile_seal(struct seccomp_seal *seal, bool may_exec, uint64_t pass)
{
    AUTO_FILTER scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    return filter && succeeded(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, DENY)) &&
           add_calls(filter, DENY, building_calls) && deny_arguments(filter) &&
           ignore_arguments(filter) && (may_exec || deny_exec(filter, pass)) &&
           export_program(filter, seal);
}
