
/* The answer to GET: the helper's languages, and the location's own part. */

#include "module/ngx_http_miniapp.h"


static ngx_chain_t *
ngx_http_miniapp_prepend(ngx_pool_t *pool, ngx_buf_t *b, ngx_chain_t *next)
{
    ngx_chain_t *cl;

    cl = b ? ngx_alloc_chain_link(pool) : NULL;

    if (cl) {
        cl->buf = b;
        cl->next = next;
    }

    return cl;
}


static void
ngx_http_miniapp_described(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    ngx_pool_t  *pool;
    ngx_chain_t *out;

    if (rc != NGX_OK || ctx->reply.status != NGX_HTTP_OK) {
        ngx_http_miniapp_finish(ctx, rc);
        return;
    }

    pool = ctx->request->pool;

    out = ngx_http_miniapp_prepend(
        pool,
        ngx_http_miniapp_text_buf(pool,
                                  ngx_http_miniapp_span(&ctx->conf->discovery)),
        NULL);

    if (out) {
        out = ngx_http_miniapp_prepend(pool, &ctx->reply.body, out);
    }

    if (out) {
        out = ngx_http_miniapp_prepend(
            pool, ngx_http_miniapp_text_buf(pool, span_of("{\"languages\":")),
            out);
    }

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
