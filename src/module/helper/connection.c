
/* One connection to the helper, as frames in nginx's event loop. */

#include "module/helper/helper.h"


static void
ngx_http_miniapp_link_read_handler(ngx_event_t *rev)
{
    ngx_int_t                rc;
    struct frame             frame;
    ngx_connection_t        *c;
    enum channel_status      status;
    ngx_http_miniapp_link_t *link;

    c = rev->data;
    link = c->data;

    if (c->close || rev->timedout) {
        link->lost_handler(link);
        return;
    }

    for (;;) {

        if (link->paused) {
            if (ngx_handle_read_event(rev, 0) != NGX_OK) {
                link->lost_handler(link);
            }

            return;
        }

        status = channel_receive(&link->channel, &frame);

        if (status != CHANNEL_OK) {
            break;
        }

        ngx_log_debug2(NGX_LOG_DEBUG_HTTP, c->log, 0,
                       "miniapp frame: %d, size:%uz", frame.type,
                       frame.payload.size);

        rc = link->frame_handler(link, &frame);

        frame_release(&frame);

        if (rc == NGX_DONE) {
            return;
        }
    }

    if (status == CHANNEL_YIELD) {
        ngx_post_event(rev, &ngx_posted_next_events);
        return;
    }

    if (status == CHANNEL_BROKEN) {
        ngx_log_error(NGX_LOG_ERR, c->log, 0,
                      "could not read a frame from the miniapp helper");
    }

    rev->ready = 0;

    if (status != CHANNEL_AGAIN || link->failed
        || ngx_handle_read_event(rev, 0) != NGX_OK)
    {
        link->lost_handler(link);
    }
}


static void
ngx_http_miniapp_link_write_handler(ngx_event_t *wev)
{
    ngx_connection_t *c;

    c = wev->data;

    ngx_http_miniapp_link_flush(c->data);
}


static ngx_socket_t
ngx_http_miniapp_link_connect(ngx_str_t *path, ngx_err_t *err)
{
    ngx_socket_t       s;
    struct sockaddr_un address;

    ngx_memzero(&address, sizeof(struct sockaddr_un));

    address.sun_family = AF_UNIX;
    ngx_memcpy(address.sun_path, path->data, path->len);

    s = ngx_socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (s == (ngx_socket_t) -1) {
        *err = ngx_socket_errno;
        return s;
    }

    /* a Unix socket connects at once or not at all */

    if (connect(s, (struct sockaddr *) &address, sizeof(address)) == -1) {
        *err = ngx_socket_errno;
        (void) ngx_close_socket(s);
        return (ngx_socket_t) -1;
    }

    return s;
}


ngx_http_miniapp_link_t *
ngx_http_miniapp_link_open(ngx_str_t *path, const struct frame_rule *rules,
                           ngx_err_t *err)
{
    ngx_log_t               *log;
    ngx_socket_t             s;
    ngx_connection_t        *c;
    ngx_http_miniapp_link_t *link;

    s = ngx_http_miniapp_link_connect(path, err);
    if (s == (ngx_socket_t) -1) {
        return NULL;
    }

    *err = NGX_ENOMEM;
    log = ngx_cycle->log;

    link = ngx_calloc(sizeof(ngx_http_miniapp_link_t), log);
    c = link ? ngx_get_connection(s, log) : NULL;

    if (c == NULL) {
        ngx_free(link);
        (void) ngx_close_socket(s);
        return NULL;
    }

    link->connection = c;
    channel_init(&link->channel, s, rules);
    ngx_queue_init(&link->queue);

    c->data = link;
    c->number = ngx_atomic_fetch_add(ngx_connection_counter, 1);

    c->read->handler = ngx_http_miniapp_link_read_handler;
    c->read->log = log;
    c->write->handler = ngx_http_miniapp_link_write_handler;
    c->write->log = log;

    if (ngx_handle_read_event(c->read, 0) != NGX_OK) {
        ngx_http_miniapp_link_close(link);
        return NULL;
    }

    return link;
}


/*
 * Sends what is queued.  A failure is left to the read handler, so that the
 * caller is not reentered and the helper's last words are still heard.
 */

void
ngx_http_miniapp_link_flush(ngx_http_miniapp_link_t *link)
{
    ngx_event_t        *wev;
    enum channel_status status;

    wev = link->connection->write;

    status = channel_flush(&link->channel);

    if (status == CHANNEL_YIELD) {
        ngx_post_event(wev, &ngx_posted_next_events);
        return;
    }

    if (status == CHANNEL_OK || status == CHANNEL_AGAIN) {
        wev->ready = (status == CHANNEL_OK);
        link->flushed |= wev->ready;

        if (ngx_handle_write_event(wev, 0) == NGX_OK) {
            return;
        }
    }

    link->failed = 1;

    ngx_post_event(link->connection->read, &ngx_posted_events);
}


/* What arrived during the pause raises no event of its own. */

void
ngx_http_miniapp_link_resume(ngx_http_miniapp_link_t *link)
{
    link->paused = 0;

    ngx_post_event(link->connection->read, &ngx_posted_events);
}


void
ngx_http_miniapp_link_close(ngx_http_miniapp_link_t *link)
{
    ngx_queue_remove(&link->queue);

    channel_free(&link->channel);
    ngx_close_connection(link->connection);

    ngx_free(link);
}
