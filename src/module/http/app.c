
/* An app's folder under "miniapp_root". */

#include "module/http/http.h"

#include "base/file.h"


/* The operator's part of the path may hold links; the rest may not. */

ngx_fd_t
ngx_http_miniapp_open_app(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_fd_t base, fd;

    base = open((char *) ctx->conf->root->base.data,
                O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (base == -1) {
        return -1;
    }

    fd = file_open_beneath(base, (char *) ctx->app_folder.data,
                           O_PATH | O_DIRECTORY);
    fd_close(&base);

    return fd;
}


static ngx_int_t
ngx_http_miniapp_no_app_folder(ngx_http_miniapp_ctx_t *ctx, ngx_err_t err)
{
    ngx_flag_t missing;

    missing = (err == NGX_ENOENT || err == NGX_ENOTDIR);

    if (!missing) {
        ngx_log_error(NGX_LOG_ERR, ctx->request->connection->log, err,
                      "could not open the mini app \"%V/%V\"%s",
                      &ctx->conf->root->base, &ctx->app_folder,
                      err == NGX_ELOOP ? ", which is reached through a link"
                                       : "");
    }

    ctx->app_folder.len = 0;

    if (!missing && err != NGX_ELOOP) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_INTERNAL_SERVER_ERROR, "app_unavailable",
            "The folder of the mini app cannot be opened.");
    }

    if (span_is(ngx_http_miniapp_span(&ctx->app), "default")) {
        return NGX_OK;
    }

    return ngx_http_miniapp_refuse(ctx, NGX_HTTP_NOT_FOUND, "app_not_found",
                                   "Mini app not found.");
}


/* Sets ctx->app_folder, if the app has one. */

ngx_int_t
ngx_http_miniapp_find_app(ngx_http_miniapp_ctx_t *ctx)
{
    u_char            *p;
    ngx_fd_t           fd;
    ngx_int_t          rc;
    struct host_folder root;

    if (ctx->conf->root == NULL) {
        return NGX_OK;
    }

    rc =
        ngx_http_miniapp_resolve_path(ctx, ctx->conf->root, "mini apps", &root);
    if (rc != NGX_OK) {
        return rc;
    }

    p = ngx_pnalloc(ctx->request->pool,
                    ngx_strlen(root.beneath) + ctx->app.len + 2);
    if (p == NULL) {
        return NGX_ERROR;
    }

    ctx->app_folder.data = p;
    ctx->app_folder.len = ngx_sprintf(p, "%s%s%V%Z", root.beneath,
                                      *root.beneath ? "/" : "", &ctx->app)
                          - p - 1;

    fd = ngx_http_miniapp_open_app(ctx);

    if (fd == -1) {
        return ngx_http_miniapp_no_app_folder(ctx, ngx_errno);
    }

    fd_close(&fd);

    return NGX_OK;
}
