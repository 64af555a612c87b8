#include "helper/jail/provision.h"

#include "base/file.h"
#include "confine/mount.h"
#include "confine/roots.h"
#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/files/host_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct wanted_mount {
    struct host_folder host;
    const char *guest;
    int writable;
    int optional;
};

/*
 * Guests have the helper's uid, so a folder that holds the state folder gets it covered. That
 * would not last where a guest could rename the folders above it.
 */
static json_t *
describe_mount(const struct wanted_mount *wanted, int folder)
{
    char folder_path[PATH_MAX];
    char state_path[PATH_MAX];

    if (!fd_path(folder, folder_path) || !fd_path(host.state, state_path))
        return NULL;

    const char *state = path_within(state_path, folder_path);
    if (!state)
        return json_pack("{s:s}", "guest", wanted->guest);

    errno = EACCES;
    if (wanted->writable || *state == '\0') {
        log_line(LEVEL_ERROR, "%s cannot be mounted so, since it holds miniapp_state", folder_path);
        return NULL;
    }
    return json_pack("{s:s, s:s+}", "guest", wanted->guest, "cover", wanted->guest, state);
}

static bool
add_mount(struct provision *provision, const struct wanted_mount *wanted)
{
    AUTO_FD int folder = host_folder_open(&wanted->host);
    if (folder < 0)
        return wanted->optional && (errno == ENOENT || errno == ENOTDIR);

    json_auto_t *description = describe_mount(wanted, folder);
    if (!description)
        return false;

    /* Two places are for the body and the samples. */
    errno = EMFILE;
    if (provision->fd_count + 2 == COUNT_OF(provision->fds))
        return false;

    struct stat status;
    if (fstat(folder, &status) < 0)
        return false;

    buffer_printf(&provision->identity, "%ju:%ju:%d:%s\n", (uintmax_t)status.st_dev,
                  (uintmax_t)status.st_ino, wanted->writable, wanted->guest);
    provision->writable[provision->fd_count] = wanted->writable;
    provision->fds[provision->fd_count++] = fd_take(&folder);
    return json_array_append(provision->mounts, description) == 0;
}

static void
explain(const struct wanted_mount *wanted, int cause, struct buffer *refusal)
{
    const char *why = cause == ENOENT || cause == ENOTDIR ? "does not exist"
                      : cause == ELOOP                    ? "is reached through a link"
                                                          : "cannot be opened";

    log_line(cause == OUTSIDE_ROOTS ? LEVEL_ERROR : LEVEL_WARN, "cannot mount %s/%s: %s",
             wanted->host.base, wanted->host.beneath, roots_strerror(cause));
    buffer_printf(refusal, "The folder to mount at %s %s.", wanted->guest, why);
}

/* Samples that cannot be read are left out, but an app outside the roots is a mistake to mend. */
static bool
app_is_allowed(const struct request *request, struct buffer *refusal)
{
    struct host_folder app;

    if (!roots_are_set() || !host_folder_read(&app, json_object_get(request->run, "appFolder")))
        return true;

    AUTO_FD int folder = host_folder_open(&app);
    if (folder >= 0 || errno != OUTSIDE_ROOTS)
        return true;

    log_line(LEVEL_ERROR, "cannot use the app folder %s/%s: %s", app.base, app.beneath,
             roots_strerror(errno));
    buffer_add_string(refusal, "The app's folder cannot be opened.");
    return false;
}

bool
provision_open_mounts(struct provision *provision, const struct request *request,
                      struct buffer *refusal)
{
    const json_t *places = json_object_get(request->run, "mounts");
    size_t index;
    json_t *mount;

    json_array_foreach (request->policy->mounts, index, mount) {
        struct wanted_mount wanted = {.host = {"", ""}, .guest = ""};

        if (!provision->mounts)
            provision->mounts = json_array();

        errno = EINVAL;
        if (json_unpack(mount, "{s:s, s?b, s?b}", "guest", &wanted.guest, "writable",
                        &wanted.writable, "optional", &wanted.optional) != 0 ||
            !host_folder_read(&wanted.host, json_array_get(places, index)) ||
            !add_mount(provision, &wanted)) {
            explain(&wanted, errno, refusal);
            return false;
        }
    }
    return app_is_allowed(request, refusal);
}

