/* Each request has a connection of its own, so forked children and interrupts need no care. */

#include "guest/r/runner.h"

#include "base/file.h"
#include "protocol/channel.h"
#include "protocol/jail.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

/* For an interrupt that lands just before the wait. */
#define RECHECK_MS 100

struct request {
    struct channel channel;
    struct frame answer;
};

static void
proceed(struct request *request, enum channel_status status, short event)
{
    if (status == CHANNEL_CLOSED || status == CHANNEL_BROKEN)
        Rf_error("the tool call was lost");
    if (status == CHANNEL_AGAIN)
        poll(&(struct pollfd){request->channel.fd, event}, 1, RECHECK_MS);
    R_CheckUserInterrupt();
}

static SEXP
exchange(void *data)
{
    const struct sockaddr_un address = {AF_UNIX, JAIL_TOOLS};
    struct request *request = data;
    struct channel *channel = &request->channel;
    enum channel_status status;

    if (channel->fd < 0 || connect(channel->fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        fcntl(channel->fd, F_SETFL, O_NONBLOCK) < 0)
        Rf_error("cannot reach the tools: %s", strerror(errno));

    while ((status = channel_flush(channel)) != CHANNEL_OK)
        proceed(request, status, POLLOUT);
    while ((status = channel_receive(channel, &request->answer)) != CHANNEL_OK)
        proceed(request, status, POLLIN);

    SEXP answer = Rf_protect(Rf_allocVector(VECSXP, 2));
    SET_VECTOR_ELT(answer, 0, Rf_ScalarInteger(request->answer.type));
    SET_VECTOR_ELT(answer, 1, raw_of(buffer_span(&request->answer.payload)));
    Rf_unprotect(1);
    return answer;
}

static void
hang_up(void *data)
{
    struct request *request = data;

    fd_close(&request->channel.fd);
    channel_free(&request->channel);
    frame_release(&request->answer);
}

/* Returns a list of the answer's type and payload. */
NATIVE
miniapp_ask(SEXP type, SEXP payload)
{
    static const struct frame_rule rules[] = {
        {FRAME_TOOL_JSON, FRAME_MAX_BULK, 0},
        {FRAME_TOOL_TEXT, FRAME_MAX_BULK, 0},
        {FRAME_TOOL_ERROR, FRAME_MAX_BULK, 0},
        {0},
    };
    struct request request = {0};

    channel_init(&request.channel, socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), rules);
    channel_queue_borrowed(&request.channel, Rf_asInteger(type), 0, span_of_raw(payload));
    return R_ExecWithCleanup(exchange, &request, hang_up, &request);
}
