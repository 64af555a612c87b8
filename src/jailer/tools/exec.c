/* exec. The process serves this one call, so it changes its own folder and environment. */

#include "base/file.h"
#include "base/pidfd.h"
#include "base/utf8.h"
#include "jailer/tools/tools.h"
#include "json/quote.h"
#include "json/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SHELL_PATH     "/bin/bash"
#define CHUNK_SIZE     ((size_t)64 * 1024)
#define MAX_KEPT       ((size_t)4 * 1024 * 1024)
#define MAX_QUOTED     ((size_t)7 * 1024 * 1024)
#define TAIL_SIZE      ((size_t)1024)
#define GRACE_MS       100
#define NEVER          INT64_MAX
#define CODE_NO_START  126
#define CODE_OF_SIGNAL 128

enum {
    STREAM_OUT,
    STREAM_ERR,
    STREAM_COUNT
};

struct stream {
    int reader;
    int writer;
    uint64_t size;
    struct buffer kept;
    char tail[TAIL_SIZE];
};

struct command {
    struct tool_call *call;
    struct stream streams[STREAM_COUNT];
    pid_t pid;
    int64_t timeout_ms;
    int exit_code;
};

static int64_t
now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A JSON string as a C string, or NULL if it cannot be one. */
static char *
unquote(struct buffer *text, struct span string)
{
    jtext_add_unquoted(text, string);
    return strlen(buffer_string(text)) == text->size && !text->failed ? text->data : NULL;
}

static bool
enter_folder(struct tool_call *call)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer label = {0};
    struct span given = jtext_member(call->arguments, "cwd");

    if (given.size == 0)
        return true;

    const char *path = unquote(&text, given);
    if (path && chdir(path) == 0)
        return true;

    const char *reason = path ? strerror(errno) : "the path has a NUL character";
    jtext_add_excerpt(&label, buffer_span(&text), PATH_MAX);
    return tool_call_fail(call, "Cannot use %s as cwd: %s.", buffer_string(&label), reason);
}

static bool
set_environment(struct tool_call *call)
{
    struct span given = jtext_member(call->arguments, "env");
    struct span key;
    struct span value;

    if (given.size == 0)
        return true;

    for (struct jtext_cursor at = jtext_enter(given); jtext_next_member(&at, &key, &value);) {
        AUTO_BUFFER struct buffer name = {0};
        AUTO_BUFFER struct buffer text = {0};
        AUTO_BUFFER struct buffer label = {0};

        if (unquote(&name, key) && unquote(&text, value) && setenv(name.data, text.data, 1) == 0)
            continue;

        jtext_add_excerpt(&label, buffer_span(&name), NAME_MAX);
        return tool_call_fail(call,
                              "Cannot set %s in env: a name must not be empty or hold \"=\", and "
                              "neither it nor its value may hold a NUL character.",
                              buffer_string(&label));
    }
    return true;
}

static bool
open_stream(struct stream *stream)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    stream->reader = ends[0];
    stream->writer = ends[1];
    return true;
}

/* Returns an error number, as posix_spawn() does. */
static int
spawn(struct command *command, char *text)
{
    char *arguments[] = {"bash", "-c", "--", text, NULL};
    struct stream *streams = command->streams;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;

    if (!open_stream(&streams[STREAM_OUT]) || !open_stream(&streams[STREAM_ERR]))
        return errno;

    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

    int error = ENOMEM;
    posix_spawn_file_actions_init(&files);
    if (posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0 &&
        posix_spawn_file_actions_adddup2(&files, streams[STREAM_OUT].writer, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&files, streams[STREAM_ERR].writer, STDERR_FILENO) == 0)
        error = posix_spawn(&command->pid, SHELL_PATH, &files, &attributes, arguments, environ);

    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static bool
start(struct command *command)
{
    AUTO_BUFFER struct buffer text = {0};
    struct tool_call *call = command->call;

    if (!unquote(&text, jtext_member(call->arguments, "command")))
        return tool_call_fail(call, "Cannot start the command: it has a NUL character.");

    int error = spawn(command, text.data);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        fd_close(&command->streams[i].writer);

    if (error == E2BIG)
        return tool_call_fail(call, "Cannot start the command: it or its env is too long. Each "
                                    "text must be under 128 KiB; put longer ones in a file.");
    return error == 0 || tool_call_fail(call, "Cannot start the command: %s.", strerror(error));
}

static void
read_stream(struct stream *stream)
{
    char chunk[CHUNK_SIZE];
    ssize_t result = TEMP_FAILURE_RETRY(read(stream->reader, chunk, sizeof chunk));

    if (result <= 0) {
        fd_close(&stream->reader);
        return;
    }

    size_t size = (size_t)result;
    size_t fresh = MIN(size, TAIL_SIZE);
    memmove(stream->tail, stream->tail + fresh, TAIL_SIZE - fresh);
    memcpy(stream->tail + TAIL_SIZE - fresh, chunk + size - fresh, fresh);

    buffer_add(&stream->kept, (struct span){chunk, MIN(size, MAX_KEPT - stream->kept.size)});
    stream->size += size;
}

static bool
has_open_stream(const struct command *command)
{
    return command->streams[STREAM_OUT].reader >= 0 || command->streams[STREAM_ERR].reader >= 0;
}

/*
 * Reads output until `process` ends or, if that is -1, until both streams do. False if the
 * deadline comes first, or the helper hangs up.
 */
static bool
collect(struct command *command, int process, int64_t deadline)
{
    while (process >= 0 || has_open_stream(command)) {
        int64_t left = MAX(deadline - now_ms(), 0);
        struct pollfd events[] = {
            [STREAM_OUT] = {.fd = command->streams[STREAM_OUT].reader, .events = POLLIN},
            [STREAM_ERR] = {.fd = command->streams[STREAM_ERR].reader, .events = POLLIN},
            [STREAM_COUNT] = {.fd = process, .events = POLLIN},
            [STREAM_COUNT + 1] = {.fd = command->call->helper, .events = POLLRDHUP},
        };

        if (poll(events, COUNT_OF(events), (int)MIN(left, INT_MAX)) < 0 && errno != EINTR)
            return false;
        for (size_t i = 0; i < STREAM_COUNT; i++) {
            if (events[i].revents)
                read_stream(&command->streams[i]);
        }

        if (events[STREAM_COUNT].revents)
            return true;
        if (left == 0 || events[STREAM_COUNT + 1].revents)
            return false;
    }
    return true;
}

/* Without a reader, a job that was left in the background would die of its next write. */
static void
discard_later_output(struct command *command)
{
    if (fork() != 0)
        return;

    fd_close(&command->call->helper);
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        buffer_free(&command->streams[i].kept);
        command->streams[i].kept.failed = true;
    }
    collect(command, -1, NEVER);
    _exit(0);
}

