
/*
 * Sandboxes: the one that a run uses, operations on the catalogue, and the
 * content handler of "miniapp_sandboxes".  The catalogue has the rules.
 */

#include "module/http/http.h"

#include "base/utf8.h"
#include "json/quote.h"


/* In bytes; no role, id or name of 64 characters is longer. */
#define NGX_HTTP_MINIAPP_MAX_NAME 256


static ngx_int_t
ngx_http_miniapp_value_or(ngx_http_miniapp_ctx_t   *ctx,
                          ngx_http_complex_value_t *cv, const char *preset,
                          struct span *value)
{
    ngx_str_t text;

    if (cv == NULL) {
        *value = span_of(preset);
        return NGX_OK;
    }

    if (ngx_http_complex_value(ctx->request, cv, &text) != NGX_OK) {
        return NGX_ERROR;
    }

    *value = ngx_http_miniapp_span(&text);

    return NGX_OK;
}


static ngx_int_t
ngx_http_miniapp_no_sandbox(ngx_http_miniapp_ctx_t *ctx, struct span name)
{
    ngx_str_t shown;

    shown = ngx_http_miniapp_excerpt(name);

    return ngx_http_miniapp_refuse(ctx, NGX_HTTP_NOT_FOUND, "sandbox_not_found",
                                   "Sandbox \"%V\" not found.", &shown);
}


ngx_flag_t
ngx_http_miniapp_has_sandboxes(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_http_miniapp_main_conf_t *mmcf;

    mmcf = ngx_http_get_module_main_conf(ctx->request, ngx_http_miniapp_module);

    return mmcf->has_sandboxes;
}


/* The "sandbox" field of a request to run code. */

ngx_int_t
ngx_http_miniapp_parse_sandbox(ngx_http_miniapp_ctx_t *ctx, json_t *value)
{
    ctx->run.sandbox = ngx_http_miniapp_trim(ngx_http_miniapp_string(value));

    if (ctx->run.sandbox.size == 0) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_BAD_REQUEST, "invalid_field",
            "The field \"sandbox\" must be a string: the id or the name of a sandbox.");
    }

    if (!ctx->conf->inline_code) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_FORBIDDEN, "inline_off",
            "This location runs only stored scripts, so a request cannot choose a \"sandbox\".");
    }

    return NGX_OK;
}


static ngx_int_t
ngx_http_miniapp_may_use(ngx_http_miniapp_ctx_t *ctx, struct span name)
{
    struct span role;

    if (ngx_http_miniapp_value_or(ctx, ctx->conf->role, "read", &role)
        != NGX_OK) {
        return NGX_ERROR;
    }

    if (!span_is(role, "read") && !span_is(role, "write")
        && !span_is(role, "admin"))
    {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_FORBIDDEN, "forbidden",
            "Using a sandbox needs the role read, write or admin.");
    }

    if (!ngx_http_miniapp_has_sandboxes(ctx)
        || name.size > NGX_HTTP_MINIAPP_MAX_NAME
        || !ngx_http_miniapp_is_text(name))
    {
        return ngx_http_miniapp_no_sandbox(ctx, name);
    }

    return NGX_OK;
}


/* The members of FRAME_RUN that name a sandbox, if the run has one. */

ngx_int_t
ngx_http_miniapp_add_sandbox(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    struct span name;

    name = ctx->run.sandbox;

    if (name.size == 0 && ctx->run.language->installer) {
        if (ngx_http_miniapp_value_or(ctx, ctx->conf->default_sandbox, "",
                                      &name)
            != NGX_OK)
        {
            return NGX_ERROR;
        }

        name = ngx_http_miniapp_trim(name);
    }

    if (name.size == 0) {
        return NGX_OK;
    }

    buffer_add_string(out, ",\"sandbox\":");
    jtext_add_quoted(out, name);

    if (ctx->run.sandbox.size == 0) {
        buffer_add_string(out, ",\"sandboxIsDefault\":true");
    }

    return ngx_http_miniapp_may_use(ctx, name);
}


static ngx_int_t
ngx_http_miniapp_add_manager(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    struct span role, entitled;

    if (ngx_http_miniapp_value_or(ctx, ctx->conf->role, "read", &role) != NGX_OK
        || ngx_http_miniapp_value_or(ctx, ctx->conf->entitled, "1", &entitled)
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    /* a NUL would end the role early for whoever compares it */

    if (role.size > NGX_HTTP_MINIAPP_MAX_NAME
        || !ngx_http_miniapp_is_text(role)) {
        role = NO_BYTES;
    }

    buffer_add_string(out, ",\"caller\":{\"user\":");
    jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->user));
    buffer_add_string(out, ",\"workspace\":");
    jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->workspace));
    buffer_add_string(out, ",\"role\":");
    jtext_add_quoted(out, role);

    buffer_printf(out, ",\"entitled\":%s,\"surface\":\"%s\"}",
                  entitled.size && !span_is(entitled, "0") ? "true" : "false",
                  ctx->conf->is_mcp ? "mcp" : "rest");

    return NGX_OK;
}


/*
 * "id" is plain text and "fields" is JSON; either may be NO_BYTES.  After
 * NGX_OK, ctx->reply is what the catalogue answered.
 */

