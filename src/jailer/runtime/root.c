/*
 * The jailer's root. The template runs in it, so it looks like a jail's, and each jail binds its
 * read-only folders from here. The host's tree is gone before any interpreter starts.
 */

#include "base/folder.h"
#include "confine/roots.h"
#include "jailer/runtime/runtime.h"

#include "base/file.h"
#include "confine/failure.h"
#include "confine/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ROOT_SIZE     ((uint64_t)256 << 20)
#define MAX_SHARED    64
#define MAX_LINK_HOPS 16

/* A path that every jail gets. */
struct shared {
    char *path;
    char *link; /* if it is a link, its target */
    uint64_t attributes;
};

static struct shared shared[MAX_SHARED];
static size_t shared_count;

static void
share(const char *path, const char *link, uint64_t attributes)
{
    errno = 0;
    must(shared_count < MAX_SHARED, "mount more than %d folders for a runtime", MAX_SHARED);
    shared[shared_count++] = (struct shared){strdup(path), link ? strdup(link) : NULL, attributes};
}

static bool
is_shared(const char *path)
{
    for (size_t i = 0; i < shared_count; i++) {
        if (path_within(path, shared[i].path))
            return true;
    }
    return false;
}

static void
cover_hidden(const char *folder, int source, const json_t *hidden)
{
    char real_folder[PATH_MAX];
    char real_path[PATH_MAX];
    size_t index;
    const json_t *path;

    must(fd_path(source, real_folder), "resolve %s", folder);

    json_array_foreach (hidden, index, path) {
        const char *rest = realpath(json_string_value(path), real_path)
                               ? path_within(real_path, real_folder)
                               : NULL;
        AUTO_BUFFER struct buffer target = {0};

        if (!rest || !*rest)
            continue;

        /* One hidden folder may be inside another. */
        buffer_printf(&target, "%s%s", folder + 1, rest);
        must(mount_cover(AT_FDCWD, buffer_string(&target)) || errno == ENOENT, "hide %s",
             real_path);
    }
}

/* The host's tree is still there, so a path that is not trusted must not leave the new root. */
static int
make_mount_point(const char *path)
{
    if (roots_are_set())
        return folder_make_beneath(AT_FDCWD, path + 1);
    return folder_make(AT_FDCWD, path + 1) ? open(path + 1, O_PATH | O_CLOEXEC) : -1;
}

static void
share_folder(const struct runtime *runtime, const char *path, bool is_system)
{
    if (is_shared(path))
        return;

    AUTO_FD int source = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (source >= 0 && !is_system && !roots_allow(source)) {
        errno = 0;
        fail("mount %s for the %s runtime: %s", path, runtime->language->name,
             roots_strerror(OUTSIDE_ROOTS));
    }

    AUTO_FD int tree = source < 0 ? -1 : mount_clone(source, "", MOUNT_READ_ONLY);
    AUTO_FD int target = tree < 0 ? -1 : make_mount_point(path);

    must(target >= 0 && mount_attach(tree, target, ""), "mount %s for the %s runtime", path,
         runtime->language->name);
    cover_hidden(path, source, runtime->hidden);
    share(path, NULL, MOUNT_READ_ONLY);
}

static void
share_host_folder(const struct runtime *runtime, const char *path)
{
    share_folder(runtime, path, false);
}

/* With a merged /usr, these are links into it. */
static void
share_system(const struct runtime *runtime)
{
    static const char *const paths[] = {"/usr", "/bin", "/sbin", "/lib", "/lib64"};

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char link[PATH_MAX] = "";

        if (readlink(paths[i], link, sizeof link - 1) > 0) {
            must(symlink(link, paths[i] + 1) == 0, "link %s", paths[i]);
            share(paths[i], link, 0);
        } else if (errno != ENOENT) {
            share_folder(runtime, paths[i], true);
        }
    }
}

static bool
holds(const char *folder, const char *name, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && access(path, F_OK) == 0;
}

