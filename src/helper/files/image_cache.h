/*
 * The built dependency sets on this machine. Format 1, in the state folder:
 *
 *     sandboxes/1/KEY-VERSION/packages/      what a jail sees at /opt/sandbox; never changed
 *     sandboxes/1/KEY-VERSION/manifest.json  {"provides": [top-level names], "bytes": N}
 *     sandboxes/scratch/                     images on their way in or out
 *
 * KEY names a set in the catalogue, and VERSION the interpreter that it was built for.
 */

#ifndef MINIAPP_HELPER_FILES_IMAGE_CACHE_H
#define MINIAPP_HELPER_FILES_IMAGE_CACHE_H

#include "base/buffer.h"
#include "base/list.h"

#include <jansson.h>
#include <stdint.h>

#define IMAGES_FOLDER  "sandboxes/1"
#define IMAGES_SCRATCH "sandboxes/scratch"

#define IMAGE_KEY_SIZE  64 /* hexadecimal digits */
#define IMAGE_MAX_BYTES ((uint64_t)1 << 30)

struct image_name {
    char text[IMAGE_KEY_SIZE + 34];
};

struct image {
    struct list node;
    struct image_name name;
    json_t *provides;
    uint64_t bytes;
    uint64_t wanted_us;
    size_t users;
    bool is_unwanted; /* no sandbox refers to it */
};

struct image_name image_name_of(const char *key, struct span version);

/* Reads what an earlier helper left, once. */
void images_open(void);

/* NULL if it is not here. Otherwise it stays until image_put(). */
struct image *image_get(const struct image_name *name);
struct image *image_hold(struct image *image);
void image_put(struct image *image);

bool image_exists(const struct image_name *name);
int image_open_packages(const struct image *image);

/* A name for a folder in the scratch folder that no other has. */
struct image_name image_new_draft(void);

/* For a subtask: copies `path` from a jail, which is hostile, into the draft. */
bool image_stage(const struct image_name *draft, int jail_folder, const char *path,
                 const json_t *provides);

/* Moves the draft into place in one step, unless that image is there already. */
bool image_publish(const struct image_name *draft, const struct image_name *name);

/* Removes what is left of it. */
void image_discard(const struct image_name *draft);

/* Releases the images from before `asked_us` whose key is not a member of `keys`. */
void images_keep_only(const json_t *keys, uint64_t asked_us);

#endif
