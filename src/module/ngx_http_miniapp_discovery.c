
/* The answer to GET: the helper's languages, and the location's own part. */

#include "module/ngx_http_miniapp.h"


static ngx_chain_t *
ngx_http_miniapp_discovery_body(ngx_http_miniapp_ctx_t *ctx)
{
    struct buffer *rest;

    /* the job is over, and its buffer lasts as long as the response */

    rest = &ctx->job.payload;

    buffer_add_string(rest, ",\"samples\":");

    if (ngx_http_miniapp_add_samples(ctx, rest) != NGX_OK) {
        return NULL;
    }

    buffer_add_string(rest, ",\"scripts\":");

    if (ngx_http_miniapp_add_scripts(ctx, rest) != NGX_OK) {
        return NULL;
    }

    buffer_add(rest, ngx_http_miniapp_span(&ctx->conf->discovery));

    if (rest->failed) {
        return NULL;
    }

    return ngx_http_miniapp_enclose(ctx->request->pool,
                                    span_of("{\"languages\":"),
                                    &ctx->reply.body, buffer_span(rest));
}


static void
ngx_http_miniapp_described(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    ngx_chain_t *out;

    if (rc != NGX_OK || ctx->reply.status != NGX_HTTP_OK) {
        ngx_http_miniapp_finish(ctx, rc);
        return;
    }

    out = ngx_http_miniapp_discovery_body(ctx);

    if (out == NULL) {
        ngx_http_miniapp_finish(ctx, NGX_ERROR);
        return;
    }

    ngx_http_finalize_request(ctx->request, ngx_http_miniapp_send(ctx, out));
}


void
ngx_http_miniapp_discover(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_http_miniapp_start_job(ctx, FRAME_DESCRIBE, ngx_http_miniapp_described);
}