void
ngx_http_miniapp_manage_sandbox(ngx_http_miniapp_ctx_t *ctx,
                                const char *operation, struct span id,
                                struct span                 fields,
                                ngx_http_miniapp_handler_pt handler)
{
    ngx_int_t      rc;
    struct buffer *out;

    if (fields.size > JTEXT_MAX_ENVELOPE) {
        handler(ctx, ngx_http_miniapp_refuse_size(ctx, JTEXT_MAX_ENVELOPE));
        return;
    }

    out = &ctx->job.payload;

    buffer_printf(out, "{\"operation\":\"%s\",\"registries\":", operation);
    buffer_add(out, ngx_http_miniapp_span(&ctx->conf->registry_urls));

    if (id.size) {
        buffer_add_string(out, ",\"id\":");
        jtext_add_quoted(out, span_first(id, NGX_HTTP_MINIAPP_MAX_NAME));
    }

    rc = ngx_http_miniapp_add_manager(ctx, out);

    if (fields.size) {
        buffer_add_string(out, ",\"fields\":");
        buffer_add(out, fields);
    }

    buffer_add_byte(out, '}');

    if (rc != NGX_OK || out->failed) {
        handler(ctx, NGX_ERROR);
        return;
    }

    ngx_http_miniapp_start_job(ctx, FRAME_SANDBOXES, handler);
}


/* Whether the URI is a route; "id" is NO_BYTES for that of the whole list. */

static ngx_flag_t
ngx_http_miniapp_sandbox_route(ngx_http_request_t *r, struct span *id)
{
    struct span path, last;

    path = ngx_http_miniapp_span(&r->uri);
    last = ngx_http_miniapp_pop_segment(&path);

    if (span_is(ngx_http_miniapp_pop_segment(&path), "sandboxes")) {
        *id = last;
        return last.size != 0;
    }

    *id = NO_BYTES;

    return span_is(last, "sandboxes");
}


/* NULL if the route has no such method. */

static const char *
ngx_http_miniapp_sandbox_operation(ngx_http_request_t *r, struct span id)
{
    switch (r->method) {

    case NGX_HTTP_GET:
    case NGX_HTTP_HEAD:
        return id.size ? "get" : "list";

    case NGX_HTTP_POST:
        return id.size ? NULL : "add";

    case NGX_HTTP_PATCH:
        return id.size ? "edit" : NULL;

    case NGX_HTTP_DELETE:
        return id.size ? "delete" : NULL;

    default:
        return NULL;
    }
}


static void
ngx_http_miniapp_sandboxes_ask(ngx_http_miniapp_ctx_t *ctx, struct span fields)
{
    struct span id;

    (void) ngx_http_miniapp_sandbox_route(ctx->request, &id);

    ngx_http_miniapp_manage_sandbox(
        ctx, ngx_http_miniapp_sandbox_operation(ctx->request, id), id, fields,
        ngx_http_miniapp_finish);
}


static void
ngx_http_miniapp_sandboxes_sliced(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    if (ctx->body.text.size > JTEXT_MAX_ENVELOPE) {
        rc = ngx_http_miniapp_refuse_size(ctx, JTEXT_MAX_ENVELOPE);

    } else if (rc == NGX_OK && !json_is_object(ctx->body.slicer.envelope)) {
        rc = ngx_http_miniapp_refuse(ctx, NGX_HTTP_BAD_REQUEST, "invalid_body",
                                     "The request body must be a JSON object.");
    }

    if (rc != NGX_OK) {
        ngx_http_miniapp_finish(ctx, rc);
        return;
    }

    ngx_http_miniapp_sandboxes_ask(ctx, utf8_skip_bom(ctx->body.text));
}


static void
ngx_http_miniapp_sandboxes_begin(ngx_http_miniapp_ctx_t *ctx)
{
    static const char *const no_bulk[] = { NULL };

    if (ctx->request->method & (NGX_HTTP_POST | NGX_HTTP_PATCH)) {
        ngx_http_miniapp_slice_body(ctx, no_bulk,
                                    ngx_http_miniapp_sandboxes_sliced);

    } else {
        ngx_http_miniapp_sandboxes_ask(ctx, NO_BYTES);
    }
}


static ngx_int_t
ngx_http_miniapp_sandboxes_admit(ngx_http_miniapp_ctx_t *ctx)
{
    struct span id;

    if (!ngx_http_miniapp_sandbox_route(ctx->request, &id)) {
        return ngx_http_miniapp_refuse(
            ctx, NGX_HTTP_NOT_FOUND, "not_found",
            "The URI must end in \"/sandboxes\" or \"/sandboxes/<id>\".");
    }

    if (ngx_http_miniapp_sandbox_operation(ctx->request, id)) {
        return ngx_http_miniapp_identify_caller(ctx);
    }

    return ngx_http_miniapp_refuse_method(
        ctx, span_of(id.size ? "GET, HEAD, PATCH, DELETE" : "GET, HEAD, POST"),
        id.size ? "PATCH changes a sandbox" : "POST adds a sandbox");
}


ngx_int_t
ngx_http_miniapp_sandboxes_handler(ngx_http_request_t *r)
{
    return ngx_http_miniapp_enter(r, ngx_http_miniapp_sandboxes_admit,
                                  ngx_http_miniapp_sandboxes_begin);
}
