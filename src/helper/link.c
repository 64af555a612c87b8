#include "helper/link.h"

#include "base/file.h"
#include "helper/catalogue.h"
#include "helper/describe.h"
#include "helper/job.h"
#include "helper/log.h"
#include "helper/server.h"
#include "helper/session.h"
#include "helper/settings.h"
#include "helper/status.h"
#include "protocol/version.h"
#include "json/quote.h"

#include <stdlib.h>

static struct list links = LIST_INIT(links);
static struct list control_links = LIST_INIT(control_links); /* newest last */

bool
link_any(void)
{
    return !list_empty(&control_links);
}

bool
link_log(enum log_level level, struct span line)
{
    struct link *link = LIST_LAST(&control_links, struct link, node);

    if (!link)
        return false;

    /* A worker that has stopped reading loses lines, and does not fill the helper's memory. */
    if (!peer_is_behind(&link->peer))
        channel_queue(peer_out(&link->peer), FRAME_LOG, level, line);
    return true;
}

static void
end_errand(struct link *link)
{
    struct errand *errand = link->errand;

    link->errand = NULL;
    if (errand)
        errand->on_end(errand);
    request_clear(&link->request);
}

void
link_reply(struct link *link, uint32_t status, struct buffer *body)
{
    channel_queue_owned(peer_out(&link->peer), FRAME_REPLY, status, body);
    end_errand(link);
}

void
link_reply_file(struct link *link, uint32_t status, int body)
{
    channel_queue_fds(peer_out(&link->peer), FRAME_REPLY, status, NO_BYTES, &body, 1);
    end_errand(link);
}

void
link_refuse(struct link *link, uint32_t status, const char *code, const char *format, ...)
{
    AUTO_BUFFER struct buffer sentence = {0};
    struct buffer body = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&sentence, format, arguments);
    va_end(arguments);

    buffer_printf(&body, "{\"ok\":false,\"errorCode\":\"%s\",\"error\":", code);
    jtext_add_quoted(&body, buffer_span(&sentence));
    buffer_add_byte(&body, '}');
    link_reply(link, status, &body);
}

void
link_refuse_for_no_jail(struct link *link)
{
    link_refuse(link, 503, "jail_unavailable",
                "No jail can be built; the server's error log says why.");
}

static void
on_end(struct peer *peer, bool broken)
{
    struct link *link = OWNER_OF(peer, struct link, peer);

    list_remove(&link->node);
    if (broken)
        log_line(LEVEL_ERROR, "dropped a connection from nginx: a bad frame, or no room for one");

    peer_close(peer);
    end_errand(link);
    if (link->is_control && !link_any())
        server_on_deserted();
    free(link);
}

static void
on_hello(struct link *link, const struct frame *frame)
{
    AUTO_BUFFER struct buffer refusal = {0};

    if (frame->id != PROTOCOL_VERSION) {
        buffer_printf(&refusal,
                      "the module speaks protocol %u and the helper %u (miniappd " MINIAPP_VERSION
                      "); install both from one "
                      "release, and restart nginx and the helper",
                      frame->id, PROTOCOL_VERSION);
        channel_queue(peer_out(&link->peer), FRAME_REFUSED, 0, buffer_span(&refusal));
        return;
    }

    link->is_control = true;
    list_append(&control_links, &link->node);
    channel_queue(peer_out(&link->peer), FRAME_WELCOME, status_welcome_id(), NO_BYTES);
    if (!settings_apply(buffer_span(&frame->payload)))
        on_end(&link->peer, true);
}

static void
end_session(struct link *link, struct span text)
{
    json_auto_t *address = json_loadb(text.data, text.size, 0, NULL);
    struct buffer body = {0};

    if (!sessions_delete(address)) {
        link_refuse(link, 404, "session_not_found", "Session not found.");
        return;
    }
    buffer_add_string(&body, "{\"ok\":true}");
    link_reply(link, 200, &body);
}

/* False if the frame makes no sense here. */
static bool
take_job_frame(struct link *link, struct frame *frame)
{
    if (link->errand || link->is_control || settings.generation == 0)
        return false;

    if (frame->type == FRAME_SANDBOXES)
        return catalogue_serve(link, &frame->payload);

    if (frame->type == FRAME_STATUS)
        status_start(link);
    else if (frame->type == FRAME_DESCRIBE && link->request.policy)
        describe_start(link);
    else if (frame->type == FRAME_END_SESSION && link->request.policy)
        end_session(link, buffer_span(&frame->payload));
    else if (!request_add(&link->request, frame))
        return false;
    else if (frame->type == FRAME_RUN)
        job_start(link);
    return true;
}

static void
on_frame(struct peer *peer, struct frame *frame)
{
    struct link *link = OWNER_OF(peer, struct link, peer);

    switch (frame->type) {
    case FRAME_HELLO:
        on_hello(link, frame);
        break;

    case FRAME_TOOL_PERMIT:
    case FRAME_TOOL_JSON:
    case FRAME_TOOL_TEXT:
    case FRAME_TOOL_ERROR:
        if (link->errand && link->errand->on_tool_answer)
            link->errand->on_tool_answer(link->errand, frame);
        break;

    default:
        if (!take_job_frame(link, frame))
            on_end(peer, true);
    }
}

static const struct peer_kind link_kind = {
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
link_open(int fd)
{
    struct link *link = allocate(sizeof *link);

    request_init(&link->request);
    list_append(&links, &link->node);
    peer_open(&link->peer, fd, &link_kind);
}
