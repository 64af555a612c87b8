
/* One exchange with the helper: getting a link, sending, and the reply. */

#include "module/http/http.h"


/* How often a job looks for a helper that is starting. */
#define NGX_HTTP_MINIAPP_HELPER_POLL 10

/* How often a job is sent to links that turn out to be dead. */
#define NGX_HTTP_MINIAPP_TRIES 3

/* For the helper's own choice of "wait", and for a runtime that loads slowly.
 */
#define NGX_HTTP_MINIAPP_BACKSTOP_SLACK 120000


static void
ngx_http_miniapp_release_peer(ngx_http_miniapp_ctx_t *ctx, ngx_flag_t reusable)
{
    ngx_http_miniapp_job_t *job;

    job = &ctx->job;

    ngx_http_miniapp_cancel_calls(ctx);

    if (job->timer.timer_set) {
        ngx_del_timer(&job->timer);
    }

    if (job->peer && reusable) {
        ngx_http_miniapp_keep_peer(job->peer);

    } else if (job->peer) {
        ngx_http_miniapp_peer_close(job->peer);
    }

    job->peer = NULL;
}


/* End of file on its link is what cancels a run. */

void
ngx_http_miniapp_cancel_job(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_http_miniapp_release_peer(ctx, 0);
}


static void
ngx_http_miniapp_fail_job(ngx_http_miniapp_ctx_t *ctx, ngx_uint_t status,
                          const char *code, const char *message)
{
    ngx_http_miniapp_cancel_job(ctx);

    ngx_http_miniapp_resume(
        ctx, ctx->job.handler,
        ngx_http_miniapp_refuse(ctx, status, code, "%s", message));
}


static ngx_int_t
ngx_http_miniapp_take_reply(ngx_http_miniapp_ctx_t *ctx, struct frame *frame)
{
    ngx_buf_t                *b;
    ngx_file_info_t           fi;
    ngx_http_miniapp_reply_t *reply;

    reply = &ctx->reply;
    b = &reply->body;

    reply->status = frame->id;

    if (frame->fd_count) {
        reply->file.fd = frame->fds[0];
        reply->file.log = ctx->request->connection->log;
        ngx_str_set(&reply->file.name, "miniapp reply");

        frame->fds[0] = -1;

        b->file = &reply->file;
        b->in_file = 1;
        b->file_last =
            ngx_fd_info(reply->file.fd, &fi) == 0 ? ngx_file_size(&fi) : 0;

    } else if (frame->payload.size) {
        reply->memory = buffer_take(&frame->payload);

        b->start = (u_char *) reply->memory.data;
        b->end = b->start + reply->memory.size;
        b->pos = b->start;
        b->last = b->end;
        b->temporary = 1;
    }

    if (ngx_buf_size(b) == 0 || reply->status < NGX_HTTP_OK
        || reply->status > 599) {
        return ngx_http_miniapp_refuse(ctx, NGX_HTTP_BAD_GATEWAY, "helper_lost",
                                       "The helper's reply is malformed.");
    }

    ngx_http_miniapp_count_reply(reply->status, buffer_span(&reply->memory));

    return NGX_OK;
}


static ngx_int_t
ngx_http_miniapp_job_frame(ngx_http_miniapp_peer_t *peer, struct frame *frame)
{
    ngx_http_miniapp_ctx_t *ctx = peer->data;

    struct run_outcome *outcome;

    switch (frame->type) {

    case FRAME_TOOL_CALL:
        ngx_http_miniapp_call_tool(ctx, frame);
        return NGX_OK;

    case FRAME_EVENTS:
        if (ngx_http_miniapp_send_events(ctx, &frame->payload) == NGX_OK) {
            return NGX_OK;
        }

        ngx_http_miniapp_cancel_job(ctx);
        ngx_http_miniapp_resume(ctx, ctx->job.handler, NGX_ERROR);
        return NGX_DONE;

    case FRAME_OUTCOME:
        if (frame->payload.size == sizeof(struct run_outcome)) {
            outcome = &ctx->job.outcome;

            ngx_memcpy(outcome, frame->payload.data, sizeof(*outcome));
            outcome->status[sizeof(outcome->status) - 1] = '\0';
        }

        return NGX_OK;

    default: /* FRAME_REPLY */
        ngx_http_miniapp_release_peer(ctx, 1);

        buffer_free(&ctx->run.code);

        ngx_http_miniapp_resume(ctx, ctx->job.handler,
                                ngx_http_miniapp_take_reply(ctx, frame));
        return NGX_DONE;
    }
}


static void
ngx_http_miniapp_job_lost(ngx_http_miniapp_peer_t *peer)
{
    ngx_http_miniapp_ctx_t *ctx = peer->data;

    if (peer->flushed) {
        ngx_http_miniapp_fail_job(
            ctx, NGX_HTTP_BAD_GATEWAY, "helper_lost",
            ctx->job.type == FRAME_SANDBOXES
                ? "The connection to the helper was lost; a change may have been made."
                : "The connection to the helper was lost; the code may have run.");
        return;
    }

    /* the frame that starts a job is its last, so nothing has run */

    ngx_http_miniapp_cancel_job(ctx);

    ngx_add_timer(&ctx->job.timer, NGX_HTTP_MINIAPP_HELPER_POLL);
}


