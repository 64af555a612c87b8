/*
 * SQLite opens the store and its journal by name, again and again, and a guest could meanwhile
 * swap a folder on the way for a link. So the name leads through a descriptor of the folder, and
 * SQLite is kept from resolving it. It follows no link in the last segment by itself.
 */

#include "store/db/sqlite_file.h"

#include "base/file.h"
#include "confine/roots.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>

static int folder = -1;
static char pinned[PATH_MAX];
static sqlite3_vfs *usual;

static int
keep_name(sqlite3_vfs *vfs, const char *name, int size, char *full)
{
    (void)vfs;
    return snprintf(full, (size_t)size, "%s", name) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

/* A forged journal can name any file as one to delete after the rollback. */
static int
delete_own(sqlite3_vfs *vfs, const char *name, int sync)
{
    size_t length = strlen(pinned);

    (void)vfs;
    if (strncmp(name, pinned, length) != 0 || strchr(name + length, '/'))
        return SQLITE_IOERR_DELETE;
    return usual->xDelete(usual, name, sync);
}

static const char *
pinning_vfs(void)
{
    static sqlite3_vfs vfs;

    if (!usual && (usual = sqlite3_vfs_find(NULL))) {
        vfs = *usual;
        vfs.zName = "pinned";
        vfs.xFullPathname = keep_name;
        vfs.xDelete = delete_own;
        sqlite3_vfs_register(&vfs, false);
    }
    return "pinned";
}

const char *
sqlite_file_pin(const char *file, const char **vfs)
{
    *vfs = NULL;
    if (!roots_are_set())
        return file;

    errno = ENAMETOOLONG;
    if (strlen(file) >= PATH_MAX / 2)
        return NULL;

    fd_close(&folder);
    folder = open(dirname(strdupa(file)), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || !roots_allow_store(folder))
        return NULL;

    /* With the dot, SQLite can also open the folder itself, to sync it. */
    snprintf(pinned, sizeof pinned, "/proc/self/fd/%d/./%s", folder, basename(strdupa(file)));
    *vfs = pinning_vfs();
    return pinned;
}
