#include "confine/landlock.h"

#include "base/file.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAKE_DEVICES (LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)
#define READ_AND_RUN (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE)

int
landlock_version(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

    return version < 0 ? 0 : (int)version;
}

/* Version 1 has 13 rights. Version 2 adds REFER, and version 3 TRUNCATE. */
static uint64_t
known_rights(int version)
{
    return (UINT64_C(1) << (version < 3 ? 12 + version : 15)) - 1;
}

static bool
grant(int ruleset, const char *path, uint64_t rights)
{
    AUTO_FD int folder = open(path, O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = {.allowed_access = rights, .parent_fd = folder};

    return folder >= 0 &&
           syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool
landlock_confine_to_root(void)
{
    int version = landlock_version();
    if (version == 0)
        return true;

    struct landlock_ruleset_attr handled = {.handled_access_fs = known_rights(version)};
    AUTO_FD int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);

    /*
     * A rule on a mount point lapses once something is mounted there, so the root gets every
     * right and mount flags decide what is writable. /proc/self/exe of a forked guest lies in
     * the template's mount of /usr, which is not beneath this root.
     */
    return ruleset >= 0 && grant(ruleset, "/", handled.handled_access_fs & ~MAKE_DEVICES) &&
           grant(ruleset, "/usr", READ_AND_RUN) &&
           syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}
