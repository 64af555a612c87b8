
/* Stored scripts: the files in an app's "scripts" folder. */

#include "module/job/job.h"

#include "base/file.h"
#include "base/utf8.h"


/* A script is read, and discovery lists the folder, in one go. */
#define NGX_HTTP_MINIAPP_MAX_SCRIPT     ((off_t) 1024 * 1024)
#define NGX_HTTP_MINIAPP_SCRIPT_ENTRIES 4096
#define NGX_HTTP_MINIAPP_LISTED_SCRIPTS 256
#define NGX_HTTP_MINIAPP_SCRIPT_OPENING 8192


static const char *const ngx_http_miniapp_extensions[][2] = {
    { ".py", "python" },      { ".js", "javascript" }, { ".mjs", "javascript" },
    { ".cjs", "javascript" }, { ".r", "r" },           { ".sh", "bash" },
    { ".bash", "bash" }
};


/* A language's nth extension, or NULL.  A defined one has that of its file. */

static const char *
ngx_http_miniapp_extension(const struct language *language, ngx_uint_t n)
{
    ngx_uint_t i;

    if (language->is_defined) {
        return n ? NULL : strrchr(language->main_file, '.');
    }

    for (i = 0; i < COUNT_OF(ngx_http_miniapp_extensions); i++) {
        if (ngx_strcmp(ngx_http_miniapp_extensions[i][1], language->name) == 0
            && n-- == 0)
        {
            return ngx_http_miniapp_extensions[i][0];
        }
    }

    return NULL;
}


static ngx_flag_t
ngx_http_miniapp_has_extension(const char *name, const char *extension)
{
    name = strrchr(name, '.');

    return name && strcasecmp(name, extension) == 0;
}


static ngx_flag_t
ngx_http_miniapp_is_written_in(const char            *name,
                               const struct language *language)
{
    ngx_uint_t  n;
    const char *extension;

    for (n = 0; (extension = ngx_http_miniapp_extension(language, n)); n++) {
        if (ngx_http_miniapp_has_extension(name, extension)) {
            return 1;
        }
    }

    return 0;
}


/* Of those that fit: the request's, the first listed, or a built-in one. */

static const struct language *
ngx_http_miniapp_script_language(ngx_http_miniapp_ctx_t *ctx, const char *name)
{
    ngx_uint_t                   i;
    const struct language       *language;
    ngx_http_miniapp_language_t *listed;

    language = ctx->job->language;

    if (language && ngx_http_miniapp_is_written_in(name, language)) {
        return language;
    }

    listed = ctx->conf->languages->elts;

    for (i = 0; i < ctx->conf->languages->nelts; i++) {
        if (ngx_http_miniapp_is_written_in(name, listed[i].facts)) {
            return listed[i].facts;
        }
    }

    for (language = languages; language->name; language++) {
        if (ngx_http_miniapp_is_written_in(name, language)) {
            return language;
        }
    }

    return NULL;
}


json_t *
ngx_http_miniapp_extensions_json(ngx_array_t *offered)
{
    json_t                      *all;
    ngx_uint_t                   i, n;
    const char                  *extension;
    ngx_http_miniapp_language_t *listed;

    all = json_array();
    listed = offered->elts;

    for (i = 0; i < offered->nelts; i++) {
        for (n = 0;
             (extension = ngx_http_miniapp_extension(listed[i].facts, n)); n++)
        {
            all = ngx_http_miniapp_append(all, json_string(extension));
        }
    }

    return all;
}


/* What is hidden, or not a regular file, counts as missing. */

static ngx_fd_t
ngx_http_miniapp_open_script(ngx_fd_t folder, const char *name, off_t *size)
{
    ngx_file_info_t  fi;
    AUTO_FD ngx_fd_t fd = -1;

    fd = file_open_beneath(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);

    if (fd == -1 || ngx_fd_info(fd, &fi) == NGX_FILE_ERROR) {
        return -1;
    }

    if (name[0] == '.' || !ngx_is_file(&fi)) {
        ngx_set_errno(NGX_ENOENT);
        return -1;
    }

    *size = ngx_file_size(&fi);

    return fd_take(&fd);
}


/* Replaces "text" with at most the first "size" bytes of a file. */

static ngx_int_t
ngx_http_miniapp_read_start(ngx_fd_t fd, size_t size, struct buffer *text)
{
    ssize_t n;

    text->size = 0;

    if (buffer_reserve(text, size + 1) == NULL) {
        return NGX_ERROR;
    }

    do {
        n = ngx_read_fd(fd, text->data + text->size, size - text->size);

        if (n == -1) {
            return NGX_ERROR;
        }

        text->size += n;

    } while (n && text->size < size);

    return NGX_OK;
}