static ngx_int_t
ngx_http_miniapp_queue_run(ngx_http_miniapp_ctx_t *ctx, struct channel *channel)
{
    ngx_fd_t fd;

    if (ctx->run.params.size == 0 && ctx->run.input.size == 0
        && ctx->run.files.text.size == 0)
    {
        /* the helper has no use for the body */

    } else if (ctx->body.file == NULL) {
        channel_queue_borrowed(channel, FRAME_BODY, 0, ctx->body.text);

    } else {
        fd = fcntl(ctx->body.file->fd, F_DUPFD_CLOEXEC, 0);

        if (fd == -1) {
            ngx_log_error(NGX_LOG_CRIT, ctx->request->connection->log,
                          ngx_errno, "fcntl(F_DUPFD_CLOEXEC) failed");
            return NGX_ERROR;
        }

        channel_queue_fds(channel, FRAME_BODY, 0, NO_BYTES, &fd, 1);
    }

    channel_queue_borrowed(channel, FRAME_CODE, 0, buffer_span(&ctx->run.code));

    return NGX_OK;
}


static ngx_msec_t
ngx_http_miniapp_backstop(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_http_miniapp_main_conf_t *mmcf;

    mmcf = ngx_http_get_module_main_conf(ctx->request, ngx_http_miniapp_module);

    return ngx_max(mmcf->pool[NGX_HTTP_MINIAPP_POOL_WAIT], 0) + ctx->run.time
           + NGX_HTTP_MINIAPP_BACKSTOP_SLACK;
}


/* While the client is behind, the helper is neither heard nor timed. */

void
ngx_http_miniapp_pause_job(ngx_http_miniapp_ctx_t *ctx, ngx_flag_t pause)
{
    ngx_http_miniapp_job_t *job;

    job = &ctx->job;

    if (job->peer == NULL) {
        return;
    }

    if (pause) {
        job->peer->paused = 1;
        ngx_http_miniapp_clear_event(&job->timer);

    } else if (job->peer->paused) {
        ngx_http_miniapp_peer_resume(job->peer);
        ngx_add_timer(&job->timer, ngx_http_miniapp_backstop(ctx));
    }
}


/* Sends the job, or arranges to try again. */

static ngx_int_t
ngx_http_miniapp_send_job(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_http_miniapp_job_t  *job;
    ngx_http_miniapp_peer_t *peer;

    job = &ctx->job;

    peer = ngx_http_miniapp_get_peer();

    if (peer == NULL) {
        ngx_add_timer(&job->timer, NGX_HTTP_MINIAPP_HELPER_POLL);
        return NGX_OK;
    }

    job->peer = peer;
    job->tries++;

    peer->frame_handler = ngx_http_miniapp_job_frame;
    peer->lost_handler = ngx_http_miniapp_job_lost;
    peer->data = ctx;

    if (job->type != FRAME_SANDBOXES) {
        channel_queue_borrowed(&peer->channel, FRAME_POLICY, 0,
                               ngx_http_miniapp_span(&ctx->conf->policy));
    }

    if (job->type == FRAME_RUN
        && ngx_http_miniapp_queue_run(ctx, &peer->channel) != NGX_OK)
    {
        ngx_http_miniapp_cancel_job(ctx);
        return NGX_ERROR;
    }

    channel_queue_borrowed(&peer->channel, job->type, 0,
                           buffer_span(&job->payload));
    ngx_http_miniapp_peer_flush(peer);

    ngx_add_timer(&job->timer, ngx_http_miniapp_backstop(ctx));

    return NGX_OK;
}


static void
ngx_http_miniapp_job_timer_handler(ngx_event_t *ev)
{
    ngx_http_miniapp_ctx_t *ctx = ev->data;

    ngx_http_miniapp_job_t *job;

    job = &ctx->job;

    if (job->peer) {
        ngx_http_miniapp_fail_job(
            ctx, NGX_HTTP_BAD_GATEWAY, "helper_lost",
            job->type == FRAME_SANDBOXES
                ? "The helper did not answer in time; a change may have been made."
                : "The helper did not answer in time; the code may have run.");

    } else if (job->tries == NGX_HTTP_MINIAPP_TRIES
               || !ngx_http_miniapp_await_helper(ngx_current_msec - job->start))
    {
        ngx_http_miniapp_fail_job(
            ctx, NGX_HTTP_SERVICE_UNAVAILABLE, "helper_unavailable",
            "The helper that runs code is not available.");

    } else if (ngx_http_miniapp_send_job(ctx) != NGX_OK) {
        ngx_http_miniapp_resume(ctx, job->handler, NGX_ERROR);
    }
}


/* "type" is the frame that starts the job, with ctx->job.payload. */

void
ngx_http_miniapp_start_job(ngx_http_miniapp_ctx_t *ctx, uint16_t type,
                           ngx_http_miniapp_handler_pt handler)
{
    ngx_http_miniapp_job_t *job;

    job = &ctx->job;

    job->type = type;
    job->handler = handler;
    job->start = ngx_current_msec;

    job->timer.handler = ngx_http_miniapp_job_timer_handler;
    job->timer.data = ctx;
    job->timer.log = ctx->request->connection->log;

    if (ngx_http_miniapp_send_job(ctx) != NGX_OK) {
        handler(ctx, NGX_ERROR);
    }
}
