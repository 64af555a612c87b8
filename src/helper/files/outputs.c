#include "helper/files/outputs.h"

#include "base/folder.h"
#include "base/utf8.h"
#include "helper/core/loop.h"
#include "protocol/jail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define MAX_FILES      1000
#define MAX_SEGMENTS   4000 /* in all names together, since each may be a folder on disk */
#define MAX_DEPTH      16
#define MAX_NAME       1024
#define MAX_CANDIDATES 10000
#define MAX_VISITS     100000
#define QUICK_VISITS   32

/* Far more than a tick. It is reached only if the clock is set back. */
#define CLOCK_WAIT_US 50000
#define CLOCK_POLL_NS 250000

#define FOLDER_NAME (&JAIL_OUTPUTS[sizeof "/tmp"])

struct walk {
    struct artifact_list *found;
    size_t capacity;
    size_t visits_left;
    bool is_over;
    char path[MAX_NAME + 1];
};

/* Where a walk is. */
struct level {
    size_t path_size;
    unsigned depth;
    uint64_t since_ns;
};

static void walk_folder(struct walk *walk, int parent, const char *name, struct level level);

static void
give_up(struct walk *walk)
{
    walk->found->cut = true;
    walk->is_over = true;
}

/* False if the path cannot name an artifact. */
static bool
extend_path(struct walk *walk, struct level *level, const char *name)
{
    size_t room = sizeof walk->path - level->path_size;
    size_t size = (size_t)snprintf(walk->path + level->path_size, room, "%s%s",
                                   level->depth > 0 ? "/" : "", name);

    level->path_size += size;
    level->depth++;
    return size < room && level->depth <= MAX_DEPTH && utf8_valid(span_of(name));
}

static void
visit_file(struct walk *walk, const char *name, const struct stat *status, struct level level)
{
    struct artifact_list *found = walk->found;

    if (nanoseconds(status->st_ctim) <= level.since_ns)
        return;

    if (!S_ISREG(status->st_mode) || !(status->st_mode & S_IRUSR) ||
        !extend_path(walk, &level, name)) {
        found->cut = true;
        return;
    }

    char *copy = found->count < walk->capacity ? strdup(walk->path) : NULL;
    if (copy)
        found->files[found->count++] =
            (struct artifact){copy, (uint64_t)status->st_size, level.depth};
    else
        give_up(walk);
}

static void
visit_folder(struct walk *walk, int parent, const char *name, const struct stat *status,
             struct level level)
{
    uint64_t changed_ns = nanoseconds(status->st_ctim);

    /* A folder that was moved here brings files that are new here, whatever their own times. */
    if (changed_ns > level.since_ns && nanoseconds(status->st_mtim) <= level.since_ns)
        level.since_ns = 0;

    if (extend_path(walk, &level, name))
        walk_folder(walk, parent, name, level);
    else
        walk->found->cut = true;
}

/* Visits either the subfolders or all the rest. Returns whether it passed over any entry. */
static bool
visit_entries(struct walk *walk, DIR *folder, bool subfolders, struct level level)
{
    bool has_others = false;
    struct stat status;

    for (struct dirent *entry; !walk->is_over && (entry = folder_next(folder));) {
        if (walk->visits_left-- == 0)
            give_up(walk);
        else if ((entry->d_type == DT_DIR) != subfolders)
            has_others = true;
        else if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            walk->found->cut |= errno != ENOENT;
        else if (subfolders)
            visit_folder(walk, dirfd(folder), entry->d_name, &status, level);
        else
            visit_file(walk, entry->d_name, &status, level);
    }
    return has_others;
}

/* A folder's own files come first, so that a crowded subfolder does not hide them. */
static void
walk_folder(struct walk *walk, int parent, const char *name, struct level level)
{
    AUTO_DIR DIR *folder = folder_open_beneath(parent, name);

    if (!folder) {
        walk->found->cut |= errno != ENOENT;
    } else if (visit_entries(walk, folder, false, level)) {
        rewinddir(folder);
        visit_entries(walk, folder, true, level);
    }
}

bool
outputs_are_unchanged(int tmp, uint64_t since_ns)
{
    /* With no room for any, the first new file ends the walk. */
    struct artifact_list found = {0};
    struct walk walk = {.found = &found, .visits_left = QUICK_VISITS};

    walk_folder(&walk, tmp, FOLDER_NAME, (struct level){.since_ns = since_ns});
    return !found.cut;
}

static int
by_name(const void *a, const void *b)
{
    return strverscmp(((const struct artifact *)a)->name, ((const struct artifact *)b)->name);
}

static int
by_depth(const void *a, const void *b)
{
    int order = (int)((const struct artifact *)a)->depth - (int)((const struct artifact *)b)->depth;

    return order ? order : by_name(a, b);
}

static void
keep_what_fits(struct artifact_list *outputs, uint64_t room)
{
    size_t kept = 0;
    size_t segments = 0;

    for (size_t i = 0; i < outputs->count; i++) {
        struct artifact file = outputs->files[i];

        if (kept < MAX_FILES && file.size <= room && segments + file.depth <= MAX_SEGMENTS) {
            segments += file.depth;
            room -= file.size;
            outputs->files[kept++] = file;
        } else {
            outputs->cut = true;
            free(file.name);
        }
    }
    outputs->count = kept;
}

void
outputs_list(struct artifact_list *outputs, int tmp, uint64_t since_ns, uint64_t max_bytes)
{
    struct walk walk = {.found = outputs, .capacity = MAX_CANDIDATES, .visits_left = MAX_VISITS};

    outputs->files = allocate(MAX_CANDIDATES * sizeof *outputs->files);
    walk_folder(&walk, tmp, FOLDER_NAME, (struct level){.since_ns = since_ns});

    qsort(outputs->files, outputs->count, sizeof *outputs->files, by_depth);
    keep_what_fits(outputs, max_bytes);
    qsort(outputs->files, outputs->count, sizeof *outputs->files, by_name);
}

int
outputs_open(int tmp, const struct artifact *file)
{
    char path[sizeof JAIL_OUTPUTS + MAX_NAME];
    struct stat status;

    snprintf(path, sizeof path, "%s/%s", FOLDER_NAME, file->name);

    /* It may have become a FIFO. */
    AUTO_FD int fd = file_open_beneath(tmp, path, O_RDONLY | O_NONBLOCK);
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? fd_take(&fd) : -1;
}

static void
free_artifact(struct artifact *file)
{
    free(file->name);
    buffer_free(&file->url);
    buffer_free(&file->content);
}

void
outputs_drop(struct artifact_list *outputs, size_t index)
{
    struct artifact *file = &outputs->files[index];

    free_artifact(file);
    memmove(file, file + 1, (--outputs->count - index) * sizeof *file);
    outputs->cut = true;
}

void
outputs_free(struct artifact_list *outputs)
{
    for (size_t i = 0; i < outputs->count; i++)
        free_artifact(&outputs->files[i]);
    free(outputs->files);
    *outputs = (struct artifact_list){0};
}

/* Files are stamped by the coarse clock, which is a tick behind. */
void
outputs_await_clock(uint64_t moment_ns)
{
    uint64_t deadline_us = now_us() + CLOCK_WAIT_US;

    while (clock_ns(CLOCK_REALTIME_COARSE) <= moment_ns && now_us() < deadline_us)
        nanosleep(&(struct timespec){.tv_nsec = CLOCK_POLL_NS}, NULL);
}
