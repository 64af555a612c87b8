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

/*
 * Guests have the helper's uid, so a folder that holds the state folder gets it covered. That
 * would not last where a guest could rename the folders above it.
 */
static json_t *
describe_mount(const struct policy_mount *wanted, int folder)
{
    char folder_path[PATH_MAX];
    char state_path[PATH_MAX];

    if (!fd_path(folder, folder_path) || !fd_path(host.state, state_path))
        return NULL;

    const char *state = path_within(state_path, folder_path);
    if (!state)
        return json_pack("{s:s}", "guest", wanted->guest);

    errno = EACCES;
    if (wanted->is_writable || *state == '\0') {
        log_line(LEVEL_ERROR, "%s cannot be mounted so, since it holds miniapp_state", folder_path);
        return NULL;
    }
    return json_pack("{s:s, s:s+}", "guest", wanted->guest, "cover", wanted->guest, state);
}

static bool
add_mount(struct provision *provision, const struct policy_mount *wanted,
          const struct host_folder *source)
{
    AUTO_FD int folder = host_folder_open(source);
    if (folder < 0)
        return wanted->is_optional && (errno == ENOENT || errno == ENOTDIR);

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
                  (uintmax_t)status.st_ino, wanted->is_writable, wanted->guest);
    provision->writable[provision->fd_count] = wanted->is_writable;
    provision->fds[provision->fd_count++] = fd_take(&folder);
    return json_array_append(provision->mounts, description) == 0;
}

static void
explain(const struct policy_mount *wanted, const struct host_folder *source, int cause,
        struct buffer *refusal)
{
    const char *why = cause == ENOENT || cause == ENOTDIR ? "does not exist"
                      : cause == ELOOP                    ? "is reached through a link"
                                                          : "cannot be opened";

    log_line(LEVEL_ERROR, "cannot mount %s/%s: %s", source->base, source->beneath,
             roots_strerror(cause));
    buffer_printf(refusal, "The folder to mount at %s %s.", wanted->guest, why);
}

/* Samples that cannot be read are left out, but an app outside the roots is a mistake to mend. */
static bool
app_is_allowed(const struct host_folder *app, struct buffer *refusal)
{
    if (!roots_are_set() || !app->base)
        return true;

    AUTO_FD int folder = host_folder_open(app);
    if (folder >= 0 || errno != OUTSIDE_ROOTS)
        return true;

    log_line(LEVEL_ERROR, "cannot use the app folder %s/%s: %s", app->base, app->beneath,
             roots_strerror(errno));
    buffer_add_string(refusal, "The app's folder cannot be opened.");
    return false;
}

bool
provision_open_mounts(struct provision *provision, const struct request *request,
                      struct buffer *refusal)
{
    for (size_t i = 0; i < request->policy->mounts.count; i++) {
        const struct policy_mount *wanted = &request->policy->mounts.items[i];
        const struct host_folder *source = &request->spec.mounts.items[i];

        if (!provision->mounts)
            provision->mounts = json_array();
        if (!add_mount(provision, wanted, source)) {
            explain(wanted, source, errno, refusal);
            return false;
        }
    }
    return app_is_allowed(&request->spec.app_folder, refusal);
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
open_samples(const struct host_folder *app)
{
    AUTO_FD int folder = host_folder_open(app);
    int samples = folder < 0 ? -1 : file_open_beneath(folder, "samples", O_RDONLY | O_DIRECTORY);

    if (samples < 0 && errno != ENOENT)
        log_line(LEVEL_WARN, "left out %s/%s/samples: %s", app->base, app->beneath,
                 errno == ELOOP ? "it is reached through a link" : roots_strerror(errno));
    return samples;
}

/* With no folder to attach, init must still give up the capabilities that it kept for one. */
bool
provision_prepare(struct provision *provision, const struct request *request,
                  const struct jail *jail)
{
    const struct job_spec *spec = &request->spec;

    if (spec->app_folder.base && !jail->has_run) {
        provision->samples = open_samples(&spec->app_folder);
        provision->has_samples = provision->samples >= 0;
    }
    return (jail->config.has_mounts && !jail->has_run) || jail->needs_init ||
           provision->has_samples || spec->files.count > 0 || spec->input.size > 0;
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

static bool
enclose(struct provision *provision, int fd)
{
    if (fd >= 0)
        provision->fds[provision->fd_count++] = fd;
    return fd >= 0;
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
    const struct job_spec *spec = &request->spec;
    const struct provisions wanted = {
        .mounts = provision->mounts,
        .has_body = spec->input.size > 0 || spec->files.count > 0,
        .has_samples = provision->has_samples,
        .input = spec->input,
        .files = spec->files,
    };

    buffer_add_json_new(&text, codec_encode(provisions_members, &wanted));
    if (text.failed || (wanted.has_body && !enclose(provision, request_open_body(request))) ||
        (wanted.has_samples && !enclose(provision, fd_take(&provision->samples))))
        return false;

    channel_queue_fds(peer_out(&jail->init), FRAME_PROVISION, 0, buffer_span(&text), provision->fds,
                      provision->fd_count);
    provision->fd_count = 0;
    jail->needs_init = spec->input.size > 0;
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
