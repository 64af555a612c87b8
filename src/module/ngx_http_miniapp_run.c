
/* From a parsed request to a job: the code, and the payload of FRAME_RUN. */

#include "module/ngx_http_miniapp.h"

#include "base/utf8.h"
#include "json/quote.h"


/* The kernel's limit on one environment string. */
#define NGX_HTTP_MINIAPP_MAX_ENV ((size_t) 128 * 1024 - 2)


/* The tool of that name, if this run may call it. */

ngx_http_miniapp_tool_t *
ngx_http_miniapp_allowed_tool(ngx_http_miniapp_ctx_t *ctx, struct span name)
{
    ngx_http_miniapp_tool_t *tool, *first;

    first = ctx->conf->tools.elts;
    tool = ngx_http_miniapp_find(&ctx->conf->tools, name);

    if (tool && ctx->run.tools && !ctx->run.tools[tool - first]) {
        return NULL;
    }

    return tool;
}


static ngx_flag_t
ngx_http_miniapp_is_text(struct span value)
{
    return value.size == 0
           || (!memchr(value.data, '\0', value.size) && utf8_valid(value));
}


static ngx_flag_t
ngx_http_miniapp_is_segment(struct span value)
{
    return value.size && value.size <= NAME_MAX && !span_is(value, ".")
           && !span_is(value, "..") && !memchr(value.data, '/', value.size)
           && ngx_http_miniapp_is_text(value);
}


static ngx_flag_t
ngx_http_miniapp_is_path(struct span path)
{
    const char *slash;
    struct span segment;

    while (path.size) {
        slash = memchr(path.data, '/', path.size);
        segment = slash ? span_first(path, slash - path.data) : path;

        if (!ngx_http_miniapp_is_segment(segment)) {
            return 0;
        }

        path = span_after(path, segment.size + 1);
    }

    return 1;
}


/* The part of a mount's host path that variables shape. */

static ngx_int_t
ngx_http_miniapp_mount_beneath(ngx_http_miniapp_ctx_t   *ctx,
                               ngx_http_miniapp_mount_t *mount, ngx_str_t *path)
{
    ngx_str_t                 value;
    ngx_uint_t                i;
    ngx_http_complex_value_t *piece;

    piece = mount->beneath.elts;

    for (i = 0; i < mount->beneath.nelts; i++) {

        if (ngx_http_complex_value(ctx->request, &piece[i], &value) != NGX_OK) {
            return NGX_ERROR;
        }

        if (path->len + value.len >= NGX_MAX_PATH
            || (piece[i].lengths
                && !ngx_http_miniapp_is_segment(ngx_http_miniapp_span(&value))))
        {
            return NGX_DECLINED;
        }

        ngx_memcpy(path->data + path->len, value.data, value.len);
        path->len += value.len;
    }

    return ngx_http_miniapp_is_path(ngx_http_miniapp_span(path)) ? NGX_OK
                                                                 : NGX_DECLINED;
}


static ngx_int_t
ngx_http_miniapp_add_mounts(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    ngx_int_t                 rc;
    ngx_str_t                 beneath;
    ngx_uint_t                i;
    ngx_http_miniapp_mount_t *mount;
    u_char                    path[NGX_MAX_PATH];

    buffer_add_string(out, ",\"mounts\":[");

    for (i = 0; i < ngx_http_miniapp_count(ctx->conf->mounts); i++) {
        mount = ngx_http_miniapp_item(ctx->conf->mounts, i);

        beneath.data = path;
        beneath.len = 0;

        rc = ngx_http_miniapp_mount_beneath(ctx, mount, &beneath);

        if (rc == NGX_DECLINED) {
            return ngx_http_miniapp_refuse(
                ctx, NGX_HTTP_FORBIDDEN, "invalid_path",
                "The folder for %V is chosen by a value, such as the "
                "user name, that is not one valid path segment.",
                &mount->entry.name);
        }

        if (rc != NGX_OK) {
            return rc;
        }

        buffer_add_string(out, i ? ",{\"base\":" : "{\"base\":");
        jtext_add_quoted(out, ngx_http_miniapp_span(&mount->base));
        buffer_add_string(out, ",\"beneath\":");
        jtext_add_quoted(out, ngx_http_miniapp_span(&beneath));
        buffer_add_byte(out, '}');
    }

    buffer_add_byte(out, ']');

    return NGX_OK;
}


