
/* JSON-RPC responses, and the results of MCP tools. */

#include "surfaces/mcp/mcp.h"

#include "json/quote.h"


/* How long a client may miss a reload, or a new script. */
#define NGX_HTTP_MINIAPP_MCP_TTL 60000


static void
ngx_http_miniapp_mcp_begin_response(ngx_http_miniapp_mcp_t *mcp,
                                    struct buffer          *out)
{
    buffer_add_string(out, "{\"jsonrpc\":\"2.0\",\"id\":");
    buffer_add(out, mcp->id.size ? mcp->id : span_of("null"));
}


/* A refusal that has no JSON-RPC code is one of HTTP, as on the other routes.
 */

void
ngx_http_miniapp_mcp_print_refusal(ngx_http_miniapp_ctx_t *ctx,
                                   struct buffer          *out)
{
    ngx_http_miniapp_mcp_t *mcp = ctx->data;

    if (mcp == NULL || mcp->error == 0) {
        refusal_add_json(out, &ctx->refusal);
        return;
    }

    ngx_http_miniapp_mcp_begin_response(mcp, out);

    buffer_printf(out,
                  ",\"error\":{\"code\":%d,\"message\":", (int) mcp->error);
    jtext_add_quoted(out, ctx->refusal.message);

    if (mcp->error == NGX_HTTP_MINIAPP_RPC_UNKNOWN_REVISION) {
        buffer_add_string(out, ",\"data\":{\"supported\":");
        ngx_http_miniapp_mcp_add_revisions(out);
        buffer_add_string(out, ",\"requested\":");
        jtext_add_quoted(out, mcp->requested);
        buffer_add_byte(out, '}');
    }

    buffer_add_string(out, "}}");
}


/*
 * After NGX_OK, the members of the result are in mcp->result, or else they are
 * the helper's reply, which is passed on unread.
 */

void
ngx_http_miniapp_mcp_finish(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    ngx_http_miniapp_mcp_t *mcp = ctx->data;

    if (rc != NGX_OK) {
        ngx_http_miniapp_finish(ctx, rc);
        return;
    }

    ngx_http_miniapp_mcp_begin_response(mcp, &mcp->head);

    buffer_add_string(&mcp->head, ",\"result\":{");

    if (mcp->modern) {
        buffer_add_string(
            &mcp->head,
            "\"resultType\":\"complete\",\"_meta\":{"
            "\"io.modelcontextprotocol/serverInfo\":" NGX_HTTP_MINIAPP_MCP_SERVER
            "},");
    }

    if (mcp->head.failed || mcp->result.failed) {
        ngx_http_miniapp_finish(ctx, NGX_ERROR);
        return;
    }

    if (mcp->result.size) {
        ngx_http_miniapp_set_reply(ctx, NGX_HTTP_OK, &mcp->result);
    }

    ngx_http_miniapp_finish_with(
        ctx,
        ngx_http_miniapp_enclose(ctx->request->pool, buffer_span(&mcp->head),
                                 &ctx->reply.body, span_of("}}")));
}


/* The answer to a notification. */

void
ngx_http_miniapp_mcp_acknowledge(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_http_request_t *r;

    r = ctx->request;

    r->headers_out.status = NGX_HTTP_ACCEPTED;
    r->headers_out.content_length_n = 0;
    r->disable_not_modified = 1;
    r->header_only = 1;

    ngx_http_finalize_request(r, ngx_http_send_header(r));
}


/* A result is private, since it depends on the caller's app. */

void
ngx_http_miniapp_mcp_add_cache_hints(ngx_http_miniapp_ctx_t *ctx)
{
    if (ngx_http_miniapp_mcp(ctx)->modern) {
        buffer_printf(&ngx_http_miniapp_mcp(ctx)->result,
                      ",\"ttlMs\":%d,\"cacheScope\":\"private\"",
                      NGX_HTTP_MINIAPP_MCP_TTL);
    }
}


/* "structured" is a reply as the REST routes give it, with its "ok". */

void
ngx_http_miniapp_mcp_finish_tool(ngx_http_miniapp_ctx_t *ctx,
                                 struct buffer *text, json_t *structured)
{
    struct buffer *out;

    out = &ngx_http_miniapp_mcp(ctx)->result;

    buffer_add_string(out, "\"content\":[{\"type\":\"text\",\"text\":");
    jtext_add_quoted(out, buffer_span(text));
    buffer_add_string(out, "}],\"structuredContent\":");
    buffer_add_json(out, structured);
    buffer_printf(out, ",\"isError\":%s",
                  json_is_true(json_object_get(structured, "ok")) ? "false"
                                                                  : "true");

    ngx_http_miniapp_mcp_finish(ctx, text->failed ? NGX_ERROR : NGX_OK);
}


/* A refusal is a tool's result, so that the model gets to read it. */

void
ngx_http_miniapp_mcp_fail_tool(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    size_t                    i;
    json_t                   *issue;
    json_auto_t              *refusal = NULL;
    AUTO_BUFFER struct buffer text = { 0 };

    if (rc == NGX_ERROR) {
        ngx_http_miniapp_finish(ctx, rc);
        return;
    }

    refusal_add_json(&text, &ctx->refusal);
    refusal = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);

    text.size = 0;
    buffer_add(&text, ctx->refusal.message);

    json_array_foreach (json_object_get(refusal, "issues"), i, issue) {
        buffer_printf(&text, "\nLine %" JSON_INTEGER_FORMAT " (%s): %s",
                      json_integer_value(json_object_get(issue, "line")),
                      text_in(issue, "value"), text_in(issue, "reason"));
    }

    ngx_http_miniapp_mcp_finish_tool(ctx, &text, refusal);
}
