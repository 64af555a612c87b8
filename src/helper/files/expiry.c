#include "helper/files/expiry.h"

#include "base/folder.h"
#include "confine/roots.h"
#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/core/subtask.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPIRY_FOLDER  "saved-artifacts"
#define EXPIRY_VERSION 1
#define ENTRY_SIZE     (sizeof EXPIRY_FOLDER "/18446744073709551615-" + ARTIFACT_SET_ID_DIGITS)

#define NEVER UINT64_MAX

#define BUSY_RETRY_MS    1000
#define FAILURE_RETRY_MS (UINT64_C(10) * 60 * 1000)

/* A writer takes its lock just after it makes the file. */
#define UNLOCKED_GRACE_MS 60000

/* Sweeps keep this far apart, and take at most one part in REST_FACTOR of the time. */
#define MIN_REST_MS 250
#define REST_FACTOR 20

static struct {
    struct subtask subtask;
    struct timer timer;
    uint64_t due_ms;
    uint64_t started_ms;
    uint64_t rest_until_ms;
} sweep = {.due_ms = NEVER};

static void
name_entry(char path[ENTRY_SIZE], const struct artifact_set *set, uint64_t due_ms)
{
    snprintf(path, ENTRY_SIZE, EXPIRY_FOLDER "/%" PRIu64 "-%s", due_ms, artifact_set_id(set));
}

int
expiry_begin(struct artifact_set *set, const struct host_folder *folder)
{
    json_auto_t *record = json_pack("{s:i, s:s, s:s}", "version", EXPIRY_VERSION, "base",
                                    folder->base, "beneath", folder->beneath);
    char path[ENTRY_SIZE];
    uint64_t bits[2];

    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return -1;

    snprintf(set->hidden, sizeof set->hidden, ".%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    name_entry(path, set, 0);

    AUTO_FD int entry = file_create_beneath(host.state, path);
    return entry >= 0 && flock(entry, LOCK_EX) == 0 && json_dumpfd(record, entry, 0) == 0
               ? fd_take(&entry)
               : -1;
}

bool
expiry_commit(const struct artifact_set *set, uint64_t due_ms)
{
    char begun[ENTRY_SIZE];
    char due[ENTRY_SIZE];

    name_entry(begun, set, 0);
    name_entry(due, set, due_ms);
    return renameat(host.state, begun, host.state, due) == 0;
}

/* False if the name is not one of ours. */
static bool
parse_entry(const char *name, struct artifact_set *set, uint64_t *due_ms)
{
    char *end;

    *due_ms = strtoull(name, &end, 10);
    if (*end++ != '-' || strspn(end, "0123456789abcdef") != ARTIFACT_SET_ID_DIGITS ||
        end[ARTIFACT_SET_ID_DIGITS] != '\0')
        return false;

    snprintf(set->hidden, sizeof set->hidden, ".%.*s", ARTIFACT_SET_ID_DIGITS, end);
    return true;
}

/* It is hidden first, so that it also disappears whole. */
static bool
remove_artifact_set(const struct artifact_set *set, const struct host_folder *where)
{
    AUTO_FD int folder = host_folder_open(where);

    if (folder < 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;

    if (folder >= 0) {
        renameat(folder, artifact_set_id(set), folder, set->hidden);
        if (tree_remove(folder, set->hidden) && tree_remove(folder, artifact_set_id(set)))
            return true;
    }

    log_line(LEVEL_WARN, "cannot remove the expired artifacts %s/%s/%s: %s", where->base,
             where->beneath, artifact_set_id(set), roots_strerror(errno));
    return false;
}

/* Returns when to look at the entry again. */
static uint64_t
expire(int list, const char *name, const struct artifact_set *set)
{
    AUTO_FD int entry = file_open_beneath(list, name, O_RDONLY | O_NONBLOCK);
    struct host_folder folder = {.beneath = ""};
    struct stat status;

    /* If it is gone or has no lock, its writer may just have renamed it. */
    if (entry < 0 && errno != ENOENT)
        return unix_ms() + FAILURE_RETRY_MS;
    if (entry < 0 || flock(entry, LOCK_EX | LOCK_NB) < 0 ||
        fstatat(list, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return unix_ms() + BUSY_RETRY_MS;

    json_auto_t *record = json_loadfd(entry, 0, NULL);
    uint64_t abandoned_ms = nanoseconds(status.st_mtim) / NS_PER_MS + UNLOCKED_GRACE_MS;

    if (!record && unix_ms() < abandoned_ms)
        return abandoned_ms;
    if (json_integer_value(json_object_get(record, "version")) > EXPIRY_VERSION)
        return NEVER;
    if (json_unpack(record, "{s:s, s?s}", "base", &folder.base, "beneath", &folder.beneath) == 0 &&
        !remove_artifact_set(set, &folder))
        return unix_ms() + FAILURE_RETRY_MS;

    unlinkat(list, name, 0);
    return NEVER;
}

/* The product is when the next sweep is due. */
static void
remove_expired(struct subtask *subtask, struct buffer *product)
{
    AUTO_DIR DIR *list = folder_open_beneath(host.state, EXPIRY_FOLDER);
    uint64_t next_ms = NEVER;
    uint64_t due_ms;
    struct artifact_set set;

    (void)subtask;
    product->failed = !list && errno != ENOENT;

    for (struct dirent *entry; list && (entry = folder_next(list));) {
        if (!parse_entry(entry->d_name, &set, &due_ms))
            continue;
        if (due_ms <= unix_ms())
            due_ms = expire(dirfd(list), entry->d_name, &set);
        next_ms = MIN(next_ms, due_ms);
    }
    buffer_add(product, (struct span){(char *)&next_ms, sizeof next_ms});
}

static void
on_swept(struct subtask *subtask, int product)
{
    AUTO_FD int owned = product;
    uint64_t now_ms = unix_ms();
    uint64_t took_ms = now_us() / US_PER_MS - sweep.started_ms;
    uint64_t next_ms;

    (void)subtask;
    if (pread(owned, &next_ms, sizeof next_ms, 0) != sizeof next_ms) {
        log_line(LEVEL_WARN, "cannot sweep %s/" EXPIRY_FOLDER, host.state_path);
        next_ms = now_ms + FAILURE_RETRY_MS;
    }

    sweep.rest_until_ms = sweep.started_ms + took_ms + MAX(MIN_REST_MS, took_ms * REST_FACTOR);
    expiry_sweep_at(next_ms);
}

static const struct subtask_kind sweep_kind = {remove_expired, on_swept};

static void
start_sweep(struct timer *timer)
{
    (void)timer;
    sweep.due_ms = NEVER;
    sweep.started_ms = now_us() / US_PER_MS;
    if (!subtask_start(&sweep.subtask, &sweep_kind, &host.state, 1))
        expiry_sweep_at(unix_ms() + BUSY_RETRY_MS);
}

static uint64_t
until(uint64_t moment, uint64_t now)
{
    return moment > now ? moment - now : 0;
}

void
expiry_sweep_at(uint64_t due_ms)
{
    sweep.due_ms = MIN(sweep.due_ms, due_ms);
    if (sweep.due_ms == NEVER || subtask_runs(&sweep.subtask))
        return;

    uint64_t wait_ms = until(sweep.due_ms, unix_ms());
    uint64_t rest_ms = until(sweep.rest_until_ms, now_us() / US_PER_MS);

    timer_start(&sweep.timer, MAX(wait_ms, rest_ms), start_sweep);
}

void
expiry_resume(void)
{
    if (faccessat(host.state, EXPIRY_FOLDER, F_OK, 0) == 0)
        expiry_sweep_at(0);
}
