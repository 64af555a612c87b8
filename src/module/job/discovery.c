
/* What a location offers: the helper's word on its languages, and the rest. */

#include "module/job/job.h"


/* After NGX_OK, ctx->reply is the array of languages. */

void
ngx_http_miniapp_describe(ngx_http_miniapp_ctx_t     *ctx,
                          ngx_http_miniapp_handler_pt handler)
{
    static const ngx_http_miniapp_rpc_kind_t kind = {
        .type = FRAME_DESCRIBE,
        .risk = "no code has run",
    };

    buffer_add(&ctx->rpc.payload, ngx_http_miniapp_span(&ctx->conf->policy));

    ngx_http_miniapp_start_rpc(ctx, &kind, handler);
}


/* A new value, or NULL.  Takes over "described", the array of languages. */

json_t *
ngx_http_miniapp_discovery(ngx_http_miniapp_ctx_t *ctx, json_t *described)
{
    json_auto_t *json = NULL;

    json = json_pack("{s:o, s:o, s:o}", "languages", described, "samples",
                     ngx_http_miniapp_samples_json(ctx), "scripts",
                     ngx_http_miniapp_scripts_json(ctx));

    return json_object_update(json, ctx->conf->discovery) == 0
               ? json_incref(json)
               : NULL;
}
