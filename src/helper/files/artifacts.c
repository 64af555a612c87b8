#include "helper/files/artifacts.h"

#include "base/folder.h"
#include "base/url.h"
#include "confine/roots.h"
#include "helper/core/log.h"
#include "helper/files/expiry.h"
#include "helper/files/media_type.h"
#include "helper/files/outputs.h"
#include "surfaces/mcp/render.h"
#include "json/quote.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* A multiple of three, as base64 in pieces needs. */
#define READ_STEP ((size_t)3 * 16384)

enum saving {
    SAVED,
    SOURCE_LOST,
    DIR_FAILED,
};

static const json_t *
dir_setting(const struct artifacts *artifacts)
{
    return json_object_get(artifacts->request->run, "artifacts");
}

void
artifacts_init(struct artifacts *artifacts, const struct request *request)
{
    *artifacts = (struct artifacts){.request = request, .dir = -1, .tmp = -1};
}

bool
artifacts_open_dir(struct artifacts *artifacts)
{
    struct host_folder folder;

    if (!dir_setting(artifacts))
        return true;

    if (host_folder_read(&folder, dir_setting(artifacts)) &&
        (artifacts->dir = host_folder_make(&folder)) >= 0 &&
        faccessat(artifacts->dir, ".", W_OK | X_OK, 0) == 0)
        return true;

    int cause = errno;
    log_line(LEVEL_ERROR, "cannot save artifacts in %s/%s as the helper's user: %s", folder.base,
             folder.beneath, roots_strerror(cause));
    errno = cause;
    return false;
}

bool
artifacts_detect(struct artifacts *artifacts, struct jail *jail)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    json_int_t keep_ms = json_integer_value(json_object_get(dir_setting(artifacts), "keepMs"));

    /* After the clock was set back, it is better to repeat a file than to miss one. */
    artifacts->since_ns = jail->collected_ns < now_ns ? jail->collected_ns : 0;
    if (outputs_are_unchanged(jail->tmp, artifacts->since_ns))
        return false;

    artifacts->tmp = jail->tmp;
    artifacts->until_ns = jail->collected_ns = now_ns;
    artifacts->expiry_ms = now_ns / NS_PER_MS + (uint64_t)keep_ms;
    return true;
}

static void
begin_entry(struct buffer *reply, const struct output_file *file, size_t index)
{
    buffer_add_string(reply, index > 0 ? ",{\"name\":" : "{\"name\":");
    jtext_add_quoted(reply, span_of(file->name));
    buffer_printf(reply, ",\"mediaType\":\"%s\",\"size\":%" PRIu64, media_type_of(file->name),
                  file->size);
}

/* Read and not mapped, since the guest could shorten the file. */
static bool
add_content(struct buffer *reply, int tmp, const struct output_file *file)
{
    AUTO_FD int source = outputs_open(tmp, file);
    char bytes[READ_STEP];

    buffer_add_string(reply, ",\"encoding\":\"base64\",\"content\":\"");
    for (uint64_t left = file->size; left > 0 && !reply->failed;) {
        size_t size = MIN(left, sizeof bytes);

        if (source < 0 || read(source, bytes, size) != (ssize_t)size)
            return false;
        base64_encode(reply, (struct span){bytes, size});
        left -= size;
    }
    buffer_add_byte(reply, '"');
    return source >= 0;
}

static void
add_inline(struct buffer *reply, int tmp, struct outputs *outputs)
{
    for (size_t i = 0; i < outputs->count;) {
        size_t start = reply->size;

        begin_entry(reply, &outputs->files[i], i);
        if (add_content(reply, tmp, &outputs->files[i])) {
            buffer_add_byte(reply, '}');
            i++;
        } else {
            reply->size = start;
            outputs_drop(outputs, i);
        }
    }
}

static enum saving
save_file(int folder, int tmp, const struct output_file *file)
{
    AUTO_FD int source = outputs_open(tmp, file);
    if (source < 0)
        return SOURCE_LOST;

    AUTO_FD int copy = file_create_beneath(folder, file->name);
    if (copy < 0)
        return DIR_FAILED;

    for (uint64_t left = file->size; left > 0;) {
        ssize_t copied = sendfile(copy, source, NULL, left);

        /* A source that has shrunk leaves half a file, so that too spoils the set. */
        if (copied == 0)
            errno = ENODATA;
        if (copied <= 0)
            return DIR_FAILED;
        left -= (uint64_t)copied;
    }
    return close(fd_take(&copy)) == 0 ? SAVED : DIR_FAILED;
}

