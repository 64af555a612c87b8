
/* Sessions live in the helper.  The module names them, and asks to end them. */

#include "module/http/http.h"

#include "json/quote.h"


#define NGX_HTTP_MINIAPP_MAX_SESSION 64


static ngx_flag_t
ngx_http_miniapp_is_session(ngx_str_t *name)
{
    size_t i;
    u_char c;

    for (i = 0; i < name->len; i++) {
        c = name->data[i];

        if (!isalnum(c) && c != '.' && c != '_' && c != '-') {
            return 0;
        }
    }

    return name->len && name->len <= NGX_HTTP_MINIAPP_MAX_SESSION;
}


/* "name" must outlive the request. */

ngx_int_t
ngx_http_miniapp_name_session(ngx_http_miniapp_ctx_t *ctx, struct span name)
{
    ngx_str_t shown;

    if (ctx->conf->sessions == NULL) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_BAD_REQUEST, "sessions_off",
            "A \"session\" cannot be named, since sessions are off at this location.");
    }

    ctx->run.session = ngx_http_miniapp_str(name);

    if (ngx_http_miniapp_is_session(&ctx->run.session)) {
        return NGX_OK;
    }

    shown = ngx_http_miniapp_excerpt(name);

    return ngx_http_miniapp_refuse(
        ctx, NGX_HTTP_BAD_REQUEST, "invalid_session",
        "The session name \"%V\" must be 1 to %d letters, digits, dots, underscores and hyphens.",
        &shown, NGX_HTTP_MINIAPP_MAX_SESSION);
}


/* The members that say who calls, and in which session. */

void
ngx_http_miniapp_add_caller(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    buffer_add_string(out, "\"user\":");
    jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->user));
    buffer_add_string(out, ",\"app\":");
    jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->app));

    if (ctx->run.session.len) {
        buffer_add_string(out, ",\"session\":");
        jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->run.session));
        buffer_add_string(out, ",\"scope\":");
        buffer_add(out, ngx_http_miniapp_span(&ctx->conf->scope));
    }
}


static ngx_int_t
ngx_http_miniapp_session_in_query(ngx_http_miniapp_ctx_t *ctx)
{
    u_char   *name, *last;
    ngx_str_t arg;

    if (ngx_http_arg(ctx->request, (u_char *) "session", 7, &arg) != NGX_OK) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_BAD_REQUEST, "invalid_session",
            "DELETE needs the session to end, as \"?session=NAME\".");
    }

    name = ngx_pnalloc(ctx->request->pool, arg.len);
    if (name == NULL) {
        return NGX_ERROR;
    }

    last = name;
    ngx_unescape_uri(&last, &arg.data, arg.len, 0);

    return ngx_http_miniapp_name_session(
        ctx, (struct span){ (char *) name, last - name });
}


/* Answers DELETE. */

void
ngx_http_miniapp_end_session(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_int_t      rc;
    struct buffer *out;

    rc = ngx_http_miniapp_session_in_query(ctx);

    if (rc != NGX_OK) {
        ngx_http_miniapp_finish(ctx, rc);
        return;
    }

    out = &ctx->job.payload;

    buffer_add_byte(out, '{');
    ngx_http_miniapp_add_caller(ctx, out);
    buffer_add_byte(out, '}');

    if (out->failed) {
        ngx_http_miniapp_finish(ctx, NGX_ERROR);
        return;
    }

    ngx_http_miniapp_start_job(ctx, FRAME_END_SESSION, ngx_http_miniapp_finish);
}