/* The fault is the author's or the operator's, and not the caller's. */

static ngx_int_t
ngx_http_miniapp_unfit_script(ngx_http_miniapp_ctx_t *ctx, ngx_err_t err,
                              const char *fault)
{
    ngx_log_error(NGX_LOG_ERR, ctx->request->connection->log, err,
                  "the script \"%s\" of the mini app \"%V\" %s",
                  ctx->job->spec.script, &ctx->app, fault);

    return ngx_http_miniapp_refuse(
        ctx, NGX_HTTP_INTERNAL_SERVER_ERROR, "script_unavailable",
        "The script \"%s\" %s.", ctx->job->spec.script, fault);
}


static ngx_int_t
ngx_http_miniapp_no_script(ngx_http_miniapp_ctx_t *ctx, ngx_err_t err)
{
    if (err != NGX_ENOENT && err != NGX_ENOTDIR && err != NGX_ELOOP) {
        return ngx_http_miniapp_unfit_script(ctx, err, "cannot be read");
    }

    return ngx_http_miniapp_refuse(
        ctx, NGX_HTTP_NOT_FOUND, "script_not_found",
        "Script not found: \"%s\"%s.", ctx->job->spec.script,
        err == NGX_ELOOP ? ", since links are not followed" : "");
}


static ngx_int_t
ngx_http_miniapp_choose_script_language(ngx_http_miniapp_ctx_t *ctx)
{
    const char            *name;
    const struct language *language;

    name = ctx->job->spec.script;
    language = ngx_http_miniapp_script_language(ctx, name);

    if (language == NULL) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_BAD_REQUEST, "invalid_script",
            "The script \"%s\" has no language's extension, such as .py, .js, .R or .sh.",
            name);
    }

    if (ctx->job->language && ctx->job->language != language) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_BAD_REQUEST, "invalid_script",
            "The script \"%s\" is in %s, but the field \"language\" says %s.",
            name, language->name, ctx->job->language->name);
    }

    return ngx_http_miniapp_choose_language(ctx, span_of(language->name));
}


/* A reading of one script.  Its error is EFBIG if the file is too large. */

void
ngx_http_miniapp_read_script(ngx_http_miniapp_reading_t *reading)
{
    off_t            size;
    AUTO_FD ngx_fd_t app = -1;
    AUTO_FD ngx_fd_t folder = -1;
    AUTO_FD ngx_fd_t fd = -1;

    app = ngx_http_miniapp_open_app(&reading->app);

    if (app != -1) {
        folder = file_open_beneath(app, NGX_HTTP_MINIAPP_SCRIPTS,
                                   O_PATH | O_DIRECTORY);
    }

    if (folder != -1) {
        fd = ngx_http_miniapp_open_script(folder, reading->name, &size);
    }

    if (fd != -1 && size > NGX_HTTP_MINIAPP_MAX_SCRIPT) {
        reading->err = EFBIG;

    } else if (fd == -1
               || ngx_http_miniapp_read_start(fd, size, &reading->text)
                      != NGX_OK)
    {
        reading->err = ngx_errno;
    }
}


/* Sets the code and the language of ctx->job from ctx->reading, if any. */

ngx_int_t
ngx_http_miniapp_take_script(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_err_t               err;
    ngx_int_t               rc;
    struct span             text;
    ngx_http_miniapp_job_t *job;

    job = ctx->job;

    if (ctx->reading == NULL) {
        return ngx_http_miniapp_no_script(ctx, NGX_ENOENT);
    }

    err = ctx->reading->err;
    text = buffer_span(&ctx->reading->text);

    if (err && err != EFBIG) {
        return ngx_http_miniapp_no_script(ctx, err);
    }

    rc = ngx_http_miniapp_choose_script_language(ctx);
    if (rc != NGX_OK) {
        return rc;
    }

    if (err) {
        return ngx_http_miniapp_unfit_script(ctx, 0, "is larger than 1m");
    }

    if (!ngx_http_miniapp_is_text(text)) {
        return ngx_http_miniapp_unfit_script(ctx, 0, "is not UTF-8 text");
    }

    buffer_add(&job->code, utf8_skip_bom(text));

    /* the hash is of the whole file, so that sha256sum gives the same */

    job->hashed =
        (EVP_Digest(text.data, text.size, job->sha256, NULL, EVP_sha256(), NULL)
         == 1);

    return (job->hashed && !job->code.failed) ? NGX_OK : NGX_ERROR;
}


/* The folder to mount at /opt/scripts.  An empty base is a missing folder. */

ngx_int_t
ngx_http_miniapp_scripts_folder(ngx_http_miniapp_ctx_t *ctx,
                                struct host_folder     *folder)
{
    AUTO_BUFFER struct buffer beneath = { 0 };