static bool
judge(struct command *command, bool in_time, int status)
{
    struct tool_call *call = command->call;

    command->exit_code =
        WIFEXITED(status) ? WEXITSTATUS(status) : CODE_OF_SIGNAL + WTERMSIG(status);

    if (!in_time)
        return tool_call_fail(call, "The command timed out after %lld ms.",
                              (long long)command->timeout_ms);
    if (WIFSIGNALED(status))
        return tool_call_fail(call, "The command was killed by signal %d (%s).", WTERMSIG(status),
                              strsignal(WTERMSIG(status)));
    if (command->exit_code != 0)
        return tool_call_fail(call, "The command exited with code %d.", command->exit_code);
    return tool_call_succeed(call, "The command exited with code 0.");
}

static bool
finish(struct command *command)
{
    AUTO_FD int process = pidfd_open(command->pid, 0);
    int error = errno;
    int64_t deadline = command->timeout_ms == NEVER ? NEVER : now_ms() + command->timeout_ms;
    bool in_time = process >= 0 && collect(command, process, deadline);
    int status = 0;

    if (!in_time) {
        kill(-command->pid, SIGKILL);
        kill(command->pid, SIGKILL); /* it may have left its group */
    }
    TEMP_FAILURE_RETRY(waitpid(command->pid, &status, 0));

    /* A process substitution, for one, writes its last after the shell has gone. */
    if (!collect(command, -1, now_ms() + GRACE_MS))
        discard_later_output(command);

    if (process < 0)
        return tool_call_fail(command->call, "Cannot watch the command: %s.", strerror(error));
    return judge(command, in_time, status);
}

/* Escapes can make a text six times as large. Returns whether all of the stream went in. */
static bool
add_stream(struct buffer *out, const char *name, const struct stream *stream)
{
    struct span rest = buffer_span(&stream->kept);
    bool kept_all = stream->size == rest.size;
    size_t limit = out->size + MAX_QUOTED;

    if (!kept_all)
        rest = utf8_whole(rest);

    buffer_printf(out, "\"%s\":\"", name);
    while (rest.size > 0 && out->size < limit) {
        struct span part = rest.size > CHUNK_SIZE ? utf8_whole(span_first(rest, CHUNK_SIZE)) : rest;

        jtext_add_escaped(out, part);
        rest = span_after(rest, part.size);
    }
    buffer_add_string(out, "\",");
    return kept_all && rest.size == 0;
}

static void
add_tail(struct buffer *message, const struct stream *stream)
{
    size_t size = MIN(stream->size, TAIL_SIZE);
    struct span tail = {stream->tail + TAIL_SIZE - size, size};

    while (tail.size > 0 && utf8_is_continuation(tail.data[0]))
        tail = span_after(tail, 1);
    while (tail.size > 0 && tail.data[tail.size - 1] == '\n')
        tail.size--;

    if (tail.size > 0) {
        buffer_add_string(message, stream->size > TAIL_SIZE ? "\n..." : "\n");
        buffer_add(message, tail);
    }
}

static void
report(const struct command *command, bool succeeded)
{
    struct tool_call *call = command->call;
    struct buffer *out = succeeded ? call->answer : &call->details;
    bool whole = add_stream(out, "stdout", &command->streams[STREAM_OUT]);

    whole &= add_stream(out, "stderr", &command->streams[STREAM_ERR]);
    buffer_printf(out, "\"exitCode\":%d,", command->exit_code);
    if (!whole) {
        buffer_add_string(out, "\"truncated\":true,");
        buffer_add_string(&call->message, " Its output was cut short.");
    }
    if (!succeeded)
        add_tail(&call->message, &command->streams[STREAM_ERR]);
}

bool
tool_exec(struct tool_call *call)
{
    struct span timeout = jtext_member(call->arguments, "timeoutMs");
    struct command command = {
        .call = call,
        .streams = {{.reader = -1, .writer = -1}, {.reader = -1, .writer = -1}},
        .timeout_ms = timeout.size > 0 ? (int64_t)MIN(jtext_number(timeout), INT_MAX) : NEVER,
        .exit_code = CODE_NO_START,
    };
    bool succeeded =
        enter_folder(call) && set_environment(call) && start(&command) && finish(&command);

    report(&command, succeeded);
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        fd_close(&command.streams[i].reader);
        buffer_free(&command.streams[i].kept);
    }
    return succeeded;
}
