
/* An app's folder under "miniapp_root", and the samples in it. */

#include "module/http/http.h"

#include "base/file.h"
#include "json/quote.h"


/* Discovery walks the samples in one go, so it gives up on a large tree. */
#define NGX_HTTP_MINIAPP_SAMPLE_ENTRIES 1024
#define NGX_HTTP_MINIAPP_SAMPLE_DEPTH   16


typedef struct {
    ngx_array_t paths; /* of ngx_str_t, as the jail sees them */
    ngx_uint_t  entries;
} ngx_http_miniapp_samples_t;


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
    u_char   *p;
    ngx_fd_t  fd;
    ngx_int_t rc;
    ngx_str_t beneath;
    u_char    text[NGX_MAX_PATH];

    if (ctx->conf->root == NULL) {
        return NGX_OK;
    }

    beneath.data = text;

    rc = ngx_http_miniapp_path_beneath(ctx, ctx->conf->root, "mini apps",
                                       &beneath);
    if (rc != NGX_OK) {
        return rc;
    }

    p = ngx_pnalloc(ctx->request->pool, beneath.len + ctx->app.len + 2);
    if (p == NULL) {
        return NGX_ERROR;
    }

    ctx->app_folder.data = p;
    ctx->app_folder.len =
        ngx_sprintf(p, "%V%s%V%Z", &beneath, beneath.len ? "/" : "", &ctx->app)
        - p - 1;

    fd = ngx_http_miniapp_open_app(ctx);

    if (fd == -1) {
        return ngx_http_miniapp_no_app_folder(ctx, ngx_errno);
    }

    fd_close(&fd);

    return NGX_OK;
}


static ngx_int_t ngx_http_miniapp_walk_samples(
    ngx_http_miniapp_samples_t *samples, ngx_fd_t parent, const char *name,
    ngx_str_t *path, ngx_uint_t depth);


static ngx_int_t
ngx_http_miniapp_visit_sample(ngx_http_miniapp_samples_t *samples,
                              ngx_fd_t parent, const char *name,
                              ngx_str_t *folder, ngx_uint_t depth)
{
    ngx_str_t       path, *item;
    ngx_file_info_t fi;

    if (!ngx_http_miniapp_is_text(span_of(name))
        || fstatat(parent, name, &fi, AT_SYMLINK_NOFOLLOW) == -1)
    {
        return NGX_OK;
    }

    path.data =
        ngx_pnalloc(samples->paths.pool, folder->len + ngx_strlen(name) + 2);
    if (path.data == NULL) {
        return NGX_ERROR;
    }

    path.len = ngx_sprintf(path.data, "%V/%s%Z", folder, name) - path.data - 1;

    if (ngx_is_dir(&fi) && depth < NGX_HTTP_MINIAPP_SAMPLE_DEPTH) {
        return ngx_http_miniapp_walk_samples(samples, parent, name, &path,
                                             depth + 1);
    }

    if (ngx_is_file(&fi)) {
        item = ngx_array_push(&samples->paths);
        if (item == NULL) {
            return NGX_ERROR;
        }

        *item = path;
    }

    return NGX_OK;
}


/* A folder that is missing, or may not be read, has no samples. */

static ngx_int_t
ngx_http_miniapp_walk_samples(ngx_http_miniapp_samples_t *samples,
                              ngx_fd_t parent, const char *name,
                              ngx_str_t *path, ngx_uint_t depth)
{
    DIR           *dir;
    ngx_fd_t       fd;
    ngx_int_t      rc;
    struct dirent *entry;

    fd = file_open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
    dir = (fd == -1) ? NULL : fdopendir(fd);

    if (dir == NULL) {
        fd_close(&fd);
        return NGX_OK;
    }

    rc = NGX_OK;

    while (rc == NGX_OK && samples->entries < NGX_HTTP_MINIAPP_SAMPLE_ENTRIES) {
        entry = folder_next(dir);
        if (entry == NULL) {
            break;
        }

        samples->entries++;

        rc = ngx_http_miniapp_visit_sample(samples, fd, entry->d_name, path,
                                           depth);
    }

    folder_close(&dir);

    return rc;
}


int ngx_libc_cdecl
ngx_http_miniapp_cmp_paths(const void *one, const void *two)
{
    const ngx_str_t *first = one;
    const ngx_str_t *second = two;

    return ngx_strcmp(first->data, second->data);
}


/* Adds a JSON array of the paths that the app's samples have in a jail. */

ngx_int_t
ngx_http_miniapp_add_samples(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    ngx_fd_t                   app;
    ngx_int_t                  rc;
    ngx_str_t                  inputs = ngx_string("/tmp/inputs"), *path;
    ngx_uint_t                 i;
    ngx_http_miniapp_samples_t samples;

    samples.entries = 0;

    rc = ngx_array_init(&samples.paths, ctx->request->pool, 8,
                        sizeof(ngx_str_t));

    app = (rc == NGX_OK && ctx->app_folder.len) ? ngx_http_miniapp_open_app(ctx)
                                                : -1;

    if (app != -1) {
        rc =
            ngx_http_miniapp_walk_samples(&samples, app, "samples", &inputs, 0);
        fd_close(&app);
    }

    if (rc != NGX_OK) {
        return rc;
    }

    path = samples.paths.elts;

    ngx_qsort(path, samples.paths.nelts, sizeof(ngx_str_t),
              ngx_http_miniapp_cmp_paths);

    buffer_add_byte(out, '[');

    for (i = 0; i < samples.paths.nelts; i++) {
        buffer_add_string(out, i ? "," : "");
        jtext_add_quoted(out, ngx_http_miniapp_span(&path[i]));
    }

    buffer_add_byte(out, ']');

    return NGX_OK;
}
