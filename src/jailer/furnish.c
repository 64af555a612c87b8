/*
 * What a spare lacks until its job is known: the caller's folders and standard input. Init does
 * this work, so that it holds up no event loop and counts against the jail's own limits.
 */

#include "jailer/jailer.h"

#include "base/file.h"
#include "jail/capability.h"
#include "jail/failure.h"
#include "jail/mount.h"
#include "protocol/place.h"
#include "json/quote.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define DECODE_STEP ((size_t)256 * 1024)

static int
open_mount_point(const char *path)
{
    AUTO_FD int root = open("/", O_PATH | O_CLOEXEC);

    /* It may lie in another mount, where a guest could have left a link. */
    return root < 0 ? -1 : file_open_beneath(root, path + 1, O_PATH | O_DIRECTORY);
}

static bool
attach(const struct furniture *furniture, const json_t *mount, int tree)
{
    const char *guest = json_string_value(json_object_get(mount, "guest"));
    const char *cover = json_string_value(json_object_get(mount, "cover"));

    if (!folder_make(furniture->files, guest + 1))
        return false;

    AUTO_FD int target = open_mount_point(guest);
    if (target < 0 || !mount_attach(tree, target, ""))
        return false;

    AUTO_FD int covered = cover ? open_mount_point(cover) : -1;
    return !cover || (covered >= 0 && mount_cover(covered, ""));
}

static bool
attach_all(const struct furniture *furniture, const json_t *mounts, const int *trees,
           struct buffer *refusal)
{
    size_t index;
    const json_t *mount;

    json_array_foreach (mounts, index, mount) {
        if (!attach(furniture, mount, trees[index])) {
            buffer_printf(refusal, "No folder can be mounted at %s: %s.",
                          json_string_value(json_object_get(mount, "guest")), strerror(errno));
            return false;
        }
    }
    return true;
}

static bool
write_text(int file, struct span string)
{
    AUTO_BUFFER struct buffer text = {0};

    for (struct span rest = jtext_string_inside(string); rest.size > 0; text.size = 0) {
        jtext_unquote_step(&text, &rest, DECODE_STEP);
        if (text.failed || !fd_write_all(file, buffer_span(&text)))
            return false;
    }
    return true;
}

static bool
fill_stdin(const struct furniture *furniture, struct span string, struct buffer *refusal)
{
    AUTO_FD int file = file_open_beneath(furniture->files, &JAIL_STDIN[1], O_WRONLY | O_TRUNC);

    if (file >= 0 && (string.size == 0 || write_text(file, string)) &&
        lseek(furniture->input, 0, SEEK_SET) == 0)
        return true;

    must(errno == ENOSPC, "write standard input");
    buffer_add_string(refusal, "The stdin field does not fit within the disk limit.");
    return false;
}

static enum furnishing
apply(const struct furniture *furniture, const json_t *order, const int *fds,
      struct buffer *refusal)
{
    const json_t *mounts = json_object_get(order, "mounts");
    const json_t *input = json_object_get(order, "stdin");
    __attribute__((cleanup(file_unmap))) struct span body = NO_BYTES;

    if (!attach_all(furniture, mounts, fds, refusal))
        return FURNISHING_BAD_MOUNT;

    must(!input || file_map(fds[json_array_size(mounts)], &body), "read the request");
    return fill_stdin(furniture, slice_at(body, input), refusal) ? FURNISHING_DONE
                                                                 : FURNISHING_TOO_LARGE;
}

void
furnish(const struct furniture *furniture, const struct frame *frame, struct channel *control)
{
    AUTO_BUFFER struct buffer refusal = {0};
    json_t *order = json_loadb(frame->payload.data, frame->payload.size, 0, NULL);

    errno = 0;
    must(order, "understand the helper");

    enum furnishing outcome = apply(furniture, order, frame->fds, &refusal);
    json_decref(order);

    /* Before the answer, which lets the code run. */
    must(capability_drop_all(), "drop capabilities");
    channel_send(control, FRAME_FURNISHED, outcome, buffer_span(&refusal));
}
