
/*
 * "miniapp_mcp": JSON-RPC over Streamable HTTP.  Nothing is kept between
 * messages, so any worker can serve any of them.
 */

#include "surfaces/mcp/mcp.h"

#include "json/walk.h"


#define NGX_HTTP_MINIAPP_MCP_MAX_ID 4096

/* Of each field of a result that a model is to read. */
#define NGX_HTTP_MINIAPP_MCP_OUTPUT 32768


typedef struct {
    const char *name;
    void (*serve)(ngx_http_miniapp_ctx_t *ctx);
    unsigned legacy : 1;
    unsigned modern : 1;
} ngx_http_miniapp_mcp_method_t;


/* The id is here so that it is echoed as it came, whatever its digits. */

static const char *const ngx_http_miniapp_mcp_bulk[] = {
    "/id", "/params/_meta/progressToken",
    NGX_HTTP_MINIAPP_RUN_BULK("/params/arguments"), NULL
};


/* A message that is too large is sliced again, more coarsely, for its id. */

static const char *const ngx_http_miniapp_mcp_coarse_bulk[][4] = {
    { "/id", "/params/_meta/progressToken", "/params/arguments", NULL },
    { "/id", "/params", NULL },
};


static void
ngx_http_miniapp_mcp_initialize(ngx_http_miniapp_ctx_t *ctx)
{
    json_t *wanted;

    wanted =
        json_object_get(ngx_http_miniapp_mcp(ctx)->params, "protocolVersion");

    if (!json_is_string(wanted)) {
        ngx_http_miniapp_mcp_finish(
            ctx, ngx_http_miniapp_mcp_refuse(
                     ctx, NGX_HTTP_OK, NGX_HTTP_MINIAPP_RPC_INVALID_PARAMS,
                     "The parameter \"protocolVersion\" must be a string."));
        return;
    }

    buffer_printf(&ngx_http_miniapp_mcp(ctx)->result,
                  "\"protocolVersion\":\"%s\",\"capabilities\":{\"tools\":{}},"
                  "\"serverInfo\":" NGX_HTTP_MINIAPP_MCP_SERVER,
                  ngx_http_miniapp_mcp_negotiate(span_of_json(wanted)));

    ngx_http_miniapp_mcp_finish(ctx, NGX_OK);
}


static void
ngx_http_miniapp_mcp_discover(ngx_http_miniapp_ctx_t *ctx)
{
    buffer_add_string(&ngx_http_miniapp_mcp(ctx)->result,
                      "\"capabilities\":{\"tools\":{}},\"supportedVersions\":");

    ngx_http_miniapp_mcp_add_revisions(&ngx_http_miniapp_mcp(ctx)->result);
    ngx_http_miniapp_mcp_add_cache_hints(ctx);
    ngx_http_miniapp_mcp_finish(ctx, NGX_OK);
}


static void
ngx_http_miniapp_mcp_ping(ngx_http_miniapp_ctx_t *ctx)
{
    /* the result has no members, and nginx sends no empty buffer */

    buffer_add_byte(&ngx_http_miniapp_mcp(ctx)->result, ' ');

    ngx_http_miniapp_mcp_finish(ctx, NGX_OK);
}


static ngx_http_miniapp_mcp_method_t ngx_http_miniapp_mcp_methods[] = {
    { "tools/call", ngx_http_miniapp_mcp_call_tool, 1, 1 },
    { "tools/list", ngx_http_miniapp_mcp_list_tools, 1, 1 },
    { "server/discover", ngx_http_miniapp_mcp_discover, 0, 1 },
    { "initialize", ngx_http_miniapp_mcp_initialize, 1, 0 },
    { "ping", ngx_http_miniapp_mcp_ping, 1, 0 },
    { NULL, NULL, 0, 0 }
};


static void
ngx_http_miniapp_mcp_dispatch(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_str_t                      shown;
    ngx_http_miniapp_mcp_t        *mcp;
    ngx_http_miniapp_mcp_method_t *method;

    mcp = ngx_http_miniapp_mcp(ctx);

    for (method = ngx_http_miniapp_mcp_methods; method->name; method++) {

        if (span_is(mcp->method, method->name)
            && (mcp->modern ? method->modern : method->legacy))
        {
            method->serve(ctx);
            return;
        }
    }

    shown = ngx_http_miniapp_excerpt(mcp->method);

    /* to a client of the earlier revisions, 404 says that its session ended */

    ngx_http_miniapp_mcp_finish(
        ctx, ngx_http_miniapp_mcp_refuse(
                 ctx, mcp->modern ? NGX_HTTP_NOT_FOUND : NGX_HTTP_OK,
                 NGX_HTTP_MINIAPP_RPC_METHOD_NOT_FOUND,
                 "Method not found: \"%V\".", &shown));
}


/* Fills ngx_http_miniapp_mcp(ctx); returns what is wrong with the message, if
 * anything is. */

