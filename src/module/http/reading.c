
/*
 * Reads an app's folder in a thread, since its file system may hang.  A reading
 * has copies of all that it needs, so its request can end without it.
 */

#include "module/http/http.h"

#include <ngx_channel.h>
#include <pthread.h>

#include "base/file.h"


/* Threads at a time.  An app that hangs leaves threads for its neighbours. */
#define NGX_HTTP_MINIAPP_APP_READERS  8
#define NGX_HTTP_MINIAPP_ROOT_READERS 64

#define NGX_HTTP_MINIAPP_READING_TIME 60000


static ngx_queue_t ngx_http_miniapp_running;
static ngx_queue_t ngx_http_miniapp_waiting;

/* A thread that is done writes the address of its reading to this pipe. */
static ngx_fd_t ngx_http_miniapp_finished = -1;


ngx_int_t
ngx_http_miniapp_start_thread(void *(*work)(void *data), void *data)
{
    ngx_err_t err;
    sigset_t  all, saved;
    pthread_t thread;

    /* the worker's signals must interrupt its event loop */

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);

    err = pthread_create(&thread, NULL, work, data);

    pthread_sigmask(SIG_SETMASK, &saved, NULL);

    if (err) {
        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, err,
                      "pthread_create() failed");
        return NGX_ERROR;
    }

    pthread_detach(thread);

    return NGX_OK;
}


static void *
ngx_http_miniapp_reader(void *data)
{
    ngx_http_miniapp_reading_t *reading = data;

    reading->read(reading);

    (void) fd_write_all(ngx_http_miniapp_finished,
                        (struct span){ (char *) &data, sizeof(data) });

    return NULL;
}


static void
ngx_http_miniapp_free_reading(ngx_http_miniapp_reading_t *reading)
{
    buffer_free(&reading->text);
    json_decref(reading->json);

    ngx_destroy_pool(reading->pool);
}


void
ngx_http_miniapp_drop_reading(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_http_miniapp_reading_t *reading;

    reading = ctx->reading;

    if (reading == NULL) {
        return;
    }

    ctx->reading = NULL;
    reading->ctx = NULL;

    ngx_http_miniapp_clear_event(&reading->timer);

    if (!reading->running) {
        ngx_queue_remove(&reading->queue);
        ngx_http_miniapp_free_reading(reading);
    }
}


static ngx_flag_t
ngx_http_miniapp_has_reader(ngx_http_miniapp_reading_t *reading)
{
    ngx_uint_t                  in_root, in_app;
    ngx_queue_t                *q;
    ngx_http_miniapp_reading_t *other;

    in_root = 0;
    in_app = 0;

    for (q = ngx_queue_head(&ngx_http_miniapp_running);
         q != ngx_queue_sentinel(&ngx_http_miniapp_running);
         q = ngx_queue_next(q))
    {
        other = ngx_queue_data(q, ngx_http_miniapp_reading_t, queue);

        if (ngx_strcmp(other->app.base, reading->app.base) == 0) {
            in_root++;
            in_app += ngx_strcmp(other->app.beneath, reading->app.beneath) == 0;
        }
    }

    return in_root < NGX_HTTP_MINIAPP_ROOT_READERS
           && in_app < NGX_HTTP_MINIAPP_APP_READERS;
}


static ngx_int_t
ngx_http_miniapp_run_reading(ngx_http_miniapp_reading_t *reading)
{
    reading->running = 1;

    if (ngx_http_miniapp_start_thread(ngx_http_miniapp_reader, reading)
        != NGX_OK) {
        reading->running = 0;
        return NGX_ERROR;
    }

    ngx_queue_remove(&reading->queue);
    ngx_queue_insert_tail(&ngx_http_miniapp_running, &reading->queue);

    return NGX_OK;
}


/* Gives a place that has come free to the first reading that can use it. */

static void
ngx_http_miniapp_run_next_reading(void)
{
    ngx_queue_t                *q;
    ngx_http_miniapp_reading_t *next;

    for (q = ngx_queue_head(&ngx_http_miniapp_waiting);
         q != ngx_queue_sentinel(&ngx_http_miniapp_waiting);
         q = ngx_queue_next(q))
    {
        next = ngx_queue_data(q, ngx_http_miniapp_reading_t, queue);

        if (ngx_http_miniapp_has_reader(next)) {
            (void) ngx_http_miniapp_run_reading(next);
            return;
        }
    }
}


