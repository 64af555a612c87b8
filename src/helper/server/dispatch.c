#include "helper/server/dispatch.h"

#include "helper/core/log.h"
#include "helper/core/settings.h"
#include "helper/job/job.h"
#include "helper/schedule/session.h"
#include "helper/server/discovery.h"
#include "helper/server/manage.h"
#include "helper/server/reload.h"
#include "helper/server/status.h"
#include "protocol/version.h"

#include <stdlib.h>

struct worker {
    struct connection connection;
    struct request request; /* as far as its frames have arrived */
    void (*on_deserted)(void);
};

static struct list connections = LIST_INIT(connections);

static void
on_end(struct peer *peer, bool broken)
{
    struct worker *worker = OWNER_OF(peer, struct worker, connection.peer);

    connection_close(&worker->connection);
    if (broken)
        log_line(LEVEL_ERROR, "dropped a connection from nginx: a bad frame, or no room for one");

    request_clear(&worker->request);
    if (worker->connection.is_control && !connection_any())
        worker->on_deserted();
    free(worker);
}

static void
on_hello(struct connection *connection, const struct frame *frame)
{
    AUTO_BUFFER struct buffer refusal = {0};

    if (frame->id != PROTOCOL_VERSION) {
        buffer_printf(&refusal,
                      "the module speaks protocol %u and the helper %u (miniappd " MINIAPP_VERSION
                      "); install both from one "
                      "release, and restart nginx and the helper",
                      frame->id, PROTOCOL_VERSION);
        channel_queue(peer_out(&connection->peer), FRAME_REFUSED, 0, buffer_span(&refusal));
        return;
    }

    connection_make_control(connection);
    channel_queue(peer_out(&connection->peer), FRAME_WELCOME, status_welcome_id(), NO_BYTES);
    if (!reload_apply(buffer_span(&frame->payload)))
        on_end(&connection->peer, true);
}

static void
end_session(struct connection *connection, struct span text)
{
    json_auto_t *address = json_loadb(text.data, text.size, 0, NULL);
    struct buffer body = {0};

    if (!sessions_delete(address)) {
        connection_refuse(connection, 404, "session_not_found", "Session not found.");
        return;
    }
    buffer_add_string(&body, "{\"ok\":true}");
    connection_reply(connection, 200, &body);
}

/* False if the frame makes no sense here. */
static bool
take_job_frame(struct connection *connection, struct request *request, struct frame *frame)
{
    if (connection->rpc || connection->is_control || settings.generation == 0)
        return false;

    if (frame->type == FRAME_SANDBOXES)
        return manage_sandboxes(connection, &frame->payload);

    if (frame->type == FRAME_STATUS)
        status_start(connection);
    else if (frame->type == FRAME_DESCRIBE && request->policy)
        describe_start(connection, request->policy);
    else if (frame->type == FRAME_END_SESSION && request->policy)
        end_session(connection, buffer_span(&frame->payload));
    else if (!request_add(request, frame))
        return false;
    else if (frame->type == FRAME_RUN)
        job_start(connection, request);
    else
        return true;

    request_clear(request);
    return true;
}

static void
on_frame(struct peer *peer, struct frame *frame)
{
    struct worker *worker = OWNER_OF(peer, struct worker, connection.peer);
    struct connection *connection = &worker->connection;

    switch (frame->type) {
    case FRAME_HELLO:
        on_hello(connection, frame);
        break;

    case FRAME_TOOL_PERMIT:
    case FRAME_TOOL_JSON:
    case FRAME_TOOL_TEXT:
    case FRAME_TOOL_ERROR:
        if (connection->rpc && connection->rpc->on_tool_answer)
            connection->rpc->on_tool_answer(connection->rpc, frame);
        break;

    default:
        if (!take_job_frame(connection, &worker->request, frame))
            on_end(peer, true);
    }
}

static const struct peer_kind connection_kind = {
    .rules =
        (const struct frame_rule[]){
            {FRAME_HELLO, FRAME_MAX_BULK, 0},
            {FRAME_POLICY, FRAME_MAX_TOOL, 0},
            {FRAME_BODY, FRAME_MAX_BULK, 1},
            {FRAME_CODE, FRAME_MAX_BULK, 0},
            {FRAME_RUN, FRAME_MAX_ENVELOPE, 0},
            {FRAME_DESCRIBE, 0, 0},
            {FRAME_STATUS, 0, 0},
            {FRAME_SANDBOXES, FRAME_MAX_ENVELOPE, 0},
            {FRAME_END_SESSION, FRAME_MAX_NOTE, 0},
            {FRAME_TOOL_PERMIT, 0, 0},
            {FRAME_TOOL_JSON, FRAME_MAX_TOOL, 0},
            {FRAME_TOOL_TEXT, FRAME_MAX_TOOL, 0},
            {FRAME_TOOL_ERROR, FRAME_MAX_NOTE, 0},
            {0},
        },
    .on_frame = on_frame,
    .on_end = on_end,
};

void
dispatch_open(int fd, void (*on_deserted)(void))
{
    struct worker *worker = allocate(sizeof *worker);

    worker->on_deserted = on_deserted;
    request_init(&worker->request);
    list_append(&connections, &worker->connection.node);
    peer_open(&worker->connection.peer, fd, &connection_kind);
}
