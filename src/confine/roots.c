#include "confine/roots.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>

enum place {
    IN_ROOT,
    IN_STATE,
    ELSEWHERE,
};

/* {"paths": [...], "state": [device, inode]} */
static json_t *roots;

bool
roots_add(const char *path)
{
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        length--;
    if (!roots)
        roots = json_pack("{s:[]}", "paths");
    return path[0] == '/' &&
           json_array_append_new(json_object_get(roots, "paths"), json_stringn(path, length)) == 0;
}

bool
roots_set_state(int state)
{
    struct stat status;

    return !roots || (fstat(state, &status) == 0 &&
                      json_object_set_new(roots, "state",
                                          json_pack("[I, I]", (json_int_t)status.st_dev,
                                                    (json_int_t)status.st_ino)) == 0);
}

bool
roots_are_set(void)
{
    return roots != NULL;
}

json_t *
roots_export(void)
{
    return roots;
}

void
roots_import(json_t *exported)
{
    json_decref(roots);
    roots = json_is_object(exported) ? json_incref(exported) : NULL;
}

static bool
is_same(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool
is_state(const struct stat *folder)
{
    const json_t *state = json_object_get(roots, "state");

    return json_integer_value(json_array_get(state, 0)) == (json_int_t)folder->st_dev &&
           json_integer_value(json_array_get(state, 1)) == (json_int_t)folder->st_ino;
}

/* A guest that may write in the outer root could put a link in the place of this one. */
static bool
is_nested(const char *path)
{
    size_t index;
    const json_t *outer;

    json_array_foreach (json_object_get(roots, "paths"), index, outer) {
        if (path_within(path, json_string_value(outer)) &&
            strcmp(path, json_string_value(outer)) != 0)
            return true;
    }
    return false;
}

/* Roots are looked up each time, since one may be made after the helper has started. */
static bool
is_root(const struct stat *folder)
{
    size_t index;
    const json_t *root;
    struct stat status;

    json_array_foreach (json_object_get(roots, "paths"), index, root) {
        const char *path = json_string_value(root);

        if (stat(path, &status) == 0 && is_same(folder, &status) && !is_nested(path))
            return true;
    }
    return false;
}

/* Climbs from the folder itself, so that no name has a say. */
static enum place
place_of(int folder)
{
    AUTO_FD int at = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    struct stat below = {0};
    struct stat here;

    while (at >= 0 && fstat(at, &here) == 0) {
        if (is_state(&here))
            return IN_STATE;
        if (is_root(&here))
            return IN_ROOT;

        /* In a jailer the climb ends on the new root, which is mounted over the host's. */
        if (is_same(&here, &below))
            return stat("/", &here) == 0 && is_root(&here) ? IN_ROOT : ELSEWHERE;

        AUTO_FD int left = at;
        at = openat(left, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
        below = here;
    }
    return ELSEWHERE;
}

static bool
verdict(bool allowed)
{
    if (!allowed)
        errno = OUTSIDE_ROOTS;
    return allowed;
}

bool
roots_allow(int folder)
{
    return verdict(!roots || place_of(folder) == IN_ROOT);
}

bool
roots_allow_store(int folder)
{
    return verdict(!roots || place_of(folder) != ELSEWHERE);
}

const char *
roots_strerror(int cause)
{
    return roots && cause == OUTSIDE_ROOTS ? "no --mount-root of miniappd allows it"
                                           : strerror(cause);
}