static void
ngx_http_miniapp_finished_handler(ngx_event_t *ev)
{
    ngx_connection_t *c = ev->data;

    void                       *address;
    ngx_http_miniapp_reading_t *reading;

    while (read(c->fd, &address, sizeof(address)) == sizeof(address)) {
        reading = address;
        reading->running = 0;

        ngx_queue_remove(&reading->queue);
        ngx_queue_init(&reading->queue);

        ngx_http_miniapp_run_next_reading();

        if (reading->ctx == NULL) {
            ngx_http_miniapp_free_reading(reading);
            continue;
        }

        ngx_http_miniapp_clear_event(&reading->timer);
        ngx_http_miniapp_resume(reading->ctx, reading->handler, NGX_OK);
    }
}


/* Like the master's channel, the pipe does not delay a worker's exit. */

static ngx_int_t
ngx_http_miniapp_init_readings(ngx_log_t *log)
{
    ngx_fd_t fds[2];

    if (ngx_http_miniapp_finished != -1) {
        return NGX_OK;
    }

    if (pipe2(fds, O_CLOEXEC) == -1) {
        ngx_log_error(NGX_LOG_ERR, log, ngx_errno, "pipe2() failed");
        return NGX_ERROR;
    }

    if (ngx_nonblocking(fds[0]) == -1
        || ngx_add_channel_event((ngx_cycle_t *) ngx_cycle, fds[0],
                                 NGX_READ_EVENT,
                                 ngx_http_miniapp_finished_handler)
               != NGX_OK)
    {
        fd_close(&fds[0]);
        fd_close(&fds[1]);
        return NGX_ERROR;
    }

    ngx_http_miniapp_finished = fds[1];

    ngx_queue_init(&ngx_http_miniapp_running);
    ngx_queue_init(&ngx_http_miniapp_waiting);

    return NGX_OK;
}


static void
ngx_http_miniapp_reading_timed_out(ngx_event_t *ev)
{
    ngx_http_miniapp_ctx_t *ctx = ev->data;

    ngx_http_miniapp_handler_pt handler;

    ngx_log_error(NGX_LOG_ERR, ev->log, NGX_ETIMEDOUT,
                  "could not read the mini app \"%V/%V\"",
                  &ctx->conf->root->base, &ctx->app_folder);

    handler = ctx->reading->handler;

    ngx_http_miniapp_drop_reading(ctx);
    ngx_http_miniapp_resume(
        ctx, handler,
        ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_SERVICE_UNAVAILABLE, "app_unavailable",
            "The folder of the mini app did not answer in time."));
}


static ngx_int_t
ngx_http_miniapp_create_reading(ngx_http_miniapp_ctx_t *ctx, struct span name)
{
    ngx_pool_t                 *pool;
    ngx_http_miniapp_reading_t *reading;

    pool = ngx_create_pool(4096, ngx_cycle->log);
    if (pool == NULL) {
        return NGX_ERROR;
    }

    reading = ngx_pcalloc(pool, sizeof(ngx_http_miniapp_reading_t));
    if (reading == NULL) {
        ngx_destroy_pool(pool);
        return NGX_ERROR;
    }

    ngx_queue_insert_tail(&ngx_http_miniapp_waiting, &reading->queue);

    ctx->reading = reading;

    reading->pool = pool;
    reading->ctx = ctx;

    reading->timer.handler = ngx_http_miniapp_reading_timed_out;
    reading->timer.data = ctx;
    reading->timer.log = ctx->request->connection->log;

    reading->name = ngx_http_miniapp_cstring(pool, name);
    reading->app.base = ngx_http_miniapp_cstring(
        pool, ngx_http_miniapp_span(&ctx->conf->root->base));
    reading->app.beneath =
        ngx_http_miniapp_cstring(pool, ngx_http_miniapp_span(&ctx->app_folder));

    return reading->name && reading->app.base && reading->app.beneath
               ? NGX_OK
               : NGX_ERROR;
}


/*
 * Calls "read" in a thread, for an app that has a folder.  Takes over "json",
 * which may be NULL.  After NGX_OK, ctx->reading is what was found.
 */

void
ngx_http_miniapp_read_app(ngx_http_miniapp_ctx_t  *ctx,
                          ngx_http_miniapp_read_pt read, struct span name,
                          json_t *json, ngx_http_miniapp_handler_pt handler)
{
    ngx_http_miniapp_drop_reading(ctx);

    if (ngx_http_miniapp_init_readings(ctx->request->connection->log) != NGX_OK
        || ngx_http_miniapp_create_reading(ctx, name) != NGX_OK)
    {
        json_decref(json);
        goto failed;
    }

    ctx->reading->read = read;
    ctx->reading->json = json;
    ctx->reading->handler = handler;

    ngx_add_timer(&ctx->reading->timer, NGX_HTTP_MINIAPP_READING_TIME);

    if (!ngx_http_miniapp_has_reader(ctx->reading)
        || ngx_http_miniapp_run_reading(ctx->reading) == NGX_OK)
    {
        return;
    }

failed:

    ngx_http_miniapp_drop_reading(ctx);
    handler(ctx, NGX_ERROR);
}
