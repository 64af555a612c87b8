
/* Refusals: recorded here as data, and printed by the surface. */

#include "module/http/http.h"

#include "base/utf8.h"


#define NGX_HTTP_MINIAPP_MAX_ERROR   512
#define NGX_HTTP_MINIAPP_MAX_EXCERPT 80


/* Records why a request is refused; returns NGX_DECLINED if it could. */

ngx_int_t
ngx_http_miniapp_refuse(ngx_http_miniapp_ctx_t *ctx, ngx_uint_t status,
                        const char *code, const char *fmt, ...)
{
    size_t     len;
    u_char    *p;
    va_list    args;
    ngx_log_t *log;

    p = ngx_pnalloc(ctx->request->pool, NGX_HTTP_MINIAPP_MAX_ERROR);
    if (p == NULL) {
        return NGX_ERROR;
    }

    va_start(args, fmt);
    len = ngx_vsnprintf(p, NGX_HTTP_MINIAPP_MAX_ERROR, fmt, args) - p;
    va_end(args);

    ctx->refusal = (struct refusal){ .status = status,
                                     .code = code,
                                     .message = { (char *) p, len } };

    ngx_http_miniapp_count_refusal(&ctx->refusal);

    /* only the messages of server errors hold none of the caller's text */

    log = ctx->request->connection->log;

    if (status >= NGX_HTTP_INTERNAL_SERVER_ERROR) {
        ngx_log_error(NGX_LOG_ERR, log, 0, "miniapp request failed: %s (%*s)",
                      code, len, p);

    } else {
        ngx_log_error(NGX_LOG_INFO, log, 0, "miniapp request refused: %s",
                      code);
    }

    return NGX_DECLINED;
}


ngx_int_t
ngx_http_miniapp_refuse_size(ngx_http_miniapp_ctx_t *ctx, off_t limit)
{
    return ngx_http_miniapp_refuse(
        ctx, NGX_HTTP_REQUEST_ENTITY_TOO_LARGE, "body_too_large",
        "The request body is larger than the limit of %O bytes.", limit);
}


/* As much of a caller's text as a message should repeat. */

ngx_str_t
ngx_http_miniapp_excerpt(struct span text)
{
    return ngx_http_miniapp_str(
        utf8_whole(span_first(text, NGX_HTTP_MINIAPP_MAX_EXCERPT)));
}


/* For the surfaces that have no error format of their own. */

void
ngx_http_miniapp_print_refusal(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    refusal_add_json(out, &ctx->refusal);
}