    if (ctx->app_folder.len == 0 || ctx->scripts_err) {
        if (ctx->scripts_err == NGX_ELOOP) {
            ngx_log_error(
                NGX_LOG_WARN, ctx->request->connection->log, 0,
                "left out the scripts of the mini app \"%V\", which are reached through a link",
                &ctx->app);
        }

        *folder = (struct host_folder){ "", "" };
        return NGX_OK;
    }

    buffer_printf(&beneath, "%s/" NGX_HTTP_MINIAPP_SCRIPTS,
                  (char *) ctx->app_folder.data);

    folder->base = (char *) ctx->conf->root->base.data;
    folder->beneath =
        ngx_http_miniapp_cstring(ctx->request->pool, buffer_span(&beneath));

    return folder->beneath && !beneath.failed ? NGX_OK : NGX_ERROR;
}


static ngx_flag_t
ngx_http_miniapp_is_offered(const char *name, json_t *extensions)
{
    size_t  i;
    json_t *extension;

    json_array_foreach (extensions, i, extension) {
        if (ngx_http_miniapp_has_extension(name, json_string_value(extension)))
        {
            return 1;
        }
    }

    return 0;
}


/* Sorted, and only those with one of the extensions. */

static ngx_array_t *
ngx_http_miniapp_script_names(ngx_pool_t *pool, DIR *dir, json_t *offered)
{
    ngx_str_t     *name;
    ngx_uint_t     n;
    ngx_array_t   *names;
    struct dirent *entry;

    names = ngx_array_create(pool, 8, sizeof(ngx_str_t));
    if (names == NULL) {
        return NULL;
    }

    for (n = 0; n < NGX_HTTP_MINIAPP_SCRIPT_ENTRIES; n++) {
        entry = folder_next(dir);
        if (entry == NULL) {
            break;
        }

        if (!ngx_http_miniapp_is_offered(entry->d_name, offered)
            || !ngx_http_miniapp_is_script_name(span_of(entry->d_name)))
        {
            continue;
        }

        name = ngx_array_push(names);
        if (name == NULL) {
            return NULL;
        }

        name->len = ngx_strlen(entry->d_name);
        name->data = (u_char *) ngx_http_miniapp_cstring(
            names->pool, span_of(entry->d_name));
        if (name->data == NULL) {
            return NULL;
        }
    }

    ngx_qsort(names->elts, names->nelts, names->size,
              ngx_http_miniapp_cmp_paths);

    return names;
}


static json_t *
ngx_http_miniapp_list_script(json_t *list, ngx_fd_t folder, ngx_str_t *name)
{
    off_t                     size;
    AUTO_FD ngx_fd_t          fd = -1;
    AUTO_BUFFER struct buffer text = { 0 };

    fd = ngx_http_miniapp_open_script(folder, (char *) name->data, &size);

    if (fd == -1 || size > NGX_HTTP_MINIAPP_MAX_SCRIPT
        || ngx_http_miniapp_read_start(fd, NGX_HTTP_MINIAPP_SCRIPT_OPENING,
                                       &text)
               != NGX_OK)
    {
        return list;
    }

    return ngx_http_miniapp_append(
        list, json_pack("{s:s, s:o}", "name", name->data, "description",
                        json_of_span(ngx_http_miniapp_script_description(
                            buffer_span(&text)))));
}


/* The app's scripts, each with its description. */

json_t *
ngx_http_miniapp_scripts_json(ngx_pool_t *pool, ngx_fd_t app, json_t *offered)
{
    json_t       *list;
    ngx_fd_t      fd;
    ngx_uint_t    i;
    ngx_array_t  *names;
    AUTO_DIR DIR *dir = NULL;

    fd = file_open_beneath(app, NGX_HTTP_MINIAPP_SCRIPTS,
                           O_RDONLY | O_DIRECTORY);
    dir = (fd == -1) ? NULL : fdopendir(fd);

    if (dir == NULL) {
        fd_close(&fd);
        return json_array();
    }

    names = ngx_http_miniapp_script_names(pool, dir, offered);
    if (names == NULL) {
        return NULL;
    }

    list = json_array();

    for (i = 0; i < ngx_min(names->nelts, NGX_HTTP_MINIAPP_LISTED_SCRIPTS); i++)
    {
        list = ngx_http_miniapp_list_script(list, fd,
                                            ngx_http_miniapp_item(names, i));
    }

    return list;
}


ngx_flag_t
ngx_http_miniapp_is_script_name(struct span name)
{
    size_t i;

    for (i = 0; i < name.size; i++) {
        if (iscntrl((u_char) name.data[i])) {
            return 0;
        }
    }

    return ngx_http_miniapp_is_segment(name);
}
