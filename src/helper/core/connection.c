#include "helper/core/connection.h"

#include "json/quote.h"

static struct list control_connections = LIST_INIT(control_connections); /* newest last */

void
connection_make_control(struct connection *connection)
{
    connection->is_control = true;
    list_append(&control_connections, &connection->node);
}

bool
connection_any(void)
{
    return !list_empty(&control_connections);
}

bool
connection_log(enum log_level level, struct span line)
{
    struct connection *connection = LIST_LAST(&control_connections, struct connection, node);

    if (!connection)
        return false;

    /* A worker that has stopped reading loses lines, and does not fill the helper's memory. */
    if (!peer_is_behind(&connection->peer))
        channel_queue(peer_out(&connection->peer), FRAME_LOG, level, line);
    return true;
}

static void
end_rpc(struct connection *connection)
{
    struct rpc *rpc = connection->rpc;

    connection->rpc = NULL;
    if (rpc)
        rpc->on_end(rpc);
}

void
connection_reply(struct connection *connection, uint32_t status, struct buffer *body)
{
    channel_queue_owned(peer_out(&connection->peer), FRAME_REPLY, status, body);
    end_rpc(connection);
}

void
connection_reply_file(struct connection *connection, uint32_t status, int body)
{
    channel_queue_fds(peer_out(&connection->peer), FRAME_REPLY, status, NO_BYTES, &body, 1);
    end_rpc(connection);
}

void
connection_refuse(struct connection *connection, uint32_t status, const char *code,
                  const char *format, ...)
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
    connection_reply(connection, status, &body);
}

void
connection_refuse_for_no_jail(struct connection *connection)
{
    connection_refuse(connection, 503, "jail_unavailable",
                      "No jail can be built; the server's error log says why.");
}

void
connection_close(struct connection *connection)
{
    list_remove(&connection->node);
    peer_close(&connection->peer);
    end_rpc(connection);
}
