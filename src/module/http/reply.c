
/* Refusals, and JSON responses. */

#include "module/http/http.h"

#include "base/utf8.h"
#include "json/quote.h"


#define NGX_HTTP_MINIAPP_MAX_ERROR   512
#define NGX_HTTP_MINIAPP_MAX_EXCERPT 80


/* Records why a request is refused; returns NGX_DECLINED if it could. */

ngx_int_t
ngx_http_miniapp_refuse(ngx_http_miniapp_ctx_t *ctx, ngx_uint_t status,
                        const char *code, const char *fmt, ...)
{
    u_char    *p;
    va_list    args;
    ngx_log_t *log;

    p = ngx_pnalloc(ctx->request->pool, NGX_HTTP_MINIAPP_MAX_ERROR);
    if (p == NULL) {
        return NGX_ERROR;
    }

    ngx_http_miniapp_count_refusal(status, span_of(code));

    ctx->reply.status = status;
    ctx->reply.error_code = code;
    ctx->reply.error.data = p;

    va_start(args, fmt);
    ctx->reply.error.len =
        ngx_vsnprintf(p, NGX_HTTP_MINIAPP_MAX_ERROR, fmt, args) - p;
    va_end(args);

    /* only the messages of server errors hold none of the caller's text */

    log = ctx->request->connection->log;

    if (status >= NGX_HTTP_INTERNAL_SERVER_ERROR) {
        ngx_log_error(NGX_LOG_ERR, log, 0, "miniapp request failed: %s (%V)",
                      code, &ctx->reply.error);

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


/* A buffer that refers to "text", which must outlive the request. */

ngx_buf_t *
ngx_http_miniapp_text_buf(ngx_pool_t *pool, struct span text)
{
    ngx_buf_t *b;

    b = ngx_calloc_buf(pool);

    if (b) {
        b->start = (u_char *) text.data;
        b->end = b->start + text.size;
        b->pos = b->start;
        b->last = b->end;
        b->memory = 1;
    }

    return b;
}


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


/* A chain of "b" between two texts, which must outlive the request. */

ngx_chain_t *
ngx_http_miniapp_enclose(ngx_pool_t *pool, struct span before, ngx_buf_t *b,
                         struct span after)
{
    ngx_chain_t *out;

    out = ngx_http_miniapp_prepend(pool, ngx_http_miniapp_text_buf(pool, after),
                                   NULL);

    if (out) {
        out = ngx_http_miniapp_prepend(pool, b, out);
    }

    if (out) {
        out = ngx_http_miniapp_prepend(
            pool, ngx_http_miniapp_text_buf(pool, before), out);
    }

    return out;
}


ngx_buf_t *
ngx_http_miniapp_refusal_body(ngx_http_miniapp_ctx_t *ctx)
{
    struct buffer *out;

    out = &ctx->reply.memory;

    buffer_free(out);

    buffer_printf(out, "{\"ok\":false,\"errorCode\":\"%s\",\"error\":",
                  ctx->reply.error_code);
    jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->reply.error));
    buffer_add_byte(out, '}');

    if (out->failed) {
        return NULL;
    }

    return ngx_http_miniapp_text_buf(ctx->request->pool, buffer_span(out));
}


/* The name and the value must outlive the request. */

ngx_table_elt_t *
ngx_http_miniapp_add_header(ngx_list_t *headers, const char *name,
                            struct span value)
{
    ngx_table_elt_t *h;

    h = ngx_list_push(headers);

    if (h) {
        ngx_memzero(h, sizeof(ngx_table_elt_t));

        h->hash = 1;
        h->key = ngx_http_miniapp_str(span_of(name));
        h->value = ngx_http_miniapp_str(value);
    }

    return h;
}


ngx_int_t
ngx_http_miniapp_set_headers(ngx_http_request_t *r, ngx_uint_t status,
                             off_t length)
{
    ngx_http_headers_out_t *out;

    out = &r->headers_out;

    out->status = status;
    out->content_length_n = length;

    ngx_str_set(&out->content_type, "application/json; charset=utf-8");
    out->content_type_len = sizeof("application/json") - 1;
    out->content_type_lowcase = NULL;

    r->disable_not_modified = 1;

    if ((status == NGX_HTTP_TOO_MANY_REQUESTS
         || status == NGX_HTTP_SERVICE_UNAVAILABLE)
        && !ngx_http_miniapp_add_header(&out->headers, "Retry-After",
                                        span_of("1")))
    {
        return NGX_ERROR;
    }

    if (!ngx_http_miniapp_add_header(&out->headers, "Cache-Control",
                                     span_of("no-store"))
        || !ngx_http_miniapp_add_header(&out->headers, "X-Content-Type-Options",
                                        span_of("nosniff")))
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


/* Sends "body" with the status in ctx->reply; "error_page" never sees it. */

static ngx_int_t
ngx_http_miniapp_send(ngx_http_miniapp_ctx_t *ctx, ngx_chain_t *body)
{
    off_t               length;
    ngx_int_t           rc;
    ngx_chain_t        *cl;
    ngx_http_request_t *r;

    r = ctx->request;
    length = 0;

    for (cl = body; cl; cl = cl->next) {
        length += ngx_buf_size(cl->buf);

        cl->buf->last_in_chain = (cl->next == NULL);
        cl->buf->last_buf = (cl->next == NULL && r == r->main);
    }

    if (ngx_http_miniapp_set_headers(r, ctx->reply.status, length) != NGX_OK) {
        return NGX_ERROR;
    }

    if (ctx->reply.type.len) {
        r->headers_out.content_type = ctx->reply.type;
        r->headers_out.content_type_len =
            strcspn((char *) ctx->reply.type.data, ";");
    }

    rc = ngx_http_send_header(r);

    if (rc == NGX_ERROR || rc > NGX_OK || r->header_only) {
        return rc;
    }

    return ngx_http_output_filter(r, body);
}


/* Sends the helper's reply after NGX_OK, and a refusal otherwise. */

ngx_int_t
ngx_http_miniapp_send_reply(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    ngx_chain_t out;

    if (rc == NGX_ERROR) {
        rc = ngx_http_miniapp_refuse(ctx, NGX_HTTP_INTERNAL_SERVER_ERROR,
                                     "internal_error",
                                     "The server ran short of a resource.");
    }

    if (rc == NGX_ERROR) {
        return NGX_ERROR;
    }

    out.buf =
        rc == NGX_OK ? &ctx->reply.body : ngx_http_miniapp_refusal_body(ctx);
    out.next = NULL;

    return out.buf ? ngx_http_miniapp_send(ctx, &out) : NGX_ERROR;
}


void
ngx_http_miniapp_finish(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    ngx_http_finalize_request(ctx->request,
                              ngx_http_miniapp_send_reply(ctx, rc));
}


/* No "body" means that there was no memory for one. */

void
ngx_http_miniapp_finish_with(ngx_http_miniapp_ctx_t *ctx, ngx_chain_t *body)
{
    ngx_http_finalize_request(
        ctx->request, body ? ngx_http_miniapp_send(ctx, body)
                           : ngx_http_miniapp_send_reply(ctx, NGX_ERROR));
}
