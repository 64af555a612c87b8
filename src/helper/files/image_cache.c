#include "helper/files/image_cache.h"

#include "base/folder.h"
#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/core/policy.h"
#include "helper/core/subtask.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Beyond either, the image that was used longest ago goes, and is made again when needed. */
#define MAX_TOTAL_BYTES ((uint64_t)10 << 30)
#define MAX_IMAGES      1000

#define MANIFEST "manifest.json"

/* In the scratch folder, this marks what may be removed at any time. */
#define RUBBISH "rubbish-"

static struct list images = LIST_INIT(images); /* last used last */
static struct subtask sweeper;
static bool has_rubbish;

struct path {
    char text[sizeof IMAGES_SCRATCH + sizeof(struct image_name) + 32];
};

static struct path
path_of(const char *folder, const struct image_name *name, const char *part)
{
    struct path path;

    snprintf(path.text, sizeof path.text, "%s/%s/%s", folder, name->text, part);
    return path;
}

struct image_name
image_name_of(const char *key, struct span version)
{
    struct image_name name;
    size_t size = (size_t)snprintf(name.text, sizeof name.text, "%.*s-", IMAGE_KEY_SIZE, key);

    /* The key comes from a store that a peer names, and must not become a path. */
    for (char *slash; (slash = strchr(name.text, '/'));)
        *slash = '_';

    for (size_t i = 0; i < version.size && size + 1 < sizeof name.text; i++) {
        if (isalnum((unsigned char)version.data[i]) || version.data[i] == '.')
            name.text[size++] = version.data[i];
    }
    name.text[size] = '\0';
    return name;
}

static void
sweep(struct subtask *subtask, struct buffer *product)
{
    AUTO_DIR DIR *scratch = folder_open(host.state, IMAGES_SCRATCH);

    (void)subtask;
    (void)product;
    for (struct dirent *entry; scratch && (entry = folder_next(scratch));) {
        if (strncmp(entry->d_name, RUBBISH, strlen(RUBBISH)) == 0)
            tree_remove(dirfd(scratch), entry->d_name);
    }
}

static void start_sweeper(void);

static void
on_swept(struct subtask *subtask, int product)
{
    (void)subtask;
    fd_close(&product);
    start_sweeper();
}

static void
start_sweeper(void)
{
    static const struct subtask_kind kind = {sweep, on_swept};

    if (has_rubbish && !subtask_runs(&sweeper))
        has_rubbish = !subtask_start(&sweeper, &kind, &host.state, 1);
}

/* The rename is all that the loop does, and after it no run can find the folder. */
static void
throw_away(int folder, const char *path)
{
    static unsigned serial;
    struct path rubbish;

    snprintf(rubbish.text, sizeof rubbish.text, IMAGES_SCRATCH "/" RUBBISH "%llu-%u",
             (unsigned long long)now_us(), ++serial);
    if (renameat(folder, path, host.state, rubbish.text) < 0 && errno != ENOENT)
        log_line(LEVEL_WARN, "cannot remove the build %s: %s", path, strerror(errno));

    has_rubbish = true;
    start_sweeper();
}

static void
release(struct image *image)
{
    throw_away(host.state, path_of(IMAGES_FOLDER, &image->name, "").text);
    list_remove(&image->node);
    json_decref(image->provides);
    free(image);
}

static bool
add(const struct image_name *name)
{
    AUTO_FD int file =
        openat(host.state, path_of(IMAGES_FOLDER, name, MANIFEST).text, O_RDONLY | O_CLOEXEC);
    struct span text = NO_BYTES;
    json_t *provides;
    json_int_t bytes;

    if (file < 0 || !file_map(file, &text))
        return false;

    json_auto_t *manifest = json_loadb(text.data, text.size, 0, NULL);
    file_unmap(&text);
    if (json_unpack(manifest, "{s:o, s:I}", "provides", &provides, "bytes", &bytes) != 0)
        return false;

    struct image *image = allocate(sizeof *image);
    image->name = *name;
    image->provides = json_incref(provides);
    image->bytes = (uint64_t)bytes;
    image->wanted_us = now_us();
    list_append(&images, &image->node);
    return true;
}

