
/* The MCP methods "tools/list" and "tools/call". */

#include "surfaces/mcp/mcp.h"


/* What GET tells of an exec location, as a new value; or NULL. */

static json_t *
ngx_http_miniapp_mcp_discovery(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    json_t                   *discovery;
    AUTO_BUFFER struct buffer text = { 0 };

    buffer_add_string(&text, "{\"languages\":[]");

    if (rc == NGX_ERROR || ngx_http_miniapp_add_discovery(ctx, &text) != NGX_OK)
    {
        return NULL;
    }

    discovery = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);

    /* a client that cannot list gives up, so a busy helper costs only detail */

    if (rc == NGX_OK && ctx->reply.status == NGX_HTTP_OK) {
        (void) json_object_set_new(discovery, "languages",
                                   ngx_http_miniapp_mcp_load_reply(ctx));
    }

    return discovery;
}


static void
ngx_http_miniapp_mcp_described(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    json_auto_t   *discovery = ngx_http_miniapp_mcp_discovery(ctx, rc);
    struct buffer *out;

    if (discovery == NULL) {
        ngx_http_miniapp_mcp_finish(ctx, NGX_ERROR);
        return;
    }

    out = &ctx->mcp->result;

    buffer_add_string(out, "\"tools\":[");
    ngx_http_miniapp_mcp_describe_execute(ctx, out, discovery);

    if (ctx->conf->manages_sandboxes) {
        buffer_add_byte(out, ',');
        ngx_http_miniapp_mcp_describe_manage(out);
    }

    buffer_add_byte(out, ']');

    ngx_http_miniapp_mcp_add_cache_hints(ctx);
    ngx_http_miniapp_mcp_finish(ctx, NGX_OK);
}


static void
ngx_http_miniapp_mcp_invalid_params(ngx_http_miniapp_ctx_t *ctx,
                                    const char *fault, struct span name)
{
    ngx_str_t shown;

    shown = ngx_http_miniapp_excerpt(name);

    ngx_http_miniapp_mcp_finish(
        ctx, ngx_http_miniapp_mcp_refuse(ctx, NGX_HTTP_OK,
                                         NGX_HTTP_MINIAPP_RPC_INVALID_PARAMS,
                                         "%s%V", fault, &shown));
}


void
ngx_http_miniapp_mcp_list_tools(ngx_http_miniapp_ctx_t *ctx)
{
    if (*ngx_http_miniapp_mcp_text(ctx->mcp->params, "cursor")) {
        ngx_http_miniapp_mcp_invalid_params(
            ctx, "The cursor is unknown; the list has one page.", span_of(""));
        return;
    }

    ngx_http_miniapp_start_job(ctx, FRAME_DESCRIBE,
                               ngx_http_miniapp_mcp_described);
}


void
ngx_http_miniapp_mcp_call_tool(ngx_http_miniapp_ctx_t *ctx)
{
    json_t     *arguments;
    struct span name;

    name = ngx_http_miniapp_string(json_object_get(ctx->mcp->params, "name"));
    arguments = json_object_get(ctx->mcp->params, "arguments");

    ctx->mcp->arguments = (arguments == NULL || json_is_null(arguments))
                              ? json_object()
                              : json_incref(arguments);

    if (name.data == NULL || !json_is_object(ctx->mcp->arguments)) {
        ngx_http_miniapp_mcp_invalid_params(
            ctx,
            "The parameter \"name\" must be a string, and \"arguments\" an object.",
            span_of(""));

    } else if (span_is(name, "execute_code")) {
        ngx_http_miniapp_mcp_execute(ctx);

    } else if (span_is(name, "manage_sandbox") && ctx->conf->manages_sandboxes)
    {
        ngx_http_miniapp_mcp_manage(ctx);

    } else {
        ngx_http_miniapp_mcp_invalid_params(ctx, "Unknown tool: ", name);
    }
}
