#include "helper/files/local.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The ids of the mounts on such file systems. statfs(2) would wait for the others. */
static struct {
    FILE *table;
    struct buffer ids;
} mounts;

static bool
is_local_type(const char *type)
{
    static const char *const types[] = {"bcachefs", "btrfs", "erofs",   "ext2",  "ext3",
                                        "ext4",     "f2fs",  "overlay", "ramfs", "rootfs",
                                        "squashfs", "tmpfs", "xfs",     "zfs"};

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(type, types[i]) == 0)
            return true;
    }
    return false;
}

static void
read_mounts_if_changed(void)
{
    char *line = NULL;
    size_t capacity = 0;

    if (!mounts.table)
        mounts.table = fopen("/proc/self/mountinfo", "re");
    else if (poll(&(struct pollfd){fileno(mounts.table), POLLPRI}, 1, 0) == 0)
        return;
    if (!mounts.table)
        return;

    buffer_free(&mounts.ids);
    for (rewind(mounts.table); getline(&line, &capacity, mounts.table) > 0;) {
        uint64_t id = strtoull(line, NULL, 10);
        const char *tail = strstr(line, " - ");
        char type[16];

        if (tail && sscanf(tail, " - %15s", type) == 1 && is_local_type(type))
            buffer_add(&mounts.ids, (struct span){(const char *)&id, sizeof id});
    }
    free(line);
}

static bool
is_on_local_mount(int fd)
{
    struct statx status;

    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) < 0)
        return false;

    read_mounts_if_changed();
    for (size_t at = 0; at < mounts.ids.size; at += sizeof status.stx_mnt_id) {
        if (memcmp(mounts.ids.data + at, &status.stx_mnt_id, sizeof status.stx_mnt_id) == 0)
            return true;
    }
    return false;
}

/* The base is followed through the kernel's cache alone, and the rest within its file system. */
bool
folder_is_local(const struct host_folder *folder)
{
    AUTO_FD int base = file_open_resolving(AT_FDCWD, folder->base, O_PATH, RESOLVE_CACHED);

    if (base < 0)
        return errno == ENOENT;
    if (!is_on_local_mount(base))
        return false;

    AUTO_FD int beneath = file_open_resolving(
        base, folder->beneath, O_PATH, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
    return beneath >= 0 || errno != EXDEV;
}
