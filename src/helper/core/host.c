#include "helper/core/host.h"

#include "base/file.h"
#include "base/pidfd.h"
#include "confine/capability.h"
#include "confine/mount.h"
#include "confine/roots.h"
#include "confine/userns.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBEXEC_SIZE ((uint64_t)64 << 20)

struct host host = {.state = -1, .libexec = -1};

const char *const host_parts[] = {"miniapp-jailer", "miniapp-store", "miniapp-proxy", "guest",
                                  NULL};

static void
reset_signals(void)
{
    struct sigaction no_zombies = {.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT};
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigaction(SIGCHLD, &no_zombies, NULL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void
host_disinherit(void)
{
    struct rlimit descriptors;
    int null;

    do {
        null = open("/dev/null", O_RDWR);
    } while (null >= 0 && null <= STDERR_FILENO);

    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
        !fd_close_others(NULL, 0))
        err(1, "cannot close inherited descriptors");

    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    reset_signals();
    umask(022);
    clearenv();
}

int
host_open_own_folder(void)
{
    char path[PATH_MAX] = "";

    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        err(1, "cannot find the helper's own folder");
    return open(dirname(path), O_PATH | O_DIRECTORY | O_CLOEXEC);
}

bool
host_become(uid_t uid, gid_t gid)
{
    /* A change of uid makes /proc/self root's, and the uid map must be written there. */
    return setgroups(0, NULL) == 0 && setresgid(gid, gid, gid) == 0 &&
           setresuid(uid, uid, uid) == 0 && prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) == 0;
}

/* Becomes the owner of the state folder, which nginx gives to its workers' user. */
static void
give_up_root(void)
{
    struct stat state;

    if (fstat(host.state, &state) < 0)
        err(1, "cannot inspect %s", host.state_path);

    uid_t uid = state.st_uid != 0 ? state.st_uid : NOBODY;
    gid_t gid = state.st_gid != 0 ? state.st_gid : NOBODY;

    cgroup_tree_make(host.state_path, getpid(), uid, gid, &host.why_no_cgroups);

    if (fchown(host.state, uid, gid) < 0 || !host_become(uid, gid))
        err(1, "cannot give up root");
}

/* The descriptor stays open for life, and so the lock is held. */
static bool
take_lock(void)
{
    struct flock whole = {.l_type = F_WRLCK};
    int lock =
        openat(host.state, HELPER_LOCK_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (lock < 0)
        err(1, "cannot open %s/" HELPER_LOCK_NAME, host.state_path);
    if (fcntl(lock, F_SETLK, &whole) < 0)
        return false;

    /* The pid is for people. A full disk must not keep the helper from serving. */
    if (ftruncate(lock, 0) == 0)
        dprintf(lock, "%d\n", getpid());
    return true;
}

static void
find_cgroups(void)
{
    AUTO_BUFFER struct buffer ignored = {0};

    if (cgroup_tree_open(&host.cgroups, host.state_path, &ignored) || host.why_no_cgroups.size > 0)
        return;
    if (cgroup_tree_make(host.state_path, getpid(), getuid(), getgid(), &host.why_no_cgroups))
        cgroup_tree_open(&host.cgroups, host.state_path, &host.why_no_cgroups);
}

bool
host_lock(const char *state_path)
{
    host.state_path = state_path;
    host.libexec = host_open_own_folder();
    host.started_as_root = geteuid() == 0;

    if (mkdir(state_path, 0700) < 0 && errno != EEXIST)
        err(1, "cannot make %s", state_path);
    host.state = open(state_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (host.state < 0 || !roots_set_state(host.state))
        err(1, "cannot open %s", state_path);

    if (host.started_as_root)
        give_up_root();
    if (!take_lock())
        return false;

    const struct passwd *user = getpwuid(getuid());
    if (user) {
        host.login = strdup(user->pw_name);
        host.home = strdup(user->pw_dir);
    }
    find_cgroups();
    return true;
}

static bool
pin_libexec(void)
{
    AUTO_FD int installed = fd_take(&host.libexec);

    host.libexec = mount_tmpfs(LIBEXEC_SIZE);
    if (host.libexec < 0)
        return false;

    for (const char *const *part = host_parts; *part; part++) {
        if (!tree_copy(installed, *part, host.libexec, *part))
            return false;
    }
    return faccessat(host.libexec, "miniapp-jailer", X_OK, 0) == 0 &&
           faccessat(host.libexec, "guest", X_OK, 0) == 0;
}

/*
 * Only a folder of the new mount namespace can be cloned from. The working directory moves there,
 * which a descriptor does not, and the helper's user may have no way to the folder by its path.
 */
static bool
enter_with_state(void)
{
    AUTO_FD int outside = host.state;
    bool entered = fchdir(outside) == 0 && unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0;
    int cause = errno;

    host.was_denied_userns = !entered;
    host.state = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (host.state < 0 || chdir("/") < 0)
        err(1, "cannot open %s", host.state_path);

    errno = cause;
    return entered;
}

void
host_enter_namespaces(void)
{
    uid_t uid = getuid();
    gid_t gid = getgid();

    if (!enter_with_state() || !userns_map(uid, gid) || !capability_keep_for_building()) {
        buffer_printf(&host.why_no_jails,
                      "cannot enter a user namespace: %s; allow unprivileged user namespaces "
                      "(the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone, "
                      "an AppArmor profile on Ubuntu, a container's seccomp profile); "
                      "miniappd --check says which",
                      strerror(errno));
    } else if (!pin_libexec()) {
        buffer_printf(&host.why_no_jails,
                      "cannot load miniapp-jailer and guest/, which belong beside miniappd: %s",
                      strerror(errno));
    }
}

bool
host_retry_namespaces(void)
{
    if (!host.was_denied_userns)
        return false;

    buffer_free(&host.why_no_jails);
    host_enter_namespaces();
    return host.why_no_jails.size == 0;
}

int
host_find_helper(const char *state_path)
{
    struct flock holder = {.l_type = F_WRLCK};
    AUTO_FD int state = open(state_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FD int lock = file_open_beneath(state, HELPER_LOCK_NAME, O_RDONLY | O_NONBLOCK);

    if (lock < 0 || fcntl(lock, F_GETLK, &holder) < 0 || holder.l_type == F_UNLCK)
        return -1;
    return pidfd_open(holder.l_pid, 0);
}
