
/* From a parsed request to a job: the code, and the payload of FRAME_RUN. */

#include "module/http/http.h"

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


static ngx_int_t
ngx_http_miniapp_add_folder(ngx_http_miniapp_ctx_t *ctx, struct buffer *out,
                            ngx_http_miniapp_path_t *path, const char *purpose)
{
    ngx_int_t rc;
    ngx_str_t beneath;
    u_char    text[NGX_MAX_PATH];

    beneath.data = text;

    rc = ngx_http_miniapp_path_beneath(ctx, path, purpose, &beneath);

    if (rc == NGX_OK) {
        ngx_http_miniapp_add_path(out, path, &beneath);
    }

    return rc;
}


static ngx_int_t
ngx_http_miniapp_add_mounts(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    ngx_int_t                 rc;
    ngx_uint_t                i;
    ngx_http_miniapp_mount_t *mount;

    buffer_add_string(out, ",\"mounts\":[");

    for (i = 0; i < ngx_http_miniapp_count(ctx->conf->mounts); i++) {
        mount = ngx_http_miniapp_item(ctx->conf->mounts, i);

        buffer_add_string(out, i ? ",{" : "{");

        rc = ngx_http_miniapp_add_folder(ctx, out, &mount->host,
                                         (char *) mount->entry.name.data);
        if (rc != NGX_OK) {
            return rc;
        }

        buffer_add_byte(out, '}');
    }

    if (ctx->conf->root) {
        buffer_add_string(out, i ? "," : "");
        ngx_http_miniapp_add_scripts_mount(ctx, out);
    }

    buffer_add_byte(out, ']');

    return NGX_OK;
}


/* A piece of a URL.  A variable's value may hold a space, "?" or "#". */

static ngx_int_t
ngx_http_miniapp_url_piece(ngx_http_request_t       *r,
                           ngx_http_complex_value_t *piece, ngx_str_t *text)
{
    ngx_str_t value;

    if (ngx_http_complex_value(r, piece, &value) != NGX_OK) {
        return NGX_ERROR;
    }

    if (piece->lengths == NULL || value.len == 0) {
        *text = value;
        return NGX_OK;
    }

    text->len =
        value.len
        + 2 * ngx_escape_uri(NULL, value.data, value.len, NGX_ESCAPE_URI);
    text->data = ngx_pnalloc(r->pool, text->len);
    if (text->data == NULL) {
        return NGX_ERROR;
    }

    (void) ngx_escape_uri(text->data, value.data, value.len, NGX_ESCAPE_URI);

    return NGX_OK;
}


static ngx_int_t
ngx_http_miniapp_add_url(ngx_http_miniapp_ctx_t *ctx, struct buffer *out,
                         ngx_array_t *pieces)
{
    u_char     last;
    ngx_str_t  text;
    ngx_uint_t i;

    buffer_add_string(out, ",\"url\":\"");

    last = '/';

    for (i = 0; i < pieces->nelts; i++) {

        if (ngx_http_miniapp_url_piece(ctx->request,
                                       ngx_http_miniapp_item(pieces, i), &text)
            != NGX_OK)
        {
            return NGX_ERROR;
        }

        jtext_add_escaped(out, ngx_http_miniapp_span(&text));
        last = text.len ? text.data[text.len - 1] : last;
    }

    buffer_add_string(out, last == '/' ? "\"" : "/\"");

    return NGX_OK;
}


static ngx_int_t
ngx_http_miniapp_add_artifacts(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    ngx_int_t                     rc;
    ngx_http_miniapp_artifacts_t *artifacts;

    artifacts = ctx->conf->artifacts;

    if (artifacts == NULL) {
        return NGX_OK;
    }

    buffer_add_string(out, ",\"artifacts\":{");

    rc = ngx_http_miniapp_add_folder(ctx, out, &artifacts->folder, "artifacts");

    if (rc == NGX_OK) {
        rc = ngx_http_miniapp_add_url(ctx, out, &artifacts->url);
    }

    buffer_printf(out, ",\"keepMs\":%jd}", (intmax_t) artifacts->keep);

    return rc;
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


static void
ngx_http_miniapp_add_inputs(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    ngx_http_miniapp_add_place(ctx, out, "params", ctx->run.params);
    ngx_http_miniapp_add_place(ctx, out, "stdin", ctx->run.input);

    if (ctx->run.files.text.size) {
        buffer_add_string(out, ",\"files\":[");
        buffer_add(out, buffer_span(&ctx->run.files.text));
        buffer_add_byte(out, ']');
    }

    if (ctx->run.script.len) {
        buffer_add_string(out, ",\"script\":");
        jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->run.script));
    }

    if (ctx->app_folder.len) {
        buffer_add_string(out, ",\"appFolder\":{");
        ngx_http_miniapp_add_path(out, ctx->conf->root, &ctx->app_folder);
        buffer_add_byte(out, '}');
    }
}


static ngx_int_t
ngx_http_miniapp_describe_run(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    ngx_int_t rc;

    buffer_printf(out, "{\"language\":\"%s\",\"timeMs\":%ju,",
                  ctx->run.language->name, (uintmax_t) ctx->run.time);

    ngx_http_miniapp_add_caller(ctx, out);
    ngx_http_miniapp_add_tools(ctx, out);
    ngx_http_miniapp_add_inputs(ctx, out);

    buffer_add_string(out, ",\"workspace\":");
    jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->workspace));

    if (ctx->run.format) {
        buffer_printf(out, ",\"format\":\"%s\"", ctx->run.format);
    }

    if (ctx->stream.wanted) {
        buffer_add_string(out, ",\"stream\":true");
    }

    if (ctx->conf->is_mcp) {
        buffer_add_string(out, ",\"surface\":\"mcp\"");
    }

    rc = ngx_http_miniapp_add_sandbox(ctx, out);

    if (rc == NGX_OK) {
        rc = ngx_http_miniapp_add_mounts(ctx, out);
    }

    if (rc == NGX_OK) {
        rc = ngx_http_miniapp_add_artifacts(ctx, out);
    }

    if (rc == NGX_OK) {
        rc = ngx_http_miniapp_add_databases(ctx, out);
    }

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


static ngx_int_t
ngx_http_miniapp_prepare_step(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_int_t rc;

    rc = ctx->run.hashed ? NGX_OK : ngx_http_miniapp_code_step(ctx);

    return rc == NGX_OK ? ngx_http_miniapp_files_step(ctx) : rc;
}


static void
ngx_http_miniapp_prepared(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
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

    ngx_http_miniapp_in_steps(ctx, ngx_http_miniapp_prepare_step,
                              ngx_http_miniapp_prepared);
}
