
/*
 * The content handler of "miniapp_status".  It is not a job like the others: it
 * has little patience with the helper, and a full answer without it.
 */

#include "module/http/http.h"

#include "protocol/version.h"


#define NGX_HTTP_MINIAPP_STATUS_WAIT 1800
#define NGX_HTTP_MINIAPP_STATUS_POLL 10


static struct span
ngx_http_miniapp_status_format(ngx_http_request_t *r)
{
    ngx_str_t format;

    return ngx_http_arg(r, (u_char *) "format", 6, &format) == NGX_OK
               ? ngx_http_miniapp_span(&format)
               : span_of("json");
}


static json_t *
ngx_http_miniapp_warnings(json_t *figures)
{
    json_t *cgroup;

    cgroup = json_object_get(json_object_get(figures, "isolation"), "cgroup");

    if (!json_is_false(cgroup)) {
        return json_array();
    }

    return json_pack("[s]", "Without cgroups, the limits on memory and cpu are "
                            "sampled and can be overshot.");
}


/* Adds the module's part.  "code" names the cause, if there is an "error". */

static ngx_int_t
ngx_http_miniapp_complete_figures(json_t *figures, const char *code)
{
    json_t    *own;
    ngx_flag_t ok;

    ok = json_object_get(figures, "error") == NULL;

    own = json_pack("{s:b, s:s*, s:o, s:s}", "ok", (int) ok, "errorCode",
                    ok ? NULL : code, "warnings",
                    ngx_http_miniapp_warnings(figures), "version",
                    MINIAPP_VERSION);

    if (json_object_update_new(figures, own) != 0
        || json_object_update_new(figures, ngx_http_miniapp_counters_json())
               != 0)
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


static void
ngx_http_miniapp_send_status(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    ngx_chain_t out;

    out.next = NULL;
    out.buf = rc == NGX_OK && !ctx->reply.memory.failed
                  ? ngx_http_miniapp_text_buf(ctx->request->pool,
                                              buffer_span(&ctx->reply.memory))
                  : NULL;

    ngx_http_miniapp_finish_with(ctx, out.buf ? &out : NULL);
}


/* Takes over "figures".  Only ever called from the event loop. */

static void
ngx_http_miniapp_report(ngx_http_miniapp_ctx_t *ctx, json_t *figures,
                        const char *code)
{
    ngx_int_t                 rc;
    ngx_http_miniapp_reply_t *reply;

    reply = &ctx->reply;
    rc = ngx_http_miniapp_complete_figures(figures, code);

    if (span_is(ngx_http_miniapp_status_format(ctx->request), "json")) {
        ngx_http_miniapp_metrics_json(&reply->memory, figures);

        reply->status = json_object_get(figures, "error")
                            ? NGX_HTTP_SERVICE_UNAVAILABLE
                            : NGX_HTTP_OK;

    } else {
        ngx_http_miniapp_metrics_text(&reply->memory, figures);

        /* Prometheus would drop the figures of an error, when they matter */

        reply->status = NGX_HTTP_OK;

        if (rc == NGX_OK && !reply->memory.failed) {
            ngx_str_set(&reply->type,
                        "text/plain; version=0.0.4; charset=utf-8");
        }
    }

    json_decref(figures);

    ngx_http_miniapp_resume(ctx, ngx_http_miniapp_send_status, rc);
}


static void
ngx_http_miniapp_report_alone(ngx_http_miniapp_ctx_t *ctx, const char *code,
                              const char *error)
{
    ngx_http_miniapp_cancel_job(ctx);

    ngx_http_miniapp_report(ctx,
                            json_pack("{s:s, s:{s:n, s:n, s:n, s:n}}", "error",
                                      error, "isolation", "userns", "seccomp",
                                      "landlock", "cgroup"),
                            code);
}


static ngx_int_t
ngx_http_miniapp_status_frame(ngx_http_miniapp_peer_t *peer,
                              struct frame            *frame)
{
    ngx_http_miniapp_ctx_t *ctx = peer->data;

    json_t *figures;

    figures = json_loads(buffer_string(&frame->payload), 0, NULL);

    if (frame->type != FRAME_REPLY || frame->id != NGX_HTTP_OK
        || !json_is_object(figures))
    {
        json_decref(figures);
        ngx_http_miniapp_report_alone(ctx, "helper_unavailable",
                                      "The helper's reply is malformed.");
        return NGX_DONE;
    }

    ngx_http_miniapp_keep_peer(peer);
    ctx->job.peer = NULL;

    ngx_http_miniapp_cancel_job(ctx);
    ngx_http_miniapp_report(ctx, figures, "jail_unavailable");

    return NGX_DONE;
}


/* Asking twice does no harm, and a new helper may be on its way. */

static void
ngx_http_miniapp_status_lost(ngx_http_miniapp_peer_t *peer)
{
    ngx_http_miniapp_ctx_t *ctx = peer->data;

    ngx_http_miniapp_cancel_job(ctx);

    ngx_add_timer(&ctx->job.timer, NGX_HTTP_MINIAPP_STATUS_POLL);
}


static void
ngx_http_miniapp_ask_status(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_msec_t               waited;
    ngx_http_miniapp_peer_t *peer;

    waited = ngx_current_msec - ctx->job.start;

    if (waited >= NGX_HTTP_MINIAPP_STATUS_WAIT) {
        ngx_http_miniapp_report_alone(
            ctx, "helper_unavailable",
            "The helper is not available; the server's error log says why.");
        return;
    }

    peer = ngx_http_miniapp_get_peer();

    if (peer == NULL) {
        ngx_add_timer(&ctx->job.timer, NGX_HTTP_MINIAPP_STATUS_POLL);
        return;
    }

    if (!ngx_http_miniapp_helper_knows_status()) {
        ngx_http_miniapp_keep_peer(peer);
        ngx_http_miniapp_report_alone(
            ctx, "helper_outdated",
            "The helper is of an earlier release, which runs code but reports "
            "no status; restart it.");
        return;
    }

    ctx->job.peer = peer;

    peer->frame_handler = ngx_http_miniapp_status_frame;
    peer->lost_handler = ngx_http_miniapp_status_lost;
    peer->data = ctx;

    channel_queue(&peer->channel, FRAME_STATUS, 0, NO_BYTES);
    ngx_http_miniapp_peer_flush(peer);

    ngx_add_timer(&ctx->job.timer, NGX_HTTP_MINIAPP_STATUS_WAIT - waited);
}


static void
ngx_http_miniapp_status_timer_handler(ngx_event_t *ev)
{
    ngx_http_miniapp_ctx_t *ctx = ev->data;

    if (ctx->job.peer) {
        ngx_http_miniapp_report_alone(ctx, "helper_unavailable",
                                      "The helper did not answer in time.");

    } else {
        ngx_http_miniapp_ask_status(ctx);
    }
}


static void
ngx_http_miniapp_status_begin(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_http_miniapp_job_t *job;

    job = &ctx->job;

    job->start = ngx_current_msec;

    job->timer.handler = ngx_http_miniapp_status_timer_handler;
    job->timer.data = ctx;
    job->timer.log = ctx->request->connection->log;

    ngx_add_timer(&job->timer, 0);
}


static ngx_int_t
ngx_http_miniapp_status_admit(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_str_t   shown;
    struct span format;

    if (!(ctx->request->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))) {
        return ngx_http_miniapp_refuse_method(
            ctx, ngx_http_miniapp_methods(ctx->conf), "GET gives the status");
    }

    format = ngx_http_miniapp_status_format(ctx->request);

    if (span_is(format, "json") || span_is(format, "prometheus")) {
        return NGX_OK;
    }

    shown = ngx_http_miniapp_excerpt(format);

    return ngx_http_miniapp_refuse(
        ctx, NGX_HTTP_BAD_REQUEST, "invalid_format",
        "The format \"%V\" is unknown; use json or prometheus.", &shown);
}


ngx_int_t
ngx_http_miniapp_status_handler(ngx_http_request_t *r)
{
    return ngx_http_miniapp_enter(r, ngx_http_miniapp_status_admit,
                                  ngx_http_miniapp_status_begin);
}