bool
provision_add_image(struct provision *provision, const struct image *image)
{
    if (provision->fd_count + 2 == COUNT_OF(provision->fds)) {
        log_line(LEVEL_ERROR, "cannot mount a sandbox: its location has all %zu mounts in use",
                 provision->fd_count);
        return false;
    }

    AUTO_FD int folder = image_open_packages(image);

    if (!provision->mounts)
        provision->mounts = json_array();
    if (folder < 0 ||
        json_array_append_new(provision->mounts, json_pack("{s:s}", "guest", JAIL_SANDBOX)) < 0) {
        log_line(LEVEL_ERROR, "cannot mount the build %s: %s", image->name.text, strerror(errno));
        return false;
    }

    buffer_add_string(&provision->identity, image->name.text);
    provision->fds[provision->fd_count++] = fd_take(&folder);
    return true;
}

static int
open_samples(const json_t *description)
{
    struct host_folder app;
    AUTO_FD int folder = host_folder_read(&app, description) ? host_folder_open(&app) : -1;
    int samples = folder < 0 ? -1 : file_open_beneath(folder, "samples", O_RDONLY | O_DIRECTORY);

    if (samples < 0 && errno != ENOENT)
        log_line(LEVEL_WARN, "left out %s/%s/samples: %s", app.base, app.beneath,
                 errno == ELOOP ? "it is reached through a link" : roots_strerror(errno));
    return samples;
}

/* With no folder to attach, init must still give up the capabilities that it kept for one. */
bool
provision_prepare(struct provision *provision, const struct request *request,
                  const struct jail *jail)
{
    const json_t *app = json_object_get(request->run, "appFolder");

    if (app && !jail->has_run) {
        provision->samples = open_samples(app);
        provision->has_samples = provision->samples >= 0;
    }
    return (jail->config.has_mounts && !jail->has_run) || jail->needs_init ||
           provision->has_samples || request->files || json_object_get(request->run, "stdin");
}

static bool
clone_folders(struct provision *provision)
{
    for (size_t i = 0; i < provision->fd_count; i++) {
        AUTO_FD int folder = provision->fds[i];

        provision->fds[i] =
            mount_clone(folder, "", provision->writable[i] ? MOUNT_WRITABLE : MOUNT_READ_ONLY);
        if (provision->fds[i] < 0) {
            log_line(LEVEL_ERROR, "cannot clone a folder to mount: %s", strerror(errno));
            return false;
        }
    }
    return true;
}

static void
forget_folders(struct provision *provision)
{
    while (provision->fd_count > 0)
        fd_close(&provision->fds[--provision->fd_count]);
    json_decref(provision->mounts);
    provision->mounts = NULL;
}

/* Takes `fd`, and has the order name its place in the frame. */
static bool
enclose(struct provision *provision, json_t *order, const char *name, int fd)
{
    if (fd < 0)
        return false;

    provision->fds[provision->fd_count] = fd;
    return json_object_set_new(order, name, json_integer((json_int_t)provision->fd_count++)) == 0;
}

bool
provision_send(struct provision *provision, const struct request *request, struct jail *jail)
{
    /* A session has its folders from its first call. */
    if (jail->has_run)
        forget_folders(provision);
    if (!clone_folders(provision))
        return false;

    AUTO_BUFFER struct buffer text = {0};
    json_t *input = json_object_get(request->run, "stdin");
    json_auto_t *order = json_pack("{s:O*, s:O*, s:O*}", "mounts", provision->mounts, "stdin",
                                   input, "files", request->files);

    if ((input || request->files) && !enclose(provision, order, "body", request_open_body(request)))
        return false;
    if (provision->has_samples &&
        !enclose(provision, order, "samples", fd_take(&provision->samples)))
        return false;

    buffer_add_json(&text, order);
    if (!order || text.failed)
        return false;

    channel_queue_fds(peer_out(&jail->init), FRAME_PROVISION, 0, buffer_span(&text), provision->fds,
                      provision->fd_count);
    provision->fd_count = 0;
    jail->needs_init = input != NULL;
    return true;
}

void
provision_clear(struct provision *provision)
{
    forget_folders(provision);
    if (provision->has_samples)
        fd_close(&provision->samples);
    buffer_free(&provision->identity);
}
