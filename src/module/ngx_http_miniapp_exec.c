
/* The content handler of "miniapp_exec". */

#include "module/ngx_http_miniapp.h"


/* "timeoutMs" is here because jansson refuses integers beyond 64 bits. */

static const char *const ngx_http_miniapp_exec_bulk[] = {
    "/code", "/params", "/stdin", "/files/#", "/timeoutMs", NULL
};


static void
ngx_http_miniapp_exec_sliced(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    if (rc == NGX_OK) {
        rc = ngx_http_miniapp_parse_fields(ctx, ctx->body.slicer.envelope);
    }

    if (rc != NGX_OK) {
        ngx_http_miniapp_finish(ctx, rc);
        return;
    }

    ctx->stream.wanted = ngx_http_miniapp_accepts_events(ctx->request);

    ngx_http_miniapp_run(ctx, ctx->stream.wanted
                                  ? ngx_http_miniapp_finish_stream
                                  : ngx_http_miniapp_finish);
}


static void
ngx_http_miniapp_exec_body_handler(ngx_http_request_t *r)
{
    ngx_http_miniapp_ctx_t *ctx;

    ctx = ngx_http_get_module_ctx(r, ngx_http_miniapp_module);

    ctx->body.reading = 0;

    if (ngx_http_miniapp_watch_client(r) != NGX_OK) {
        ngx_http_miniapp_finish(ctx, NGX_ERROR);

    } else if (r->method == NGX_HTTP_POST) {
        ngx_http_miniapp_slice_body(ctx, ngx_http_miniapp_exec_bulk,
                                    ngx_http_miniapp_exec_sliced);

    } else if (r->method == NGX_HTTP_DELETE) {
        ngx_http_miniapp_end_session(ctx);

    } else {
        ngx_http_miniapp_discover(ctx);
    }
}


/* Whoever names a session where there are none is told so, and not just 405. */

static ngx_flag_t
ngx_http_miniapp_exec_allows_method(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_str_t           name;
    ngx_http_request_t *r;

    r = ctx->request;

    if (r->method == NGX_HTTP_DELETE) {
        return ctx->conf->sessions
               || ngx_http_arg(r, (u_char *) "session", 7, &name) == NGX_OK;
    }

    return (r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD | NGX_HTTP_POST)) != 0;
}


static ngx_int_t
ngx_http_miniapp_exec_admit(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_int_t           rc;
    ngx_http_request_t *r;

    r = ctx->request;

    if (r != r->main) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_FORBIDDEN, "subrequest_not_allowed",
            "Code cannot be run from a subrequest or a tool call.");
    }

    rc = ngx_http_miniapp_check_origin(ctx);
    if (rc != NGX_OK) {
        return rc;
    }

    if (ngx_http_miniapp_exec_allows_method(ctx)) {
        return ngx_http_miniapp_identify(ctx);
    }

    if (!ngx_http_miniapp_add_header(&r->headers_out.headers, "Allow",
                                     ngx_http_miniapp_methods(ctx->conf)))
    {
        return NGX_ERROR;
    }

    return ngx_http_miniapp_refuse(
        ctx, NGX_HTTP_NOT_ALLOWED, "method_not_allowed",
        "The method %V is not allowed; POST runs code.", &r->method_name);
}


ngx_int_t
ngx_http_miniapp_exec_handler(ngx_http_request_t *r)
{
    ngx_int_t               rc;
    ngx_http_miniapp_ctx_t *ctx;

    ctx = ngx_http_miniapp_create_ctx(r);
    if (ctx == NULL) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    rc = ngx_http_miniapp_exec_admit(ctx);

    if (rc != NGX_OK) {
        r->expect_tested = 1;

        if (ngx_http_discard_request_body(r) != NGX_OK) {
            r->keepalive = 0;
        }

        return ngx_http_miniapp_send_reply(ctx, rc);
    }

    /* nginx's errors in reading the body are reworded by the filter */

    r->error_page = 1;
    ctx->body.reading = 1;

    rc = ngx_http_read_client_request_body(r,
                                           ngx_http_miniapp_exec_body_handler);

    return rc >= NGX_HTTP_SPECIAL_RESPONSE ? rc : NGX_DONE;
}
