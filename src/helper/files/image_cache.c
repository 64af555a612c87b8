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

/* Beyond either, the build that was used longest ago goes, and is made again when needed. */
#define MAX_TOTAL_BYTES ((uint64_t)10 << 30)
#define MAX_BUILDS      1000

#define MANIFEST "manifest.json"

/* In the scratch folder, this marks what may be removed at any time. */
#define RUBBISH "rubbish-"

static struct list builds = LIST_INIT(builds); /* last used last */
static struct task sweeper;
static bool has_rubbish;

struct path {
    char text[sizeof BUILDS_SCRATCH + sizeof(struct build_name) + 32];
};

static struct path
path_of(const char *folder, const struct build_name *name, const char *part)
{
    struct path path;

    snprintf(path.text, sizeof path.text, "%s/%s/%s", folder, name->text, part);
    return path;
}

struct build_name
build_name_of(const char *key, struct span version)
{
    struct build_name name;
    size_t size = (size_t)snprintf(name.text, sizeof name.text, "%.*s-", BUILD_KEY_SIZE, key);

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
sweep(struct task *task, struct buffer *product)
{
    AUTO_DIR DIR *scratch = folder_open(host.state, BUILDS_SCRATCH);

    (void)task;
    (void)product;
    for (struct dirent *entry; scratch && (entry = folder_next(scratch));) {
        if (strncmp(entry->d_name, RUBBISH, strlen(RUBBISH)) == 0)
            tree_remove(dirfd(scratch), entry->d_name);
    }
}

static void start_sweeper(void);

static void
on_swept(struct task *task, int product)
{
    (void)task;
    fd_close(&product);
    start_sweeper();
}

static void
start_sweeper(void)
{
    static const struct task_kind kind = {sweep, on_swept};

    if (has_rubbish && !task_runs(&sweeper))
        has_rubbish = !task_start(&sweeper, &kind, &host.state, 1);
}

/* The rename is all that the loop does, and after it no run can find the folder. */
static void
throw_away(int folder, const char *path)
{
    static unsigned serial;
    struct path rubbish;

    snprintf(rubbish.text, sizeof rubbish.text, BUILDS_SCRATCH "/" RUBBISH "%llu-%u",
             (unsigned long long)now_us(), ++serial);
    if (renameat(folder, path, host.state, rubbish.text) < 0 && errno != ENOENT)
        log_line(LEVEL_WARN, "cannot remove the build %s: %s", path, strerror(errno));

    has_rubbish = true;
    start_sweeper();
}

static void
release(struct build *build)
{
    throw_away(host.state, path_of(BUILDS_FOLDER, &build->name, "").text);
    list_remove(&build->node);
    json_decref(build->provides);
    free(build);
}

static bool
add(const struct build_name *name)
{
    AUTO_FD int file =
        openat(host.state, path_of(BUILDS_FOLDER, name, MANIFEST).text, O_RDONLY | O_CLOEXEC);
    struct span text = NO_BYTES;
    json_t *provides;
    json_int_t bytes;

    if (file < 0 || !file_map(file, &text))
        return false;

    json_auto_t *manifest = json_loadb(text.data, text.size, 0, NULL);
    file_unmap(&text);
    if (json_unpack(manifest, "{s:o, s:I}", "provides", &provides, "bytes", &bytes) != 0)
        return false;

    struct build *build = allocate(sizeof *build);
    build->name = *name;
    build->provides = json_incref(provides);
    build->bytes = (uint64_t)bytes;
    build->wanted_us = now_us();
    list_append(&builds, &build->node);
    return true;
}

void
builds_open(void)
{
    static bool is_open;

    if (is_open)
        return;
    is_open = true;

    AUTO_DIR DIR *scratch = folder_open(host.state, BUILDS_SCRATCH);
    AUTO_DIR DIR *kept = folder_open(host.state, BUILDS_FOLDER);
    struct build_name name;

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

struct build *
builds_hold(struct build *build)
{
    if (build) {
        build->users++;
        list_append(&builds, &build->node);
    }
    return build;
}

struct build *
builds_get(const struct build_name *name)
{
    LIST_EACH (build, &builds, struct build, node) {
        if (strcmp(build->name.text, name->text) == 0) {
            build->is_unwanted = false;
            build->wanted_us = now_us();
            return builds_hold(build);
        }
    }
    return NULL;
}

void
builds_put(struct build *build)
{
    if (build && --build->users == 0 && build->is_unwanted)
        release(build);
}

bool
builds_has(const struct build_name *name)
{
    struct build *build = builds_get(name);

    builds_put(build);
    return build != NULL;
}

int
builds_open_packages(const struct build *build)
{
    return file_open_beneath(host.state, path_of(BUILDS_FOLDER, &build->name, "packages").text,
                             O_PATH | O_DIRECTORY);
}

struct build_name
builds_new_draft(void)
{
    static unsigned serial;
    struct build_name draft;

    snprintf(draft.text, sizeof draft.text, "draft-%u", ++serial);
    return draft;
}

bool
builds_stage(const struct build_name *draft, int jail_folder, const char *path,
             const json_t *provides)
{
    AUTO_BUFFER struct buffer manifest = {0};
    AUTO_FD int scratch = folder_make_beneath(host.state, BUILDS_SCRATCH);
    AUTO_FD int staged = scratch >= 0 && folder_make(scratch, draft->text)
                             ? file_open_beneath(scratch, draft->text, O_RDONLY | O_DIRECTORY)
                             : -1;
    uint64_t room = BUILD_MAX_BYTES;

    if (staged < 0 || !tree_copy_within(jail_folder, path, staged, "packages", &room))
        return false;

    buffer_add_string(&manifest, "{\"provides\":");
    buffer_add_json(&manifest, provides);
    buffer_printf(&manifest, ",\"bytes\":%llu}", (unsigned long long)(BUILD_MAX_BYTES - room));

    /* On disk before it gets its name, so that a power cut leaves no hollow build. */
    return file_create(staged, MANIFEST, buffer_string(&manifest)) && syncfs(staged) == 0;
}

void
builds_discard(const struct build_name *draft)
{
    throw_away(host.state, path_of(BUILDS_SCRATCH, draft, "").text);
}

static void
make_room(void)
{
    uint64_t bytes = 0;
    size_t count = 0;

    LIST_EACH (build, &builds, struct build, node) {
        bytes += build->bytes;
        count++;
    }
    LIST_EACH (build, &builds, struct build, node) {
        if (bytes <= MAX_TOTAL_BYTES && count <= MAX_BUILDS)
            return;
        if (build->users == 0 && build->node.next != &builds) {
            bytes -= build->bytes;
            count--;
            release(build);
        }
    }
}

bool
builds_publish(const struct build_name *draft, const struct build_name *name)
{
    if (builds_has(name))
        return true;

    if (!folder_make(host.state, BUILDS_FOLDER) ||
        renameat(host.state, path_of(BUILDS_SCRATCH, draft, "").text, host.state,
                 path_of(BUILDS_FOLDER, name, "").text) < 0 ||
        !add(name))
        return false;

    make_room();
    return true;
}

void
builds_keep_only(const json_t *keys, uint64_t asked_us)
{
    LIST_EACH (build, &builds, struct build, node) {
        if (build->wanted_us >= asked_us)
            continue;

        build->is_unwanted = !json_object_getn(keys, build->name.text, BUILD_KEY_SIZE);
        if (build->is_unwanted && build->users == 0)
            release(build);
    }
}
