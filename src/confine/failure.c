#include "confine/failure.h"

#include "protocol/channel.h"

#include <errno.h>
#include <unistd.h>

static int failure_socket = -1;

void
fail_to(int socket)
{
    failure_socket = socket;
}

void
fail(const char *format, ...)
{
    static const struct frame_rule no_rules[] = {{0}};
    int cause = errno;
    struct buffer message = {0};
    struct channel channel;
    va_list arguments;

    buffer_add_string(&message, "cannot ");
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    if (cause != 0)
        buffer_printf(&message, ": %s", strerror(cause));

    channel_init(&channel, failure_socket, no_rules);
    channel_send(&channel, FRAME_FAILED, 0, buffer_span(&message));
    _exit(127);
}
