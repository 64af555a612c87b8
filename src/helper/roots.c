#include "helper/roots.h"

#include <err.h>

static json_t *roots;

void
roots_add(const char *path)
{
    if (!roots)
        roots = json_array();
    if (path[0] != '/' || json_array_append_new(roots, json_string(path)) < 0)
        errx(2, "--mount-root takes an absolute path in UTF-8, not \"%s\"", path);
}

json_t *
roots_list(void)
{
    return roots;
}
