
/* The content handler of "miniapp_exec". */

#include "module/http/http.h"


static const char *const ngx_http_miniapp_exec_bulk[] = {
    NGX_HTTP_MINIAPP_RUN_BULK(""), NULL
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
ngx_http_miniapp_exec_begin(ngx_http_miniapp_ctx_t *ctx)
{
    if (ctx->request->method == NGX_HTTP_POST) {
        ngx_http_miniapp_slice_body(ctx, ngx_http_miniapp_exec_bulk,
                                    ngx_http_miniapp_exec_sliced);

    } else if (ctx->request->method == NGX_HTTP_DELETE) {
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
    if (ngx_http_miniapp_exec_allows_method(ctx)) {
        return ngx_http_miniapp_identify(ctx);
    }

    return ngx_http_miniapp_refuse_method(
        ctx, ngx_http_miniapp_methods(ctx->conf), "POST runs code");
}


ngx_int_t
ngx_http_miniapp_exec_handler(ngx_http_request_t *r)
{
    return ngx_http_miniapp_enter(r, ngx_http_miniapp_exec_admit,
                                  ngx_http_miniapp_exec_begin);
}
