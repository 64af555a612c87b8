
/* An app's folder under "miniapp_root". */

#include "module/http/http.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/file.h"


#define NGX_HTTP_MINIAPP_BENEATH (RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS)


static ngx_fd_t
ngx_http_miniapp_open_folder(ngx_fd_t parent, const char *path,
                             uint64_t resolve)
{
    struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                            .resolve = resolve };

    return syscall(SYS_openat2, parent, path, &how, sizeof(how));
}


/* The operator's part of the path may hold links; the rest may not. */

static ngx_fd_t
ngx_http_miniapp_resolve_app(const struct host_folder *app, uint64_t resolve)
{
    AUTO_FD ngx_fd_t base = -1;

    base = ngx_http_miniapp_open_folder(AT_FDCWD, app->base, resolve);

    return base == -1
               ? -1
               : ngx_http_miniapp_open_folder(
                   base, app->beneath, resolve | NGX_HTTP_MINIAPP_BENEATH);
}


/* This may block, so it is for a reading. */

ngx_fd_t
ngx_http_miniapp_open_app(const struct host_folder *app)
{
    return ngx_http_miniapp_resolve_app(app, 0);
}


/* Says why the app has no folder, and why no scripts; 0 if it has. */

static ngx_err_t
ngx_http_miniapp_look_for_app(const struct host_folder *app, uint64_t resolve,
                              ngx_err_t *scripts_err)
{
    AUTO_FD ngx_fd_t fd = -1;
    AUTO_FD ngx_fd_t scripts = -1;

    fd = ngx_http_miniapp_resolve_app(app, resolve);
    if (fd == -1) {
        return ngx_errno;
    }

    scripts = ngx_http_miniapp_open_folder(fd, NGX_HTTP_MINIAPP_SCRIPTS,
                                           resolve | NGX_HTTP_MINIAPP_BENEATH);
    *scripts_err = (scripts == -1) ? ngx_errno : 0;

    return 0;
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


/*
 * Sets ctx->app_folder, if the app has one.  Only the kernel's cache of names
 * is asked, which never blocks, and mostly knows.
 */

ngx_int_t
ngx_http_miniapp_find_app(ngx_http_miniapp_ctx_t *ctx)
{
    u_char            *p;
    ngx_err_t          err;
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

    root.beneath = (char *) p;

    err =
        ngx_http_miniapp_look_for_app(&root, RESOLVE_CACHED, &ctx->scripts_err);

    if (err == NGX_EAGAIN || ctx->scripts_err == NGX_EAGAIN) {
        ctx->app_is_uncertain = 1;
        return NGX_OK;
    }

    return err ? ngx_http_miniapp_no_app_folder(ctx, err) : NGX_OK;
}


static void
ngx_http_miniapp_read_app_folder(ngx_http_miniapp_reading_t *reading)
{
    reading->err =
        ngx_http_miniapp_look_for_app(&reading->app, 0, &reading->scripts_err);
}


static void
ngx_http_miniapp_app_confirmed(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    if (rc == NGX_OK && ctx->reading->err) {
        rc = ngx_http_miniapp_no_app_folder(ctx, ctx->reading->err);
    }

    if (rc != NGX_OK) {
        ngx_http_miniapp_finish(ctx, rc);
        return;
    }

    ctx->scripts_err = ctx->reading->scripts_err;

    ngx_http_miniapp_drop_reading(ctx);

    ctx->conf->surface->begin(ctx);
}


/* Asks the file system what the cache did not know, and begins the request. */

void
ngx_http_miniapp_confirm_app(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_http_miniapp_read_app(ctx, ngx_http_miniapp_read_app_folder, NO_BYTES,
                              NULL, ngx_http_miniapp_app_confirmed);
}
