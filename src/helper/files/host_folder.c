#include "helper/files/host_folder.h"

#include "base/buffer.h"
#include "base/folder.h"
#include "confine/roots.h"

#include <errno.h>
#include <fcntl.h>

static int
open_base(const struct host_folder *folder)
{
    return open(folder->base, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int
host_folder_open(const struct host_folder *folder)
{
    AUTO_FD int base = open_base(folder);
    AUTO_FD int opened =
        base < 0 ? -1 : file_open_beneath(base, folder->beneath, O_PATH | O_DIRECTORY);

    return opened >= 0 && roots_allow(opened) ? fd_take(&opened) : -1;
}

/* Each new folder is made in one that was opened and allowed. */
static int
make_within_roots(const struct host_folder *folder)
{
    int opened = host_folder_open(folder);
    if (opened >= 0 || errno != ENOENT)
        return opened;

    struct host_folder above = *folder;
    const char **path = *folder->beneath ? &above.beneath : &above.base;
    const char *slash = strrchr(*path, '/');
    const char *name = slash ? slash + 1 : *path;
    AUTO_BUFFER struct buffer rest = {0};

    if (**path == '\0')
        return -1;

    buffer_add(&rest, (struct span){*path, slash ? (size_t)(slash - *path) : 0});
    *path = slash && slash == above.base ? "/" : buffer_string(&rest);

    AUTO_FD int parent = rest.failed ? -1 : make_within_roots(&above);
    AUTO_FD int made = parent < 0 ? -1 : folder_make_beneath(parent, name);
    return made >= 0 && roots_allow(made) ? fd_take(&made) : -1;
}

int
host_folder_make(const struct host_folder *folder)
{
    if (roots_are_set())
        return make_within_roots(folder);

    AUTO_FD int base = open_base(folder);

    if (base < 0 && errno == ENOENT && folder_make(AT_FDCWD, folder->base))
        base = open_base(folder);
    return base < 0 ? -1 : folder_make_beneath(base, folder->beneath);
}