void
images_open(void)
{
    static bool is_open;

    if (is_open)
        return;
    is_open = true;

    AUTO_DIR DIR *scratch = folder_open(host.state, IMAGES_SCRATCH);
    AUTO_DIR DIR *kept = folder_open(host.state, IMAGES_FOLDER);
    struct image_name name;

    for (struct dirent *entry; scratch && (entry = folder_next(scratch));) {
        if (strncmp(entry->d_name, RUBBISH, strlen(RUBBISH)) != 0)
            throw_away(dirfd(scratch), entry->d_name);
        has_rubbish = true;
    }
    for (struct dirent *entry; kept && (entry = folder_next(kept));) {
        if (snprintf(name.text, sizeof name.text, "%s", entry->d_name) >= (int)sizeof name.text ||
            !add(&name))
            throw_away(dirfd(kept), entry->d_name);
    }
    start_sweeper();
}

struct image *
image_hold(struct image *image)
{
    if (image) {
        image->users++;
        list_append(&images, &image->node);
    }
    return image;
}

struct image *
image_get(const struct image_name *name)
{
    LIST_EACH (image, &images, struct image, node) {
        if (strcmp(image->name.text, name->text) == 0) {
            image->is_unwanted = false;
            image->wanted_us = now_us();
            return image_hold(image);
        }
    }
    return NULL;
}

void
image_put(struct image *image)
{
    if (image && --image->users == 0 && image->is_unwanted)
        release(image);
}

bool
image_exists(const struct image_name *name)
{
    struct image *image = image_get(name);

    image_put(image);
    return image != NULL;
}

int
image_open_packages(const struct image *image)
{
    return file_open_beneath(host.state, path_of(IMAGES_FOLDER, &image->name, "packages").text,
                             O_PATH | O_DIRECTORY);
}

struct image_name
image_new_draft(void)
{
    static unsigned serial;
    struct image_name draft;

    snprintf(draft.text, sizeof draft.text, "draft-%u", ++serial);
    return draft;
}

bool
image_stage(const struct image_name *draft, int jail_folder, const char *path,
            const json_t *provides)
{
    AUTO_BUFFER struct buffer manifest = {0};
    AUTO_FD int scratch = folder_make_beneath(host.state, IMAGES_SCRATCH);
    AUTO_FD int staged = scratch >= 0 && folder_make(scratch, draft->text)
                             ? file_open_beneath(scratch, draft->text, O_RDONLY | O_DIRECTORY)
                             : -1;
    uint64_t room = IMAGE_MAX_BYTES;

    if (staged < 0 || !tree_copy_within(jail_folder, path, staged, "packages", &room))
        return false;

    buffer_add_string(&manifest, "{\"provides\":");
    buffer_add_json(&manifest, provides);
    buffer_printf(&manifest, ",\"bytes\":%llu}", (unsigned long long)(IMAGE_MAX_BYTES - room));

    /* On disk before it gets its name, so that a power cut leaves no hollow image. */
    return file_create(staged, MANIFEST, buffer_string(&manifest)) && syncfs(staged) == 0;
}

void
image_discard(const struct image_name *draft)
{
    throw_away(host.state, path_of(IMAGES_SCRATCH, draft, "").text);
}

static void
make_room(void)
{
    uint64_t bytes = 0;
    size_t count = 0;

    LIST_EACH (image, &images, struct image, node) {
        bytes += image->bytes;
        count++;
    }
    LIST_EACH (image, &images, struct image, node) {
        if (bytes <= MAX_TOTAL_BYTES && count <= MAX_IMAGES)
            return;
        if (image->users == 0 && image->node.next != &images) {
            bytes -= image->bytes;
            count--;
            release(image);
        }
    }
}

bool
image_publish(const struct image_name *draft, const struct image_name *name)
{
    if (image_exists(name))
        return true;

    if (!folder_make(host.state, IMAGES_FOLDER) ||
        renameat(host.state, path_of(IMAGES_SCRATCH, draft, "").text, host.state,
                 path_of(IMAGES_FOLDER, name, "").text) < 0 ||
        !add(name))
        return false;

    make_room();
    return true;
}

void
images_keep_only(const json_t *keys, uint64_t asked_us)
{
    LIST_EACH (image, &images, struct image, node) {
        if (image->wanted_us >= asked_us)
            continue;

        char key[IMAGE_KEY_SIZE + 1] = "";

        memcpy(key, image->name.text, IMAGE_KEY_SIZE);
        image->is_unwanted = !json_object_get(keys, key);
        if (image->is_unwanted && image->users == 0)
            release(image);
    }
}