static ngx_int_t
ngx_http_miniapp_add_env(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    ngx_str_t               value;
    ngx_uint_t              i;
    ngx_http_miniapp_env_t *env;

    buffer_add_string(out, ",\"env\":{");

    for (i = 0; i < ngx_http_miniapp_count(ctx->conf->env); i++) {
        env = ngx_http_miniapp_item(ctx->conf->env, i);

        if (ngx_http_complex_value(ctx->request, &env->value, &value) != NGX_OK)
        {
            return NGX_ERROR;
        }

        if (env->entry.name.len + value.len > NGX_HTTP_MINIAPP_MAX_ENV
            || !ngx_http_miniapp_is_text(ngx_http_miniapp_span(&value)))
        {
            return ngx_http_miniapp_refuse(
                ctx, NGX_HTTP_BAD_REQUEST, "invalid_environment",
                "The environment variable %V must be UTF-8 without "
                "NUL, and shorter than 128 KiB.",
                &env->entry.name);
        }

        buffer_add_string(out, i ? "," : "");
        jtext_add_quoted(out, ngx_http_miniapp_span(&env->entry.name));
        buffer_add_byte(out, ':');
        jtext_add_quoted(out, ngx_http_miniapp_span(&value));
    }

    buffer_add_byte(out, '}');

    return NGX_OK;
}


static void
ngx_http_miniapp_add_tools(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    ngx_uint_t               i, n;
    ngx_http_miniapp_tool_t *tool;

    buffer_add_string(out, ",\"tools\":[");

    tool = ctx->conf->tools.elts;

    for (i = 0, n = 0; i < ctx->conf->tools.nelts; i++) {
        if (ctx->run.tools == NULL || ctx->run.tools[i]) {
            buffer_add_string(out, n++ ? "," : "");
            jtext_add_quoted(out, ngx_http_miniapp_span(&tool[i].entry.name));
        }
    }

    buffer_add_byte(out, ']');
}


static void
ngx_http_miniapp_add_place(ngx_http_miniapp_ctx_t *ctx, struct buffer *out,
                           const char *name, struct span value)
{
    if (value.size) {
        buffer_printf(out, ",\"%s\":[%td,%zu]", name,
                      value.data - ctx->body.text.data, value.size);
    }
}


static ngx_int_t
ngx_http_miniapp_describe_run(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    ngx_int_t rc;

    buffer_printf(out, "{\"language\":\"%s\",\"timeMs\":%ju,\"user\":",
                  ctx->run.language->name, (uintmax_t) ctx->run.time);
    jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->user));
    buffer_add_string(out, ",\"app\":");
    jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->app));

    ngx_http_miniapp_add_tools(ctx, out);
    ngx_http_miniapp_add_place(ctx, out, "params", ctx->run.params);
    ngx_http_miniapp_add_place(ctx, out, "stdin", ctx->run.input);

    rc = ngx_http_miniapp_add_mounts(ctx, out);

    if (rc == NGX_OK) {
        rc = ngx_http_miniapp_add_env(ctx, out);
    }

    buffer_add_byte(out, '}');

    if (rc == NGX_OK && out->size > FRAME_MAX_ENVELOPE) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_BAD_REQUEST, "invalid_environment",
            "The environment is larger than %uD bytes.", FRAME_MAX_ENVELOPE);
    }

    return out->failed ? NGX_ERROR : rc;
}


/* Unquotes and hashes a part of the code. */

static ngx_int_t
ngx_http_miniapp_code_step(ngx_http_miniapp_ctx_t *ctx)
{
    size_t                  i, done;
    struct span             part;
    ngx_http_miniapp_run_t *run;

    run = &ctx->run;
    done = run->code.size;

    if (run->quoted.size) {
        jtext_unquote_step(&run->code, &run->quoted, NGX_HTTP_MINIAPP_STEP);
    }

    part = span_after(buffer_span(&run->code), done);

    if (run->code.failed
        || !EVP_DigestUpdate(run->digest, part.data, part.size)) {
        return NGX_ERROR;
    }

    for (i = 0; i < part.size && !run->has_code; i++) {
        run->has_code = !isspace((u_char) part.data[i]);
    }

    if (run->quoted.size) {
        return NGX_AGAIN;
    }

    if (!run->has_code) {
        return ngx_http_miniapp_refuse(ctx, NGX_HTTP_BAD_REQUEST,
                                       "code_required", "Code is required.");
    }

    run->hashed = (EVP_DigestFinal_ex(run->digest, run->sha256, NULL) == 1);

    return run->hashed ? NGX_OK : NGX_ERROR;
}


static void
ngx_http_miniapp_code_read(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    if (rc == NGX_OK) {
        rc = ngx_http_miniapp_describe_run(ctx, &ctx->job.payload);
    }

    if (rc != NGX_OK) {
        ctx->run.handler(ctx, rc);
        return;
    }

    ngx_http_miniapp_start_job(ctx, FRAME_RUN, ctx->run.handler);
}


/* Runs ctx->run.  After NGX_OK, ctx->reply is what the helper answered. */

void
ngx_http_miniapp_run(ngx_http_miniapp_ctx_t     *ctx,
                     ngx_http_miniapp_handler_pt handler)
{
    ctx->run.handler = handler;
    ctx->run.digest = EVP_MD_CTX_new();

    if (ctx->run.digest == NULL
        || !EVP_DigestInit_ex(ctx->run.digest, EVP_sha256(), NULL))
    {
        handler(ctx, NGX_ERROR);
        return;
    }

    ngx_http_miniapp_in_steps(ctx, ngx_http_miniapp_code_step,
                              ngx_http_miniapp_code_read);
}
