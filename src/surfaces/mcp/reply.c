
/* JSON-RPC responses, and the results of MCP tools. */

#include "surfaces/mcp/mcp.h"

#include "base/file.h"
#include "json/quote.h"


/* How long a client may miss a reload, or a new script. */
#define NGX_HTTP_MINIAPP_MCP_TTL 60000


static void
ngx_http_miniapp_mcp_add_error(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    buffer_printf(out, "\"code\":%d,\"message\":", (int) ctx->mcp->error);
    jtext_add_quoted(out, ngx_http_miniapp_span(&ctx->reply.error));

    if (ctx->mcp->error == NGX_HTTP_MINIAPP_RPC_UNKNOWN_REVISION) {
        buffer_add_string(out, ",\"data\":{\"supported\":");
        ngx_http_miniapp_mcp_add_revisions(out);
        buffer_add_string(out, ",\"requested\":");
        jtext_add_quoted(out, ctx->mcp->requested);
        buffer_add_byte(out, '}');
    }
}


/*
 * After NGX_OK, the members of the result are in ctx->mcp->result, or else they
 * are the helper's reply, which is passed on unread.
 */

static ngx_chain_t *
ngx_http_miniapp_mcp_response(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    ngx_buf_t              *members;
    ngx_http_miniapp_mcp_t *mcp;

    mcp = ctx->mcp;

    buffer_add_string(&mcp->head, "{\"jsonrpc\":\"2.0\",\"id\":");
    buffer_add(&mcp->head, mcp->id.size ? mcp->id : span_of("null"));

    if (rc == NGX_OK) {
        ctx->reply.status = NGX_HTTP_OK;

        buffer_add_string(&mcp->head, ",\"result\":{");

    } else {
        buffer_add_string(&mcp->head, ",\"error\":{");
        ngx_http_miniapp_mcp_add_error(ctx, &mcp->result);
    }

    if (rc == NGX_OK && mcp->modern) {
        buffer_add_string(
            &mcp->head,
            "\"resultType\":\"complete\",\"_meta\":{"
            "\"io.modelcontextprotocol/serverInfo\":" NGX_HTTP_MINIAPP_MCP_SERVER
            "},");
    }

    if (mcp->head.failed || mcp->result.failed) {
        return NULL;
    }

    members = mcp->result.size ? ngx_http_miniapp_text_buf(
                  ctx->request->pool, buffer_span(&mcp->result))
                               : &ctx->reply.body;

    return ngx_http_miniapp_enclose(ctx->request->pool, buffer_span(&mcp->head),
                                    members, span_of("}}"));
}


void
ngx_http_miniapp_mcp_finish(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    ngx_chain_t *out;

    out = (rc == NGX_ERROR) ? NULL : ngx_http_miniapp_mcp_response(ctx, rc);

    ngx_http_miniapp_finish_with(ctx, out);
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
    if (ctx->mcp->modern) {
        buffer_printf(&ctx->mcp->result,
                      ",\"ttlMs\":%d,\"cacheScope\":\"private\"",
                      NGX_HTTP_MINIAPP_MCP_TTL);
    }
}


/* The helper's reply as a new value, or NULL. */

json_t *
ngx_http_miniapp_mcp_load_reply(ngx_http_miniapp_ctx_t *ctx)
{
    json_t     *json;
    struct span text;

    if (!ctx->reply.body.in_file) {
        return json_loadb(ctx->reply.memory.data, ctx->reply.memory.size,
                          JSON_ALLOW_NUL, NULL);
    }

    if (!file_map(ctx->reply.file.fd, &text)) {
        return NULL;
    }

    json = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    file_unmap(&text);

    return json;
}


/* A member that is a string, or else "". */

const char *
ngx_http_miniapp_mcp_text(json_t *object, const char *key)
{
    const char *text;

    text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}


/* "structured" is a reply as the REST routes give it, with its "ok". */

void
ngx_http_miniapp_mcp_finish_tool(ngx_http_miniapp_ctx_t *ctx,
                                 struct buffer *text, json_t *structured)
{
    char          *json;
    struct buffer *out;

    json = json_dumps(structured, JSON_COMPACT);

    if (json == NULL || text->failed) {
        free(json);
        ngx_http_miniapp_mcp_finish(ctx, NGX_ERROR);
        return;
    }

    out = &ctx->mcp->result;

    buffer_add_string(out, "\"content\":[{\"type\":\"text\",\"text\":");
    jtext_add_quoted(out, buffer_span(text));
    buffer_printf(out, "}],\"structuredContent\":%s,\"isError\":%s", json,
                  json_is_true(json_object_get(structured, "ok")) ? "false"
                                                                  : "true");
    free(json);

    ngx_http_miniapp_mcp_finish(ctx, NGX_OK);
}


static json_t *
ngx_http_miniapp_mcp_load_refusal(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_buf_t *b;

    b = ngx_http_miniapp_refusal_body(ctx);

    return b ? json_loadb((char *) b->pos, b->last - b->pos, JSON_ALLOW_NUL,
                          NULL)
             : NULL;
}


/*
 * A refusal is a tool's result, so that the model gets to read it.  It is the
 * helper's after NGX_OK, and the module's otherwise.
 */

void
ngx_http_miniapp_mcp_fail_tool(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    size_t                    i;
    json_t                   *issue;
    json_auto_t              *refusal = NULL;
    AUTO_BUFFER struct buffer text = { 0 };

    if (rc != NGX_ERROR) {
        refusal = (rc == NGX_OK) ? ngx_http_miniapp_mcp_load_reply(ctx)
                                 : ngx_http_miniapp_mcp_load_refusal(ctx);
    }

    buffer_add(&text,
               ngx_http_miniapp_string(json_object_get(refusal, "error")));

    json_array_foreach (json_object_get(refusal, "issues"), i, issue) {
        buffer_printf(&text, "\nLine %" JSON_INTEGER_FORMAT " (%s): %s",
                      json_integer_value(json_object_get(issue, "line")),
                      ngx_http_miniapp_mcp_text(issue, "value"),
                      ngx_http_miniapp_mcp_text(issue, "reason"));
    }

    ngx_http_miniapp_mcp_finish_tool(ctx, &text, refusal);
}
