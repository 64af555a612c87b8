
/* "miniapp_sandboxes": the catalogue of sandboxes as REST routes. */

#include "module/job/job.h"

#include "base/utf8.h"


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
        ctx,
        (ngx_http_miniapp_sandbox_operation_t){
            ngx_http_miniapp_sandbox_operation(ctx->request, id), "rest", id,
            fields },
        ngx_http_miniapp_finish);
}


static void
ngx_http_miniapp_sandboxes_sliced(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    if (ctx->body.text.size > JTEXT_MAX_ENVELOPE
        && ctx->body.slicer.large_field.size == 0)
    {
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
        ctx, id.size ? "GET, HEAD, PATCH, DELETE" : "GET, HEAD, POST",
        id.size ? "PATCH changes a sandbox" : "POST adds a sandbox");
}


static const char *
ngx_http_miniapp_sandboxes_methods(const ngx_http_miniapp_loc_conf_t *mlcf)
{
    return "GET, HEAD, POST, PATCH, DELETE";
}


static ngx_int_t
ngx_http_miniapp_sandboxes_init(ngx_conf_t                  *cf,
                                ngx_http_miniapp_loc_conf_t *mlcf)
{
    mlcf->manages_sandboxes = 1;

    return ngx_http_miniapp_require_user(cf, mlcf) == NGX_OK
               ? ngx_http_miniapp_configure_sandboxes(cf, mlcf)
               : NGX_ERROR;
}


const ngx_http_miniapp_surface_t ngx_http_miniapp_sandboxes_surface = {
    .name = "sandboxes",
    .init = ngx_http_miniapp_sandboxes_init,
    .methods = ngx_http_miniapp_sandboxes_methods,
    .admit = ngx_http_miniapp_sandboxes_admit,
    .begin = ngx_http_miniapp_sandboxes_begin,
    .print_refusal = ngx_http_miniapp_print_refusal,
};
