/*
 * Fills /tmp/inputs. That is a read-only view of a folder under the read-only root, so nothing
 * that a guest does in /tmp lies on the paths used here. A call's files are staged beside it and
 * moved in together, so that a refused call changes nothing.
 */

#include "jailer/init/init.h"

#include "base/folder.h"
#include "base/url.h"
#include "confine/failure.h"
#include "json/quote.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DECODE_STEP      ((size_t)256 * 1024)
#define MAX_SAMPLE_DEPTH 16

struct decoder {
    enum encoding encoding;
    struct base64_decoder base64;
    struct data_url_decoder url;
};

static bool
decode(struct decoder *decoder, struct span text, bool is_last, struct buffer *bytes)
{
    if (decoder->encoding == ENCODING_BASE64)
        return base64_decode(&decoder->base64, text, bytes) &&
               (!is_last || base64_decode_end(&decoder->base64, bytes));
    return data_url_decode(&decoder->url, text, bytes) &&
           (!is_last || data_url_decode_end(&decoder->url, bytes));
}

/* Any other failure to write is the jail's own. */
static enum provision_status
no_room(void)
{
    must(errno == ENOSPC || errno == ENOMEM, "write an input");
    return PROVISION_TOO_LARGE;
}

enum provision_status
input_write(int file, struct span string, enum encoding encoding)
{
    struct decoder decoder = {.encoding = encoding};
    struct span rest = jtext_string_inside(string);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer decoded = {0};
    const struct buffer *bytes = encoding == ENCODING_UTF8 ? &text : &decoded;

    do {
        text.size = decoded.size = 0;
        jtext_unquote_step(&text, &rest, DECODE_STEP);

        if (bytes == &decoded && !decode(&decoder, buffer_span(&text), rest.size == 0, &decoded))
            return PROVISION_BAD_FILE;
        if (text.failed || decoded.failed || !fd_write_all(file, buffer_span(bytes)))
            return no_room();
    } while (rest.size > 0);
    return PROVISION_DONE;
}

static void
blame(struct buffer *refusal, const char *kind, const char *name, const char *fault)
{
    buffer_printf(refusal, "The %s ", kind);
    jtext_add_excerpt(refusal, span_of(name), NAME_MAX);
    buffer_printf(refusal, " %s.", fault);
}

static bool
is_given(input_files files, const char *name)
{
    for (size_t i = 0; i < files.count; i++) {
        if (strcmp(files.items[i].name, name) == 0)
            return true;
    }
    return false;
}

static bool copy_samples(int from, int to, input_files given, unsigned depth,
                         struct buffer *refusal);

/* Passes over links, special files and what may not be read. */
static bool
copy_sample(int from, int to, const char *name, unsigned depth, struct buffer *refusal)
{
    struct stat status;

    if (fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !(S_ISREG(status.st_mode) || (S_ISDIR(status.st_mode) && depth < MAX_SAMPLE_DEPTH)))
        return true;

    AUTO_FD int source = file_open_beneath(from, name, O_RDONLY | O_NONBLOCK);
    if (source < 0)
        return true;

    bool is_folder = S_ISDIR(status.st_mode);
    AUTO_FD int copy = is_folder ? folder_make_beneath(to, name) : file_create_beneath(to, name);

    if (copy >= 0 && is_folder)
        return copy_samples(source, copy, (input_files){0}, depth + 1, refusal);
    if (copy >= 0 && fd_copy(source, copy))
        return true;

    no_room();
    blame(refusal, "app's sample", name, "does not fit within the disk limit");
    return false;
}

static bool
copy_samples(int from, int to, input_files given, unsigned depth, struct buffer *refusal)
{
    AUTO_DIR DIR *folder = folder_open_beneath(from, "");

    for (struct dirent *entry; folder && (entry = folder_next(folder));) {
        if (!is_given(given, entry->d_name) &&
            !copy_sample(from, to, entry->d_name, depth, refusal))
            return false;
    }
    return true;
}

static enum provision_status
stage_file(int stage, const struct input_file *file, struct span body, struct buffer *refusal)
{
    const char *name = file->name;
    enum encoding encoding = file->encoding;
    AUTO_FD int copy = file_open_beneath(stage, name, O_WRONLY | O_CREAT | O_EXCL);

    if (copy < 0 && errno != ENOSPC && errno != ENOMEM) {
        blame(refusal, "file", name, "has a name that cannot be used");
        return PROVISION_BAD_FILE;
    }

    struct span content = slice_at(body, file->content);
    enum provision_status outcome = copy < 0 ? no_room() : input_write(copy, content, encoding);

    if (outcome == PROVISION_TOO_LARGE)
        blame(refusal, "file", name, "does not fit within the disk limit");
    else if (outcome == PROVISION_BAD_FILE)
        blame(refusal, "file", name,
              encoding == ENCODING_BASE64 ? "is not valid base64" : "is not a valid data URL");
    return outcome;
}

/* What it replaces may be a folder of samples. */
static bool
move_in(int stage, int inputs, const char *name)
{
    return renameat(stage, name, inputs, name) == 0 ||
           (errno == EISDIR && tree_remove(inputs, name) &&
            renameat(stage, name, inputs, name) == 0);
}

static enum provision_status
add_files(int stage, int inputs, input_files files, struct span body, struct buffer *refusal)
{
    enum provision_status outcome = PROVISION_DONE;

    for (size_t i = 0; outcome == PROVISION_DONE && i < files.count; i++)
        outcome = stage_file(stage, &files.items[i], body, refusal);

    for (size_t i = 0; i < files.count; i++) {
        if (outcome == PROVISION_DONE)
            must(move_in(stage, inputs, files.items[i].name), "move an input into place");
        else
            unlinkat(stage, files.items[i].name, 0);
    }
    return outcome;
}

enum provision_status
inputs_add(const struct jail_files *jail, int samples, input_files files, struct span body,
           struct buffer *refusal)
{
    if (samples < 0 && files.count == 0)
        return PROVISION_DONE;

    AUTO_FD int inputs = file_open_beneath(jail->files, &INPUTS_SOURCE[1], O_PATH);
    AUTO_FD int stage = file_open_beneath(jail->files, &INPUTS_STAGE[1], O_PATH);
    must(inputs >= 0 && stage >= 0, "open the folders for inputs");

    /* Samples need no staging: they come with a jail's first call, whose refusal ends the jail. */
    if (samples >= 0 && !copy_samples(samples, inputs, files, 0, refusal))
        return PROVISION_TOO_LARGE;
    return add_files(stage, inputs, files, body, refusal);
}
