
/* Sessions live in the helper.  The module names them, and asks to end them. */

#include "module/job/job.h"


#define NGX_HTTP_MINIAPP_MAX_SESSION 64


static ngx_flag_t
ngx_http_miniapp_is_session(struct span name)
{
    size_t i;
    u_char c;

    for (i = 0; i < name.size; i++) {
        c = name.data[i];

        if (!isalnum(c) && c != '.' && c != '_' && c != '-') {
            return 0;
        }
    }

    return name.size && name.size <= NGX_HTTP_MINIAPP_MAX_SESSION;
}


ngx_int_t
ngx_http_miniapp_name_session(ngx_http_miniapp_ctx_t *ctx, struct span name)
{
    ngx_str_t shown;

    if (ctx->conf->sessions == NULL) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_BAD_REQUEST, "sessions_off",
            "A \"session\" cannot be named, since sessions are off at this location.");
    }

    if (ngx_http_miniapp_is_session(name)) {
        ctx->job->spec.session =
            ngx_http_miniapp_cstring(ctx->request->pool, name);
        return ctx->job->spec.session ? NGX_OK : NGX_ERROR;
    }

    shown = ngx_http_miniapp_excerpt(name);

    return ngx_http_miniapp_refuse(
        ctx, NGX_HTTP_BAD_REQUEST, "invalid_session",
        "The session name \"%V\" must be 1 to %d letters, digits, dots, underscores and hyphens.",
        &shown, NGX_HTTP_MINIAPP_MAX_SESSION);
}


void
ngx_http_miniapp_end_session(ngx_http_miniapp_ctx_t *ctx, struct span name,
                             ngx_http_miniapp_handler_pt handler)
{
    static const ngx_http_miniapp_rpc_kind_t kind = {
        .type = FRAME_END_SESSION,
        .risk = "the session may have ended",
    };

    ngx_int_t rc;

    rc = ngx_http_miniapp_create_job(ctx);

    if (rc == NGX_OK) {
        rc = ngx_http_miniapp_name_session(ctx, name);
    }

    if (rc != NGX_OK) {
        handler(ctx, rc);
        return;
    }

    spec_encode(&ctx->job->spec, &ctx->rpc.payload);

    ngx_http_miniapp_start_rpc(ctx, &kind, handler);
}
