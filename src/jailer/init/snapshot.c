/*
 * Gives each case the same files. Everything is removed and copied anew, since a write through a
 * mapping changes no time that could show it. No guest is alive, so no path changes under us.
 */

#include "jailer/init/init.h"

#include "base/folder.h"
#include "confine/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define FAILURE "remove what an earlier case left"

static const struct {
    const char *path;
    mode_t mode;
} writable[] = {{"tmp", 01777}, {&JAIL_HOME[1], 0755}, {"dev/shm", 0755}};

/* Folders to remove, each named by its number. Moving them here takes any depth without recursion.
 */
struct trash {
    int folder;
    unsigned count;
};

struct number {
    char text[12];
};

static struct number
spell(unsigned number)
{
    struct number spelt;

    snprintf(spelt.text, sizeof spelt.text, "%u", number);
    return spelt;
}

static void
reset_attributes(int folder)
{
    static char names[XATTR_LIST_MAX];
    ssize_t size = flistxattr(folder, names, sizeof names);
    int no_flags = 0;

    /* Labels are the host's, and a guest can set none. */
    must(size >= 0, FAILURE);
    for (const char *name = names; name < names + size; name += strlen(name) + 1)
        must(strncmp(name, "security.", strlen("security.")) == 0 ||
                 fremovexattr(folder, name) == 0,
             FAILURE);

    /* tmpfs has had flags only since Linux 6.0. */
    must((ioctl(folder, FS_IOC_SETFLAGS, &no_flags) == 0 || errno == ENOTTY) &&
             futimens(folder, NULL) == 0,
         FAILURE);
}

/* The folders that `kept` has too are only emptied, since something may be mounted on them. */
static void
empty(int parent, const char *name, mode_t mode, int kept, struct trash *trash)
{
    AUTO_DIR DIR *folder =
        fchmodat(parent, name, mode, 0) == 0 ? folder_open_beneath(parent, name) : NULL;

    must(folder, FAILURE);
    for (struct dirent *entry; (entry = folder_next(folder));) {
        if (entry->d_type != DT_DIR) {
            must(unlinkat(dirfd(folder), entry->d_name, 0) == 0, FAILURE);
            continue;
        }

        AUTO_FD int twin =
            kept < 0 ? -1 : file_open_beneath(kept, entry->d_name, O_PATH | O_DIRECTORY);
        if (twin >= 0)
            empty(dirfd(folder), entry->d_name, 0755, twin, trash);
        else
            must(fchmodat(dirfd(folder), entry->d_name, 0700, 0) == 0 &&
                     renameat(dirfd(folder), entry->d_name, trash->folder,
                              spell(trash->count++).text) == 0,
                 FAILURE);
    }

    if (kept >= 0)
        reset_attributes(dirfd(folder));
}

static bool
copy_all(int from, int to, uint64_t room)
{
    for (size_t i = 0; i < COUNT_OF(writable); i++) {
        if (!tree_copy_within(from, writable[i].path, to, writable[i].path, &room)) {
            must(errno == EFBIG || errno == ENOSPC || errno == EACCES, "copy the program's files");
            return false;
        }
    }
    return true;
}

bool
snapshot_restore(struct snapshot *snapshot, int files)
{
    AUTO_FD int stage = file_open_beneath(files, &INPUTS_STAGE[1], O_PATH);
    struct trash trash = {stage};

    if (!snapshot->is_taken && !copy_all(files, snapshot->store, snapshot->room))
        return false;
    snapshot->is_taken = true;

    for (size_t i = 0; i < COUNT_OF(writable); i++) {
        AUTO_FD int kept = file_open_beneath(snapshot->store, writable[i].path, O_PATH);

        must(kept >= 0 && stage >= 0, FAILURE);
        empty(files, writable[i].path, writable[i].mode, kept, &trash);
    }

    for (unsigned next = 0; next < trash.count; next++) {
        empty(stage, spell(next).text, 0700, -1, &trash);
        must(unlinkat(stage, spell(next).text, AT_REMOVEDIR) == 0, FAILURE);
    }
    return copy_all(snapshot->store, files, snapshot->room);
}