static bool
fill_artifact_set(const struct artifacts *artifacts, const struct artifact_set *set,
                  struct outputs *outputs)
{
    AUTO_FD int folder = folder_make_beneath(artifacts->dir, set->hidden);
    if (folder < 0)
        return false;

    for (size_t i = 0; i < outputs->count;) {
        enum saving outcome = save_file(folder, artifacts->tmp, &outputs->files[i]);

        if (outcome == DIR_FAILED)
            return false;
        if (outcome == SOURCE_LOST)
            outputs_drop(outputs, i);
        else
            i++;
    }
    return true;
}

/* The expiry list has the set before the disk does, so nothing is ever left that it does not list.
 */
static bool
save(const struct artifacts *artifacts, struct artifact_set *set, struct outputs *outputs)
{
    struct host_folder folder;

    host_folder_read(&folder, dir_setting(artifacts));

    AUTO_FD int lock = expiry_begin(set, &folder);
    if (lock >= 0 && fill_artifact_set(artifacts, set, outputs) &&
        expiry_commit(set, artifacts->expiry_ms) &&
        renameat(artifacts->dir, set->hidden, artifacts->dir, artifact_set_id(set)) == 0)
        return true;

    log_line(LEVEL_ERROR, "cannot save artifacts in %s/%s, and returned them inline: %s",
             folder.base, folder.beneath, strerror(errno));
    if (lock >= 0)
        tree_remove(artifacts->dir, set->hidden);
    return false;
}

static void
add_expiry(struct buffer *reply, uint64_t unix_time_ms)
{
    time_t seconds = (time_t)(unix_time_ms / 1000);
    struct tm parts = {0};
    char text[40] = "";

    gmtime_r(&seconds, &parts);
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
    buffer_printf(reply, ",\"expiresAt\":\"%s.%03uZ\"", text, (unsigned)(unix_time_ms % 1000));
}

/* A model cannot follow a URL to see a chart. */
static void
add_picture(struct buffer *reply, int tmp, const struct output_file *file)
{
    size_t start = reply->size;

    if (mcp_shows(span_of(media_type_of(file->name)), file->size) && !add_content(reply, tmp, file))
        reply->size = start;
}

static void
add_saved(struct buffer *reply, const struct artifacts *artifacts, const struct artifact_set *set,
          const struct outputs *outputs)
{
    const char *url = json_string_value(json_object_get(dir_setting(artifacts), "url"));
    struct span prefix = url ? span_of(url) : NO_BYTES;
    bool needs_slash = prefix.size > 0 && prefix.data[prefix.size - 1] != '/';

    for (size_t i = 0; i < outputs->count; i++) {
        begin_entry(reply, &outputs->files[i], i);
        buffer_add_string(reply, ",\"url\":\"");
        jtext_add_escaped(reply, prefix);
        buffer_printf(reply, "%s%s/", needs_slash ? "/" : "", artifact_set_id(set));
        url_add_path(reply, span_of(outputs->files[i].name));
        buffer_add_byte(reply, '"');
        add_expiry(reply, artifacts->expiry_ms);
        if (mcp_is_wanted(artifacts->request))
            add_picture(reply, artifacts->tmp, &outputs->files[i]);
        buffer_add_byte(reply, '}');
    }
}

static void
collect(const struct artifacts *artifacts, struct outputs *outputs, struct buffer *reply)
{
    const struct request *request = artifacts->request;
    struct artifact_set set;

    /* Or the next call could rewrite a file within the same tick, and that would go unseen. */
    if (request->session)
        outputs_await_clock(artifacts->until_ns);

    outputs_list(outputs, artifacts->tmp, artifacts->since_ns,
                 (uint64_t)request->policy->limits.artifacts);

    if (artifacts->dir >= 0 && outputs->count > 0 && save(artifacts, &set, outputs))
        add_saved(reply, artifacts, &set, outputs);
    else
        add_inline(reply, artifacts->tmp, outputs);
}

bool
artifacts_render(const struct artifacts *artifacts, struct buffer *reply)
{
    __attribute__((cleanup(outputs_free))) struct outputs outputs = {0};

    buffer_add_byte(reply, '[');
    if (artifacts->tmp >= 0)
        collect(artifacts, &outputs, reply);
    buffer_add_byte(reply, ']');
    return !outputs.cut;
}

void
artifacts_clear(struct artifacts *artifacts, bool is_settled)
{
    if (artifacts->dir >= 0 && artifacts->tmp >= 0)
        expiry_sweep_at(is_settled ? artifacts->expiry_ms : 0);
    fd_close(&artifacts->dir);
}
