
/* The answer to GET: the helper's languages, and the location's own part. */

#include "module/http/http.h"


/* Adds the members that follow "languages", and closes the object. */

ngx_int_t
ngx_http_miniapp_add_discovery(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    buffer_add_string(out, ",\"samples\":");

    if (ngx_http_miniapp_add_samples(ctx, out) != NGX_OK) {
        return NGX_ERROR;
    }

    buffer_add_string(out, ",\"scripts\":");

    if (ngx_http_miniapp_add_scripts(ctx, out) != NGX_OK) {
        return NGX_ERROR;
    }

    buffer_add(out, ngx_http_miniapp_span(&ctx->conf->discovery));

    return out->failed ? NGX_ERROR : NGX_OK;
}


static void
ngx_http_miniapp_described(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    struct buffer *rest;

    /* the job is over, and its buffer lasts as long as the response */

    rest = &ctx->job.payload;

    if (rc == NGX_OK && ctx->reply.status == NGX_HTTP_OK) {
        rc = ngx_http_miniapp_add_discovery(ctx, rest);
    }

    if (rc != NGX_OK || ctx->reply.status != NGX_HTTP_OK) {
        ngx_http_miniapp_finish(ctx, rc);
        return;
    }

    ngx_http_miniapp_finish_with(
        ctx,
        ngx_http_miniapp_enclose(ctx->request->pool, span_of("{\"languages\":"),
                                 &ctx->reply.body, buffer_span(rest)));
}


void
ngx_http_miniapp_discover(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_http_miniapp_start_job(ctx, FRAME_DESCRIBE, ngx_http_miniapp_described);
}
