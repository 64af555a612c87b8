#include "helper/host_folder.h"

#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>

bool
host_folder_read(struct host_folder *folder, const json_t *description)
{
    *folder = (struct host_folder){"", ""};
    errno = EINVAL;
    return json_unpack((json_t *)description, "{s:s, s?s}", "base", &folder->base, "beneath",
                       &folder->beneath) == 0;
}

static int
open_base(const struct host_folder *folder)
{
    return open(folder->base, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int
host_folder_open(const struct host_folder *folder)
{
    AUTO_FD int base = open_base(folder);

    return base < 0 ? -1 : file_open_beneath(base, folder->beneath, O_PATH | O_DIRECTORY);
}

int
host_folder_make(const struct host_folder *folder)
{
    AUTO_FD int base = open_base(folder);

    if (base < 0 && errno == ENOENT && folder_make(AT_FDCWD, folder->base))
        base = open_base(folder);
    return base < 0 ? -1 : folder_make_beneath(base, folder->beneath);
}
