/* read and read_json. The jail decides what a path can reach, so paths need no checks here. */

#include "base/utf8.h"
#include "jailer/tools/tools.h"
#include "json/quote.h"
#include "json/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_SIZE ((size_t)64 * 1024)
#define ALL_LINES  UINT64_MAX

struct reading {
    struct tool_call *call;
    struct buffer path;
    struct buffer label; /* the path as messages show it */
    uint64_t lines_to_skip;
    uint64_t lines_to_take;
    uint64_t file_size;
    struct buffer content;
    const char *advice; /* for content that is too large */
};

static void
reading_free(struct reading *reading)
{
    buffer_free(&reading->path);
    buffer_free(&reading->label);
    buffer_free(&reading->content);
}

#define AUTO_READING __attribute__((cleanup(reading_free)))

static bool
refuse(struct reading *reading, const char *reason)
{
    return tool_call_fail(reading->call, "Cannot read %s: %s.", buffer_string(&reading->label),
                          reason);
}

static bool
refuse_size(struct reading *reading)
{
    return tool_call_fail(reading->call, "Cannot read %s: the answer would be over %u MiB. %s",
                          buffer_string(&reading->label), MAX_ANSWER_MIB, reading->advice);
}

static bool
check_regular(struct reading *reading, const struct stat *status)
{
    switch (status->st_mode & S_IFMT) {
    case S_IFREG:
        return true;
    case S_IFDIR:
        return refuse(reading, "it is a directory, not a file");
    case S_IFIFO:
        return refuse(reading, "it is a FIFO, not a regular file");
    case S_IFSOCK:
        return refuse(reading, "it is a socket, not a regular file");
    default:
        return refuse(reading, "it is a device, not a regular file");
    }
}

/* The size of the first `*lines` lines of `text`, or all of it. Counts down those that end. */
static size_t
measure_lines(struct span text, uint64_t *lines)
{
    size_t size = 0;

    for (; *lines > 0 && size < text.size; --*lines) {
        const char *end = memchr(text.data + size, '\n', text.size - size);

        if (!end)
            return text.size;
        size = (size_t)(end + 1 - text.data);
    }
    return size;
}

static bool
read_lines(struct reading *reading, int fd)
{
    char chunk[CHUNK_SIZE];
    uint64_t bytes_read = 0;

    while (reading->lines_to_take > 0) {
        ssize_t size = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));

        if (size < 0)
            return refuse(reading, strerror(errno));
        if (size == 0)
            break;

        struct span text = {chunk, (size_t)size};
        text = span_after(text, measure_lines(text, &reading->lines_to_skip));
        text = span_first(text, measure_lines(text, &reading->lines_to_take));
        buffer_add(&reading->content, text);
        bytes_read += (uint64_t)size;

        if (reading->content.failed)
            return refuse(reading, strerror(ENOMEM));
        if (reading->content.size > FRAME_MAX_TOOL)
            return refuse_size(reading);
    }

    /* Files in /proc claim to be empty. */
    reading->file_size = MAX(reading->file_size, bytes_read);
    return true;
}

static bool
read_open_file(struct reading *reading, int fd)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return refuse(reading, strerror(errno));

    reading->file_size = (uint64_t)status.st_size;
    return check_regular(reading, &status) && read_lines(reading, fd);
}

/* Opening a FIFO would wake its writer, so the type is checked both before and after. */
static bool
read_file(struct reading *reading)
{
    struct stat status;

    jtext_add_unquoted(&reading->path, jtext_member(reading->call->arguments, "path"));
    jtext_add_excerpt(&reading->label, buffer_span(&reading->path), PATH_MAX);

    const char *path = buffer_string(&reading->path);
    if (reading->path.failed)
        return refuse(reading, strerror(ENOMEM));
    if (strlen(path) != reading->path.size)
        return refuse(reading, "the path has a NUL character");
    if (stat(path, &status) < 0)
        return refuse(reading, strerror(errno));
    if (!check_regular(reading, &status))
        return false;

    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return refuse(reading, strerror(errno));

    bool succeeded = read_open_file(reading, fd);
    close(fd);
    return succeeded;
}

static void
add_path(struct reading *reading)
{
    buffer_add_string(reading->call->answer, "\"path\":");
    jtext_add_quoted(reading->call->answer, buffer_span(&reading->path));
    buffer_add_byte(reading->call->answer, ',');
}

static uint64_t
count_argument(const struct tool_call *call, const char *name, uint64_t otherwise)
{
    struct span text = jtext_member(call->arguments, name);

    if (text.size == 0)
        return otherwise;

    double count = jtext_number(text);
    return count < (double)INT64_MAX ? (uint64_t)MAX(count, 0) : ALL_LINES;
}

/* In parts, since escapes can make the answer six times as large as the content. */
static bool
add_content(struct reading *reading)
{
    struct buffer *answer = reading->call->answer;
    struct span rest = buffer_span(&reading->content);

    buffer_add_string(answer, "\"content\":\"");
    while (rest.size > 0) {
        struct span part = rest.size > CHUNK_SIZE ? utf8_whole(span_first(rest, CHUNK_SIZE)) : rest;

        jtext_add_escaped(answer, part);
        rest = span_after(rest, part.size);
        if (answer->size > FRAME_MAX_TOOL)
            return refuse_size(reading);
    }
    buffer_add_string(answer, "\",");
    return true;
}

bool
tool_read(struct tool_call *call)
{
    uint64_t offset = count_argument(call, "offset", 1);
    uint64_t limit = count_argument(call, "limit", ALL_LINES);
    AUTO_READING struct reading reading = {
        .call = call,
        .lines_to_skip = offset > 0 ? offset - 1 : 0,
        .lines_to_take = limit,
        .advice = "Read fewer lines with offset and limit.",
    };

    if (!read_file(&reading) || !add_content(&reading))
        return false;

    add_path(&reading);
    buffer_printf(call->answer, "\"size\":%" PRIu64 ",", reading.file_size);

    struct span content = buffer_span(&reading.content);
    bool open_line = content.size > 0 && content.data[content.size - 1] != '\n';
    uint64_t lines = limit - reading.lines_to_take + open_line;
    return tool_call_succeed(call, "Read %" PRIu64 " line%s of %s, from line %" PRIu64 ".", lines,
                             lines == 1 ? "" : "s", buffer_string(&reading.label), offset);
}

bool
tool_read_json(struct tool_call *call)
{
    AUTO_READING struct reading reading = {
        .call = call,
        .lines_to_take = ALL_LINES,
        .advice = "Open the file from the code instead.",
    };

    if (!read_file(&reading) ||
        !jail_add_parsed(call, buffer_span(&reading.content), buffer_string(&reading.label)))
        return false;

    add_path(&reading);
    return true;
}