/* A venv or a conda prefix goes in whole. Any other prefix may be somebody's home folder. */
static void
share_prefix(const struct runtime *runtime, const char *bin)
{
    const char *prefix = dirname(strdupa(bin));
    char path[PATH_MAX];

    if (holds(prefix, "pyvenv.cfg", path) || holds(prefix, "conda-meta", path))
        share_host_folder(runtime, prefix);
    if (strcmp(bin, "/") != 0)
        share_host_folder(runtime, bin);
    if (strcmp(basename(strdupa(bin)), "bin") == 0 && strcmp(prefix, "/") != 0 &&
        holds(prefix, "lib", path))
        share_host_folder(runtime, path);
}

/* A venv's interpreter is a link to another, which needs its own prefix. */
static void
share_program(const struct runtime *runtime, const char *program, int hops)
{
    const char *bin = dirname(strdupa(program));
    char link[PATH_MAX] = "";
    char next[PATH_MAX];

    must(access(program, X_OK) == 0, "run %s as the helper's user", program);
    share_prefix(runtime, bin);

    if (hops == 0 || readlink(program, link, sizeof link - 1) < 0)
        return;
    if (link[0] == '/' || (holds(bin, link, next) && realpath(next, link)))
        share_program(runtime, link, hops - 1);
}

static void
make_dev(void)
{
    static const char *const devices[] = {"/dev/full", "/dev/null", "/dev/random", "/dev/urandom",
                                          "/dev/zero"};
    static const char *const links[][2] = {
        {"dev/fd", "/proc/self/fd"},
        {"dev/stdin", "/proc/self/fd/0"},
        {"dev/stdout", "/proc/self/fd/1"},
        {"dev/stderr", "/proc/self/fd/2"},
    };

    must(folder_make(AT_FDCWD, "dev/shm"), "make /dev");
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        must(file_create(AT_FDCWD, devices[i] + 1, "") &&
                 mount_bind(devices[i], devices[i] + 1, MOUNT_DEVICES),
             "mount %s", devices[i]);
    }
    for (size_t i = 0; i < COUNT_OF(links); i++)
        must(symlink(links[i][1], links[i][0]) == 0, "link %s", links[i][0]);
}

/* These were opened outside, and name the host's mount. */
static void
reopen_standard_streams(void)
{
    AUTO_FD int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        must(null >= 0 && dup2(null, fd) == fd, "open /dev/null");
}

void
root_enter(const struct runtime *runtime, int libexec)
{
    size_t index;
    const json_t *folder;

    must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "make mounts private");
    must(mount_begin_root(ROOT_SIZE), "mount a root");

    etc_make(runtime->language);
    make_dev();
    must(tree_copy(libexec, "guest", AT_FDCWD, &GUEST_FILES[1]), "copy the runners");
    must(folder_make(AT_FDCWD, &JAIL_OUTPUTS[1]) && folder_make(AT_FDCWD, &JAIL_HOME[1]) &&
             folder_make(AT_FDCWD, &JAIL_INPUTS[1]) && folder_make(AT_FDCWD, "proc"),
         "make folders");

    share("/etc", NULL, MOUNT_READ_ONLY);
    share("/dev", NULL, MOUNT_DEVICES);
    share(GUEST_FILES, NULL, MOUNT_READ_ONLY);
    share_system(runtime);
    json_array_foreach (runtime->mounts, index, folder)
        share_host_folder(runtime, json_string_value(folder));
    share_program(runtime, runtime->program, MAX_LINK_HOPS);

    /* Last, so that a runtime beneath the host's /var is not taken to be there already. */
    share("/var", NULL, MOUNT_READ_ONLY);

    must(mount_proc("proc", true),
         "mount /proc (a container must not mask parts of its own: systempaths=unconfined)");
    must(mount_enter_root(), "change the root");
    reopen_standard_streams();
}

void
root_share(void)
{
    for (const struct shared *item = shared; item < shared + shared_count; item++) {
        const char *target = item->path + 1;

        if (item->link)
            must(symlink(item->link, target) == 0, "link %s", item->path);
        else
            must(folder_make(AT_FDCWD, target) && mount_bind(item->path, target, item->attributes),
                 "mount %s", item->path);
    }
}