static const char *
ngx_http_miniapp_mcp_read(ngx_http_miniapp_ctx_t *ctx, json_t *message)
{
    json_t     *id, *method;
    struct span text;

    if (!json_is_object(message)) {
        return "The body must be one JSON-RPC message; batches are not supported.";
    }

    id = json_object_get(message, "id");
    text = jtext_slice(&ctx->body.slicer, id);

    if (id && jtext_type_of(text) != JTEXT_STRING
        && jtext_type_of(text) != JTEXT_NUMBER)
    {
        return "The member \"id\" must be a string or a number.";
    }

    if (text.size > NGX_HTTP_MINIAPP_MCP_MAX_ID) {
        return "The member \"id\" is too long.";
    }

    ngx_http_miniapp_mcp(ctx)->id = text;

    if (!span_is(span_of_json(json_object_get(message, "jsonrpc")), "2.0")) {
        return "The member \"jsonrpc\" must be \"2.0\".";
    }

    method = json_object_get(message, "method");

    if (!json_is_string(method)) {
        return "The member \"method\" must be a string.";
    }

    ngx_http_miniapp_mcp(ctx)->method = span_of_json(method);
    ngx_http_miniapp_mcp(ctx)->params = json_object_get(message, "params");

    if (ngx_http_miniapp_mcp(ctx)->params
        && !json_is_object(ngx_http_miniapp_mcp(ctx)->params)
        && !json_is_null(ngx_http_miniapp_mcp(ctx)->params))
    {
        return "The member \"params\" must be an object.";
    }

    return NULL;
}


static void
ngx_http_miniapp_mcp_sliced(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    const char             *fault;
    ngx_http_miniapp_mcp_t *mcp;

    mcp = ngx_http_miniapp_mcp(ctx);

    if (rc == NGX_DECLINED && ctx->body.slicer.large_field.size
        && mcp->overflows < COUNT_OF(ngx_http_miniapp_mcp_coarse_bulk))
    {
        ngx_http_miniapp_slice_body(
            ctx, ngx_http_miniapp_mcp_coarse_bulk[mcp->overflows++],
            ngx_http_miniapp_mcp_sliced);
        return;
    }

    if (rc == NGX_OK && mcp->overflows > 1) {
        (void) ngx_http_miniapp_mcp_read(ctx, ctx->body.slicer.envelope);
        rc = NGX_DECLINED;
    }

    if (rc != NGX_OK) {
        ngx_http_miniapp_mcp(ctx)->error =
            ctx->refusal.status == NGX_HTTP_BAD_REQUEST
                ? NGX_HTTP_MINIAPP_RPC_PARSE_ERROR
                : NGX_HTTP_MINIAPP_RPC_INVALID_REQUEST;

        ngx_http_miniapp_mcp_finish(ctx, rc);
        return;
    }

    fault = ngx_http_miniapp_mcp_read(ctx, ctx->body.slicer.envelope);

    rc = fault
             ? ngx_http_miniapp_mcp_refuse(ctx, NGX_HTTP_BAD_REQUEST,
                                           NGX_HTTP_MINIAPP_RPC_INVALID_REQUEST,
                                           "%s", fault)
             : ngx_http_miniapp_mcp_check_revision(ctx);

    if (rc != NGX_OK) {
        ngx_http_miniapp_mcp_finish(ctx, rc);

    } else if (ngx_http_miniapp_mcp(ctx)->id.size == 0) {
        ngx_http_miniapp_mcp_acknowledge(ctx);

    } else {
        ngx_http_miniapp_mcp_dispatch(ctx);
    }
}


static void
ngx_http_miniapp_mcp_free(void *data)
{
    ngx_http_miniapp_mcp_t *mcp = data;

    json_decref(mcp->arguments);

    buffer_free(&mcp->head);
    buffer_free(&mcp->result);
}


static void
ngx_http_miniapp_mcp_begin(ngx_http_miniapp_ctx_t *ctx)
{
    ctx->data = ngx_http_miniapp_alloc(ctx->request->pool,
                                       sizeof(ngx_http_miniapp_mcp_t),
                                       ngx_http_miniapp_mcp_free);
    if (ctx->data == NULL) {
        ngx_http_miniapp_finish(ctx, NGX_ERROR);
        return;
    }

    ngx_http_miniapp_slice_body(ctx, ngx_http_miniapp_mcp_bulk,
                                ngx_http_miniapp_mcp_sliced);
}


/* There is no stream to GET, and no protocol session to DELETE. */

static ngx_int_t
ngx_http_miniapp_mcp_admit(ngx_http_miniapp_ctx_t *ctx)
{
    if (ctx->request->method == NGX_HTTP_POST) {
        return ngx_http_miniapp_identify(ctx);
    }

    return ngx_http_miniapp_refuse_method(ctx, "POST",
                                          "POST sends an MCP message");
}


static const char *
ngx_http_miniapp_mcp_http_methods(const ngx_http_miniapp_loc_conf_t *mlcf)
{
    return "POST";
}


static ngx_int_t
ngx_http_miniapp_mcp_init(ngx_conf_t *cf, ngx_http_miniapp_loc_conf_t *mlcf)
{
    mlcf->max_output = NGX_HTTP_MINIAPP_MCP_OUTPUT;
    mlcf->manages_sandboxes =
        ngx_http_miniapp_find(mlcf->allowed_tools,
                              span_of(NGX_HTTP_MINIAPP_MANAGE_SANDBOX))
        != NULL;

    return ngx_http_miniapp_configure_jobs(cf, mlcf);
}


/* MCP servers must resist DNS rebinding, which makes any origin their own. */

const ngx_http_miniapp_surface_t ngx_http_miniapp_mcp_surface = {
    .name = "mcp",
    .init = ngx_http_miniapp_mcp_init,
    .methods = ngx_http_miniapp_mcp_http_methods,
    .admit = ngx_http_miniapp_mcp_admit,
    .begin = ngx_http_miniapp_mcp_begin,
    .print_refusal = ngx_http_miniapp_mcp_print_refusal,
    .needs_listed_origin = 1,
};
