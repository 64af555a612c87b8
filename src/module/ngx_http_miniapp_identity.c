
/* Who calls, and for which app. */

#include "module/ngx_http_miniapp.h"

#include "base/utf8.h"


#define NGX_HTTP_MINIAPP_MAX_USER 256
#define NGX_HTTP_MINIAPP_MAX_APP  64


/* C0, DEL and C1, in text that is known to be UTF-8. */

static ngx_flag_t
ngx_http_miniapp_has_controls(ngx_str_t *text)
{
    size_t  i;
    u_char *p;

    p = text->data;

    for (i = 0; i < text->len; i++) {
        if (p[i] < 0x20 || p[i] == 0x7f || (p[i] == 0xc2 && p[i + 1] < 0xa0)) {
            return 1;
        }
    }

    return 0;
}


static ngx_int_t
ngx_http_miniapp_identify_user(ngx_http_miniapp_ctx_t *ctx)
{
    const char *fault;

    if (ngx_http_complex_value(ctx->request, ctx->conf->user, &ctx->user)
        != NGX_OK) {
        return NGX_ERROR;
    }

    if (ctx->user.len == 0) {
        return ngx_http_miniapp_refuse(ctx, NGX_HTTP_UNAUTHORIZED,
                                       "unauthenticated",
                                       "Authentication is required.");
    }

    if (ctx->user.len > NGX_HTTP_MINIAPP_MAX_USER) {
        fault = "is longer than " ngx_value(NGX_HTTP_MINIAPP_MAX_USER) " bytes";

    } else if (!utf8_valid(ngx_http_miniapp_span(&ctx->user))) {
        fault = "is not valid UTF-8";

    } else if (ngx_http_miniapp_has_controls(&ctx->user)) {
        fault = "has control characters";

    } else if (ctx->user.data[0] == ' '
               || ctx->user.data[ctx->user.len - 1] == ' ') {
        /* a tool's backend would trim it to another user's name */
        fault = "starts or ends with a space";

    } else {
        return NGX_OK;
    }

    return ngx_http_miniapp_refuse(ctx, NGX_HTTP_FORBIDDEN, "invalid_user",
                                   "The user name %s.", fault);
}


/* The segment before a final "/exec". */

static ngx_str_t
ngx_http_miniapp_app_in_uri(ngx_str_t *uri)
{
    u_char   *start, *end;
    ngx_str_t suffix = ngx_string("/exec");

    if (uri->len > suffix.len) {
        end = uri->data + uri->len - suffix.len;

        if (ngx_memcmp(end, suffix.data, suffix.len) == 0) {
            start = memrchr(uri->data, '/', end - uri->data);
            start = start ? start + 1 : uri->data;

            return (ngx_str_t){ end - start, start };
        }
    }

    return (ngx_str_t) ngx_string("default");
}


static ngx_flag_t
ngx_http_miniapp_is_app(ngx_str_t *name)
{
    size_t i;

    if (name->len == 0 || name->len > NGX_HTTP_MINIAPP_MAX_APP) {
        return 0;
    }

    for (i = 0; i < name->len; i++) {
        if (!isalnum(name->data[i]) && (name->data[i] != '-' || i == 0)) {
            return 0;
        }
    }

    return 1;
}


static ngx_int_t
ngx_http_miniapp_identify_app(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_str_t           name;
    ngx_http_request_t *r;

    r = ctx->request;

    if (ctx->conf->app == NULL) {
        name = ngx_http_miniapp_app_in_uri(&r->uri);

    } else if (ngx_http_complex_value(r, ctx->conf->app, &name) != NGX_OK) {
        return NGX_ERROR;
    }

    while (name.len && isspace(name.data[name.len - 1])) {
        name.len--;
    }

    while (name.len && isspace(name.data[0])) {
        name.data++;
        name.len--;
    }

    if (!ngx_http_miniapp_is_app(&name)) {
        name = ngx_http_miniapp_excerpt(ngx_http_miniapp_span(&name));

        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_BAD_REQUEST, "invalid_app",
            "The app name \"%V\" must be 1 to %d letters, digits "
            "and hyphens, and not start with a hyphen.",
            &name, NGX_HTTP_MINIAPP_MAX_APP);
    }

    ctx->app.len = name.len;
    ctx->app.data = ngx_pnalloc(r->pool, name.len);
    if (ctx->app.data == NULL) {
        return NGX_ERROR;
    }

    ngx_strlow(ctx->app.data, name.data, name.len);

    return NGX_OK;
}


ngx_int_t
ngx_http_miniapp_identify(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_int_t rc;

    rc = ngx_http_miniapp_identify_user(ctx);

    if (rc == NGX_OK) {
        ctx->workspace = ctx->user;
        rc = ngx_http_miniapp_identify_app(ctx);
    }

    return rc == NGX_OK ? ngx_http_miniapp_find_app(ctx) : rc;
}
