#include "helper/core/connection.h"

#include "json/quote.h"

static struct list control_links = LIST_INIT(control_links); /* newest last */

void
link_make_control(struct link *link)
{
    link->is_control = true;
    list_append(&control_links, &link->node);
}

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

void
link_close(struct link *link)
{
    list_remove(&link->node);
    peer_close(&link->peer);
    end_errand(link);
}
