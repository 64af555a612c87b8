
/* The Model Context Protocol: one JSON-RPC message, and its answer. */

#ifndef NGX_HTTP_MINIAPP_MCP_H
#define NGX_HTTP_MINIAPP_MCP_H


#include "module/job/job.h"
#include "protocol/version.h"


#define NGX_HTTP_MINIAPP_RPC_PARSE_ERROR      (-32700)
#define NGX_HTTP_MINIAPP_RPC_INVALID_REQUEST  (-32600)
#define NGX_HTTP_MINIAPP_RPC_METHOD_NOT_FOUND (-32601)
#define NGX_HTTP_MINIAPP_RPC_INVALID_PARAMS   (-32602)
#define NGX_HTTP_MINIAPP_RPC_HEADER_MISMATCH  (-32020)
#define NGX_HTTP_MINIAPP_RPC_UNKNOWN_REVISION (-32022)

#define NGX_HTTP_MINIAPP_MCP_SERVER                                            \
    "{\"name\":\"nginx-miniapp\",\"version\":\"" MINIAPP_VERSION "\"}"


typedef struct {
    struct span id; /* JSON text in the body */
    struct span method;
    json_t     *params;
    json_t     *arguments; /* of a tool; a reference of its own */
    const char *done;      /* what "manage_sandbox" says if it succeeds */

    /* after one, ctx->refusal is about the arguments, which are left unread */
    ngx_uint_t overflows;

    ngx_int_t   error;     /* the JSON-RPC code of a refusal */
    struct span requested; /* a revision that is not supported */

    struct buffer head;   /* the response, up to the members of its result */
    struct buffer result; /* those members, unless the helper has sent them */

    unsigned modern : 1; /* the revision has no "initialize" */
} ngx_http_miniapp_mcp_t;


static ngx_inline ngx_http_miniapp_mcp_t *
ngx_http_miniapp_mcp(ngx_http_miniapp_ctx_t *ctx)
{
    return ctx->data;
}


/* As ngx_http_miniapp_refuse(), for a fault that JSON-RPC has a code for. */

#define ngx_http_miniapp_mcp_refuse(ctx, status, code, ...)                    \
    (ngx_http_miniapp_mcp(ctx)->error = (code),                                \
     ngx_http_miniapp_refuse(ctx, status, "invalid_message", __VA_ARGS__))


/* revision.c */

ngx_int_t ngx_http_miniapp_mcp_check_revision(ngx_http_miniapp_ctx_t *ctx);

const char *ngx_http_miniapp_mcp_negotiate(struct span wanted);

void ngx_http_miniapp_mcp_add_revisions(struct buffer *out);

/* reply.c */

void ngx_http_miniapp_mcp_print_refusal(ngx_http_miniapp_ctx_t *ctx,
                                        struct buffer          *out);
void ngx_http_miniapp_mcp_finish(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc);
void ngx_http_miniapp_mcp_finish_tool(ngx_http_miniapp_ctx_t *ctx,
                                      struct buffer *text, json_t *structured);
void ngx_http_miniapp_mcp_fail_tool(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc);
void ngx_http_miniapp_mcp_acknowledge(ngx_http_miniapp_ctx_t *ctx);
void ngx_http_miniapp_mcp_add_cache_hints(ngx_http_miniapp_ctx_t *ctx);

/* tools.c */

void ngx_http_miniapp_mcp_list_tools(ngx_http_miniapp_ctx_t *ctx);
void ngx_http_miniapp_mcp_call_tool(ngx_http_miniapp_ctx_t *ctx);

/* guide.c */

void ngx_http_miniapp_mcp_add_guide(ngx_http_miniapp_ctx_t *ctx,
                                    struct buffer *out, json_t *discovery);

/* execute.c */

json_t *ngx_http_miniapp_mcp_describe_execute(ngx_http_miniapp_ctx_t *ctx,
                                              json_t *discovery);

void ngx_http_miniapp_mcp_execute(ngx_http_miniapp_ctx_t *ctx);

/* sandbox.c */

void ngx_http_miniapp_mcp_describe_manage(struct buffer *out);
void ngx_http_miniapp_mcp_manage(ngx_http_miniapp_ctx_t *ctx);


#endif /* NGX_HTTP_MINIAPP_MCP_H */
