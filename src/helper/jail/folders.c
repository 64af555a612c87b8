#include "helper/jail/folders.h"

#include "base/file.h"
#include "confine/roots.h"
#include "helper/files/host_folder.h"
#include "helper/files/local.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_MS 10000

static const struct folder *
end_of(const struct folders *folders)
{
    return folders->items + folders->count;
}

static const struct host_folder *
source_of(const struct folders *folders, const struct folder *folder)
{
    const struct job_spec *spec = &folders->request->spec;

    return folder == folders_samples(folders) ? &spec->app_folder
           : folder == folders_artifacts(folders)
               ? &spec->artifacts.folder
               : &spec->mounts.items[folder - folders_mounts(folders)];
}

/* Not for a job that will be refused, since this could make the very mount that it lacks. */
static int
make_for_artifacts(const struct folders *folders, const struct host_folder *source)
{
    const struct policy *policy = folders->request->policy;

    for (size_t i = 0; i < policy->mounts.count; i++) {
        errno = folders_mounts(folders)[i].cause;
        if (errno != 0 && !policy->mounts.items[i].is_optional)
            return -1;
    }

    AUTO_FD int made = host_folder_make(source);
    return made >= 0 && faccessat(made, ".", W_OK | X_OK, 0) == 0 ? fd_take(&made) : -1;
}

static int
open_samples(const struct host_folder *source)
{
    AUTO_FD int app = host_folder_open(source);

    return app < 0 ? -1 : file_open_beneath(app, "samples", O_RDONLY | O_DIRECTORY);
}

static void
open_one(const struct folders *folders, struct folder *folder)
{
    const struct host_folder *source = source_of(folders, folder);
    struct stat status;

    if (!source->base)
        return;

    AUTO_FD int fd = folder == folders_samples(folders)     ? open_samples(source)
                     : folder == folders_artifacts(folders) ? make_for_artifacts(folders, source)
                                                            : host_folder_open(source);
    if (fd >= 0 && fstat(fd, &status) == 0)
        *folder = (struct folder){fd_take(&fd), 0, status.st_dev, status.st_ino};
    else
        folder->cause = errno;
}

static bool
is_local(const struct folders *folders, const struct folder *folder)
{
    AUTO_BUFFER struct buffer beneath = {0};
    struct host_folder source = *source_of(folders, folder);

    if (!source.base)
        return true;
    if (folder == folders_samples(folders)) {
        buffer_printf(&beneath, "%s%ssamples", source.beneath, *source.beneath ? "/" : "");
        source.beneath = buffer_string(&beneath);
    }
    return folder_is_local(&source);
}

/* Each folder is compared with the mount roots, which are looked up for that. */
static bool
all_are_local(const struct folders *folders)
{
    size_t index;
    const json_t *root;
    bool names_any = false;

    for (struct folder *folder = folders->items; folder < end_of(folders); folder++) {
        if (!is_local(folders, folder))
            return false;
        names_any |= source_of(folders, folder)->base != NULL;
    }
    json_array_foreach (json_object_get(roots_export(), "paths"), index, root) {
        if (names_any && !folder_is_local(&(struct host_folder){json_string_value(root), ""}))
            return false;
    }
    return true;
}

static void
open_and_send(struct subtask *subtask, struct buffer *product)
{
    struct folders *folders = OWNER_OF(subtask, struct folders, subtask);
    struct channel helper;

    (void)product;
    channel_init(&helper, folders->socket, NULL);
    for (struct folder *folder = folders->items; folder < end_of(folders); folder++) {
        open_one(folders, folder);
        channel_queue_fds(&helper, FRAME_FOLDER, 0, (struct span){(char *)folder, sizeof *folder},
                          &folder->fd, folder->fd >= 0);
        channel_flush(&helper);
    }
}

static void
receive(struct folders *folders, int cause)
{
    static const struct frame_rule rules[] = {{FRAME_FOLDER, sizeof(struct folder), 1}, {0}};
    struct channel subtask;

    channel_init(&subtask, folders->socket, rules);
    for (struct folder *folder = folders->items; folder < end_of(folders); folder++) {
        AUTO_FRAME struct frame frame = {0};

        if (channel_receive(&subtask, &frame) == CHANNEL_OK &&
            frame.payload.size == sizeof *folder) {
            memcpy(folder, frame.payload.data, sizeof *folder);
            folder->fd = frame.fd_count > 0 ? fd_take(&frame.fds[0]) : -1;
        } else if (source_of(folders, folder)->base) {
            folder->cause = cause;
        }
    }
    channel_free(&subtask);
    fd_close(&folders->socket);
    timer_stop(&folders->deadline);
    folders->on_opened(folders);
}

/* Once the subtask has ended, only a want of descriptors or memory can have lost a frame. */
static void
on_sent(struct subtask *subtask, int product)
{
    fd_close(&product);
    receive(OWNER_OF(subtask, struct folders, subtask), EMFILE);
}

static void
on_too_slow(struct timer *timer)
{
    struct folders *folders = OWNER_OF(timer, struct folders, deadline);

    subtask_cancel(&folders->subtask);
    receive(folders, ETIMEDOUT);
}

static bool
start_subtask(struct folders *folders)
{
    static const struct subtask_kind kind = {open_and_send, on_sent};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return false;

    AUTO_FD int own = ends[0];
    AUTO_FD int childs = folders->socket = ends[1];
    bool has_started = subtask_start(&folders->subtask, &kind, &childs, 1);

    folders->socket = has_started ? fd_take(&own) : -1;
    return has_started;
}

bool
folders_open(struct folders *folders, const struct request *request,
             void (*on_opened)(struct folders *folders))
{
    size_t count = request->spec.mounts.count + 2;

    folders_clear(folders);
    *folders =
        (struct folders){.request = request, .count = count, .on_opened = on_opened, .socket = -1};
    folders->items = allocate(count * sizeof *folders->items);
    for (struct folder *folder = folders->items; folder < end_of(folders); folder++)
        folder->fd = -1;

    bool is_quick = all_are_local(folders);

    if (!is_quick && start_subtask(folders)) {
        timer_start(&folders->deadline, OPEN_MS, on_too_slow);
        return false;
    }

    for (struct folder *folder = folders->items; folder < end_of(folders); folder++) {
        if (is_quick)
            open_one(folders, folder);
        else if (source_of(folders, folder)->base)
            folder->cause = ENOMEM;
    }
    return true;
}

void
folders_clear(struct folders *folders)
{
    if (!folders->items)
        return;

    subtask_cancel(&folders->subtask);
    timer_stop(&folders->deadline);
    fd_close(&folders->socket);
    for (struct folder *folder = folders->items; folder < end_of(folders); folder++)
        fd_close(&folder->fd);
    free(folders->items);
    folders->items = NULL;
}
