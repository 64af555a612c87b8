/*
 * The built dependency sets on this machine. Format 1, in the state folder:
 *
 *     sandboxes/1/KEY-VERSION/packages/      what a jail sees at /opt/sandbox; never changed
 *     sandboxes/1/KEY-VERSION/manifest.json  {"provides": [top-level names], "bytes": N}
 *     sandboxes/scratch/                     builds on their way in or out
 *
 * KEY names a set in the catalogue, and VERSION the interpreter that it was built for.
 */

#ifndef MINIAPP_HELPER_FILES_IMAGE_CACHE_H
#define MINIAPP_HELPER_FILES_IMAGE_CACHE_H

#include "base/buffer.h"
#include "base/list.h"

#include <jansson.h>
#include <stdint.h>

#define BUILDS_FOLDER  "sandboxes/1"
#define BUILDS_SCRATCH "sandboxes/scratch"

#define BUILD_KEY_SIZE  64 /* hexadecimal digits */
#define BUILD_MAX_BYTES ((uint64_t)1 << 30)

struct build_name {
    char text[BUILD_KEY_SIZE + 34];
};

struct build {
    struct list node;
    struct build_name name;
    json_t *provides;
    uint64_t bytes;
    uint64_t wanted_us;
    size_t users;
    bool is_unwanted; /* no sandbox refers to it */
};

struct build_name build_name_of(const char *key, struct span version);

/* Reads what an earlier helper left, once. */
void builds_open(void);

/* NULL if it is not here. Otherwise it stays until builds_put(). */
struct build *builds_get(const struct build_name *name);
struct build *builds_hold(struct build *build);
void builds_put(struct build *build);

bool builds_has(const struct build_name *name);
int builds_open_packages(const struct build *build);

/* A name for a folder in the scratch folder that no other has. */
struct build_name builds_new_draft(void);

/* For a task: copies `path` from a jail, which is hostile, into the draft. */
bool builds_stage(const struct build_name *draft, int jail_folder, const char *path,
                  const json_t *provides);

/* Moves the draft into place in one step, unless that build is there already. */
bool builds_publish(const struct build_name *draft, const struct build_name *name);

/* Removes what is left of it. */
void builds_discard(const struct build_name *draft);

/* Releases the builds from before `asked_us` whose key is not a member of `keys`. */
void builds_keep_only(const json_t *keys, uint64_t asked_us);

#endif
