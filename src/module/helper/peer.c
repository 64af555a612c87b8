
/* One connection to the helper, as frames in nginx's event loop. */

#include "module/helper/helper.h"


static void
ngx_http_miniapp_peer_read_handler(ngx_event_t *rev)
{
    ngx_int_t                rc;
    struct frame             frame;
    ngx_connection_t        *c;
    enum channel_status      status;
    ngx_http_miniapp_peer_t *peer;

    c = rev->data;
    peer = c->data;

    if (c->close || rev->timedout) {
        peer->lost_handler(peer);
        return;
    }

    for (;;) {

        if (peer->paused) {
            if (ngx_handle_read_event(rev, 0) != NGX_OK) {
                peer->lost_handler(peer);
            }

            return;
        }

        status = channel_receive(&peer->channel, &frame);

        if (status != CHANNEL_OK) {
            break;
        }

        ngx_log_debug2(NGX_LOG_DEBUG_HTTP, c->log, 0,
                       "miniapp frame: %d, size:%uz", frame.type,
                       frame.payload.size);

        rc = peer->frame_handler(peer, &frame);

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

    if (status != CHANNEL_AGAIN || peer->failed
        || ngx_handle_read_event(rev, 0) != NGX_OK)
    {
        peer->lost_handler(peer);
    }
}


static void
ngx_http_miniapp_peer_write_handler(ngx_event_t *wev)
{
    ngx_connection_t *c;

    c = wev->data;

    ngx_http_miniapp_peer_flush(c->data);
}


static ngx_socket_t
ngx_http_miniapp_peer_connect(ngx_str_t *path, ngx_err_t *err)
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


ngx_http_miniapp_peer_t *
ngx_http_miniapp_peer_open(ngx_str_t *path, const struct frame_rule *rules,
                           ngx_err_t *err)
{
    ngx_log_t               *log;
    ngx_socket_t             s;
    ngx_connection_t        *c;
    ngx_http_miniapp_peer_t *peer;

    s = ngx_http_miniapp_peer_connect(path, err);
    if (s == (ngx_socket_t) -1) {
        return NULL;
    }

    *err = NGX_ENOMEM;
    log = ngx_cycle->log;

    peer = ngx_calloc(sizeof(ngx_http_miniapp_peer_t), log);
    c = peer ? ngx_get_connection(s, log) : NULL;

    if (c == NULL) {
        ngx_free(peer);
        (void) ngx_close_socket(s);
        return NULL;
    }

    peer->connection = c;
    channel_init(&peer->channel, s, rules);
    ngx_queue_init(&peer->queue);

    c->data = peer;
    c->number = ngx_atomic_fetch_add(ngx_connection_counter, 1);

    c->read->handler = ngx_http_miniapp_peer_read_handler;
    c->read->log = log;
    c->write->handler = ngx_http_miniapp_peer_write_handler;
    c->write->log = log;

    if (ngx_handle_read_event(c->read, 0) != NGX_OK) {
        ngx_http_miniapp_peer_close(peer);
        return NULL;
    }

    return peer;
}


/*
 * Sends what is queued.  A failure is left to the read handler, so that the
 * caller is not reentered and what the helper has sent is still read.
 */

void
ngx_http_miniapp_peer_flush(ngx_http_miniapp_peer_t *peer)
{
    ngx_event_t        *wev;
    enum channel_status status;

    wev = peer->connection->write;

    status = channel_flush(&peer->channel);

    if (status == CHANNEL_YIELD) {
        ngx_post_event(wev, &ngx_posted_next_events);
        return;
    }

    if (status == CHANNEL_OK || status == CHANNEL_AGAIN) {
        wev->ready = (status == CHANNEL_OK);
        peer->flushed |= wev->ready;

        if (ngx_handle_write_event(wev, 0) == NGX_OK) {
            return;
        }
    }

    peer->failed = 1;

    ngx_post_event(peer->connection->read, &ngx_posted_events);
}


/* What arrived during the pause raises no event of its own. */

void
ngx_http_miniapp_peer_resume(ngx_http_miniapp_peer_t *peer)
{
    peer->paused = 0;

    ngx_post_event(peer->connection->read, &ngx_posted_events);
}


void
ngx_http_miniapp_peer_close(ngx_http_miniapp_peer_t *peer)
{
    ngx_queue_remove(&peer->queue);

    channel_free(&peer->channel);
    ngx_close_connection(peer->connection);

    ngx_free(peer);
}
