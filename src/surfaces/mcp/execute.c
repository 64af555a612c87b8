
/* The MCP tool "execute_code": an exec request in another envelope. */

#include "surfaces/mcp/mcp.h"

#include "json/quote.h"


#define NGX_HTTP_MINIAPP_MCP_SESSION "default"


/* The properties that are the same in every location. */

static const char ngx_http_miniapp_mcp_properties[] =
    "\"params\":{\"description\":"
    "\"Any JSON. The variable params in the code; in bash, JSON text in $PARAMS.\"},"
    "\"stdin\":{\"type\":\"string\",\"description\":\"Standard input.\"},"
    "\"files\":{\"type\":\"array\","
    "\"description\":\"Files to put in /tmp/inputs, each with content or a dataUrl.\","
    "\"items\":{\"type\":\"object\",\"required\":[\"name\"],\"properties\":{"
    "\"name\":{\"type\":\"string\"},\"content\":{\"type\":\"string\"},"
    "\"encoding\":{\"type\":\"string\",\"enum\":[\"utf8\",\"base64\"]},"
    "\"dataUrl\":{\"type\":\"string\"}}}},"
    "\"timeoutMs\":{\"type\":\"integer\",\"minimum\":1,"
    "\"description\":\"Lowers the time limit.\"},"
    "\"format\":{\"type\":\"string\",\"enum\":[\"json\",\"csv\",\"markdown\"],"
    "\"description\":\"How a result that is a table is shown.\"}";


/* Makes an open schema one of a string that is a name in "list". */

static void
ngx_http_miniapp_mcp_add_enum(struct buffer *out, ngx_array_t *list)
{
    ngx_uint_t                i;
    ngx_http_miniapp_entry_t *entry;

    buffer_add_string(out, "\"type\":\"string\",\"enum\":[");

    for (i = 0; i < list->nelts; i++) {
        entry = ngx_http_miniapp_item(list, i);

        buffer_add_string(out, i ? "," : "");
        jtext_add_quoted(out, ngx_http_miniapp_span(&entry->name));
    }

    buffer_add_byte(out, ']');
}


static void
ngx_http_miniapp_mcp_add_schema(ngx_http_miniapp_ctx_t *ctx, struct buffer *out,
                                ngx_flag_t has_scripts)
{
    ngx_http_miniapp_loc_conf_t *mlcf;

    mlcf = ctx->conf;

    buffer_add_string(out,
                      "{\"type\":\"object\",\"additionalProperties\":false,");

    if (!mlcf->inline_code || !has_scripts) {
        buffer_printf(out, "\"required\":[\"%s\"],",
                      mlcf->inline_code ? "code" : "script");
    }

    buffer_add_string(out, "\"properties\":{");

    if (mlcf->inline_code) {
        buffer_add_string(
            out, "\"code\":{\"type\":\"string\",\"description\":"
                 "\"The program. Its last expression is the result.\"},");
    }

    if (!mlcf->inline_code || has_scripts) {
        buffer_add_string(
            out,
            "\"script\":{\"type\":\"string\",\"description\":"
            "\"The file name of a stored script to run instead of code.\"},");
    }

    buffer_add_string(
        out, "\"language\":{\"description\":\"The first is the default.\",");
    ngx_http_miniapp_mcp_add_enum(out, mlcf->languages);
    buffer_add_string(out, "},");

    if (mlcf->sessions) {
        buffer_add_string(
            out,
            "\"session\":{\"type\":\"string\","
            "\"pattern\":\"^[A-Za-z0-9._-]{1,64}$\","
            "\"default\":\"" NGX_HTTP_MINIAPP_MCP_SESSION "\","
            "\"description\":\"Calls with the same name share their state.\"},");
    }

    if (mlcf->inline_code && ngx_http_miniapp_has_sandboxes(ctx)) {
        buffer_add_string(out,
                          "\"sandbox\":{\"type\":\"string\",\"description\":"
                          "\"The name or id of a set of further packages. "
                          "Code is jailed with or without one.\"},");
    }

    if (mlcf->tools.nelts) {
        buffer_add_string(
            out, "\"tools\":{\"type\":\"array\",\"description\":"
                 "\"Narrows which tools the code may call; by default, all.\","
                 "\"items\":{");
        ngx_http_miniapp_mcp_add_enum(out, &mlcf->tools);
        buffer_add_string(out, "}},");
    }

    buffer_printf(out, "%s}}", ngx_http_miniapp_mcp_properties);
}


void
ngx_http_miniapp_mcp_describe_execute(ngx_http_miniapp_ctx_t *ctx,
                                      struct buffer *out, json_t *discovery)
{
    AUTO_BUFFER struct buffer guide = { 0 };

    ngx_http_miniapp_mcp_add_guide(ctx, &guide, discovery);

    out->failed |= guide.failed;

    buffer_add_string(out, "{\"name\":\"execute_code\",\"title\":\"Run code\","
                           "\"description\":");
    jtext_add_quoted(out, buffer_span(&guide));

    buffer_add_string(out, ",\"inputSchema\":");
    ngx_http_miniapp_mcp_add_schema(
        ctx, out, json_array_size(json_object_get(discovery, "scripts")) != 0);

    buffer_add_byte(out, '}');
}


static void
ngx_http_miniapp_mcp_executed(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    if (rc == NGX_OK && ctx->reply.status == NGX_HTTP_OK) {
        ngx_http_miniapp_mcp_finish(ctx, NGX_OK);

    } else {
        ngx_http_miniapp_mcp_fail_tool(ctx, rc);
    }
}


void
ngx_http_miniapp_mcp_execute(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_int_t rc;

    rc = ngx_http_miniapp_parse_fields(ctx, ctx->mcp->arguments);

    if (rc == NGX_OK && ctx->conf->sessions && ctx->run.session.len == 0) {
        rc = ngx_http_miniapp_name_session(
            ctx, span_of(NGX_HTTP_MINIAPP_MCP_SESSION));
    }

    if (rc != NGX_OK) {
        ngx_http_miniapp_mcp_fail_tool(ctx, rc);
        return;
    }

    ngx_http_miniapp_run(ctx, ngx_http_miniapp_mcp_executed);
}
