
/* "miniapp_status".  It waits little for the helper, and answers without it. */

#include "module/http/http.h"

#include "protocol/version.h"
#include "surfaces/status/metrics.h"


#define NGX_HTTP_MINIAPP_STATUS_WAIT 1800


static struct span
ngx_http_miniapp_status_format(ngx_http_request_t *r)
{
    ngx_str_t format;

    return ngx_http_arg(r, (u_char *) "format", 6, &format) == NGX_OK
               ? ngx_http_miniapp_span(&format)
               : span_of("json");
}


static json_t *
ngx_http_miniapp_warnings(json_t *figures)
{
    json_t *cgroup, *warnings;

    warnings = json_array();
    cgroup = json_object_get(json_object_get(figures, "isolation"), "cgroup");

    if (json_is_false(cgroup)) {
        (void) json_array_append_new(
            warnings,
            json_string("Without cgroups, the limits on memory and cpu are "
                        "sampled and can be overshot."));
    }

    (void) json_array_extend(warnings, json_object_get(figures, "warnings"));

    return warnings;
}


/* Adds the module's part.  "code" names the cause, if there is an "error". */

static ngx_int_t
ngx_http_miniapp_complete_figures(json_t *figures, const char *code)
{
    json_t    *own;
    ngx_flag_t ok;

    ok = json_object_get(figures, "error") == NULL;

    own = json_pack("{s:b, s:s*, s:o, s:s}", "ok", (int) ok, "errorCode",
                    ok ? NULL : code, "warnings",
                    ngx_http_miniapp_warnings(figures), "version",
                    MINIAPP_VERSION);

    if (json_object_update_new(figures, own) != 0
        || json_object_update_new(figures, ngx_http_miniapp_counters_json())
               != 0)
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


/* The helper's absence is part of the status, and is not counted as a refusal.
 */

static ngx_int_t
ngx_http_miniapp_status_failed(ngx_http_miniapp_ctx_t        *ctx,
                               ngx_http_miniapp_rpc_failure_e failure)
{
    static const char *const causes[] = {
        [NGX_HTTP_MINIAPP_HELPER_UNAVAILABLE] =
            "The helper is not available; the server's error log says why.",
        [NGX_HTTP_MINIAPP_HELPER_TIMED_OUT] =
            "The helper did not answer in time.",
        [NGX_HTTP_MINIAPP_HELPER_MALFORMED] =
            "The helper's reply is malformed.",
    };

    ctx->refusal.message = span_of(causes[failure]);

    return NGX_DECLINED;
}


static void
ngx_http_miniapp_status_answered(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc)
{
    ngx_uint_t    status;
    struct buffer text = { 0 };
    json_auto_t  *figures = NULL;

    if (rc == NGX_OK) {
        figures = ngx_http_miniapp_load_reply(ctx);
        rc = json_is_object(figures)
                 ? NGX_OK
                 : ngx_http_miniapp_status_failed(
                     ctx, NGX_HTTP_MINIAPP_HELPER_MALFORMED);
    }

    if (rc == NGX_DECLINED) {
        json_decref(figures);
        figures = json_pack("{s:o, s:{s:n, s:n, s:n, s:n}}", "error",
                            json_of_span(ctx->refusal.message), "isolation",
                            "userns", "seccomp", "landlock", "cgroup");
    }

    rc = ngx_http_miniapp_complete_figures(
        figures, rc == NGX_OK ? "jail_unavailable" : "helper_unavailable");

    if (span_is(ngx_http_miniapp_status_format(ctx->request), "json")) {
        ngx_http_miniapp_metrics_json(&text, figures);

        status = json_object_get(figures, "error")
                     ? NGX_HTTP_SERVICE_UNAVAILABLE
                     : NGX_HTTP_OK;

    } else {
        ngx_http_miniapp_metrics_text(&text, figures);

        /* Prometheus would drop the figures of an error, when they matter */

        status = NGX_HTTP_OK;

        if (rc == NGX_OK) {
            ngx_str_set(&ctx->reply.type,
                        "text/plain; version=0.0.4; charset=utf-8");
        }
    }

    ngx_http_miniapp_set_reply(ctx, status, &text);
    ngx_http_miniapp_finish(ctx, rc);
}


static void
ngx_http_miniapp_status_begin(ngx_http_miniapp_ctx_t *ctx)
{
    static const ngx_http_miniapp_rpc_kind_t kind = {
        .type = FRAME_STATUS,
        .timeout = NGX_HTTP_MINIAPP_STATUS_WAIT,
        .failure_handler = ngx_http_miniapp_status_failed,
    };

    ngx_http_miniapp_start_rpc(ctx, &kind, ngx_http_miniapp_status_answered);
}


static const char *
ngx_http_miniapp_status_methods(const ngx_http_miniapp_loc_conf_t *mlcf)
{
    return "GET, HEAD";
}


static ngx_int_t
ngx_http_miniapp_status_admit(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_str_t   shown;
    struct span format;

    if (!(ctx->request->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))) {
        return ngx_http_miniapp_refuse_method(
            ctx, ngx_http_miniapp_status_methods(ctx->conf),
            "GET gives the status");
    }

    format = ngx_http_miniapp_status_format(ctx->request);

    if (span_is(format, "json") || span_is(format, "prometheus")) {
        return NGX_OK;
    }

    shown = ngx_http_miniapp_excerpt(format);

    return ngx_http_miniapp_refuse(
        ctx, NGX_HTTP_BAD_REQUEST, "invalid_format",
        "The format \"%V\" is unknown; use json or prometheus.", &shown);
}


const ngx_http_miniapp_surface_t ngx_http_miniapp_status_surface = {
    .name = "status",
    .methods = ngx_http_miniapp_status_methods,
    .admit = ngx_http_miniapp_status_admit,
    .begin = ngx_http_miniapp_status_begin,
    .print_refusal = ngx_http_miniapp_print_refusal,
};
