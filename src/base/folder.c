#include "base/folder.h"

#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_DEPTH 64

DIR *
folder_open_beneath(int parent, const char *path)
{
    AUTO_FD int fd = file_open_beneath(parent, path, O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);

    if (folder)
        fd_take(&fd);
    return folder;
}

/* Makes the folder that holds `path`, and points `name` at the last segment. */
static int
make_above(int parent, const char *path, const char **name)
{
    AUTO_BUFFER struct buffer above = {0};
    const char *slash = strrchr(path, '/');

    *name = slash ? slash + 1 : path;
    buffer_add(&above, (struct span){path, slash ? (size_t)(slash - path) : 0});

    const char *text = buffer_string(&above);
    return above.failed ? -1 : folder_make_beneath(parent, text);
}

int
folder_make_beneath(int parent, const char *path)
{
    const char *name;
    int folder = file_open_beneath(parent, path, O_PATH | O_DIRECTORY);

    if (folder >= 0 || errno != ENOENT || *path == '\0')
        return folder;

    AUTO_FD int above = make_above(parent, path, &name);
    if (above < 0 || (*name && mkdirat(above, name, 0755) < 0 && errno != EEXIST))
        return -1;
    return file_open_beneath(above, name, O_PATH | O_DIRECTORY);
}

int
file_create_beneath(int parent, const char *path)
{
    const char *name;
    AUTO_FD int above = make_above(parent, path, &name);

    return above < 0 ? -1 : file_open_beneath(above, name, O_WRONLY | O_CREAT | O_EXCL);
}

static bool
remove_entry(int parent, const char *name, unsigned depth)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR || depth == MAX_DEPTH)
        return false;

    AUTO_DIR DIR *folder = folder_open_beneath(parent, name);
    if (!folder)
        return false;

    for (struct dirent *entry; (entry = folder_next(folder));) {
        if (!remove_entry(dirfd(folder), entry->d_name, depth + 1))
            return false;
    }
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool
tree_remove(int parent, const char *name)
{
    return remove_entry(parent, name, 0);
}
