
/* The variables: a run's figures for the log, and a tool's arguments. */

#include "module/http/http.h"

#include "json/quote.h"
#include "json/walk.h"


#define NGX_HTTP_MINIAPP_ARG_PREFIX "miniapp_arg_"

/* Enough for a SHA-256 in hexadecimal. */
#define NGX_HTTP_MINIAPP_LOG_VALUE_LEN 64


typedef enum {
    NGX_HTTP_MINIAPP_VAR_STATUS = 0,
    NGX_HTTP_MINIAPP_VAR_LANGUAGE,
    NGX_HTTP_MINIAPP_VAR_RUN_TIME,
    NGX_HTTP_MINIAPP_VAR_QUEUE_TIME,
    NGX_HTTP_MINIAPP_VAR_TOOL_CALLS,
    NGX_HTTP_MINIAPP_VAR_SHA256
} ngx_http_miniapp_variable_e;


static void
ngx_http_miniapp_set_variable(ngx_http_variable_value_t *v, u_char *p,
                              u_char *last)
{
    v->data = p;
    v->len = last - p;
    v->valid = 1;
    v->no_cacheable = 0;
    v->not_found = 0;
}


static u_char *
ngx_http_miniapp_print_seconds(u_char *p, uint64_t us)
{
    return ngx_sprintf(p, "%uL.%03uL", us / 1000000, us / 1000 % 1000);
}


/* Returns "p" if the request has not got far enough to have the value. */

static u_char *
ngx_http_miniapp_print(u_char *p, ngx_http_miniapp_ctx_t *ctx,
                       uintptr_t variable)
{
    ngx_http_miniapp_run_t *run;
    struct run_outcome     *outcome;

    run = &ctx->run;
    outcome = &ctx->job.outcome;

    if (variable == NGX_HTTP_MINIAPP_VAR_LANGUAGE) {
        return run->language ? ngx_sprintf(p, "%s", run->language->name) : p;
    }

    if (variable == NGX_HTTP_MINIAPP_VAR_SHA256) {
        return run->hashed ? ngx_hex_dump(p, run->sha256, sizeof(run->sha256))
                           : p;
    }

    if (outcome->status[0] == '\0') {
        return p;
    }

    switch (variable) {

    case NGX_HTTP_MINIAPP_VAR_RUN_TIME:
        return ngx_http_miniapp_print_seconds(p, outcome->wall_us);

    case NGX_HTTP_MINIAPP_VAR_QUEUE_TIME:
        return ngx_http_miniapp_print_seconds(p, outcome->queue_us);

    case NGX_HTTP_MINIAPP_VAR_TOOL_CALLS:
        return ngx_sprintf(p, "%uL", outcome->tool_calls);

    default:
        return ngx_sprintf(p, "%s", outcome->status);
    }
}


static ngx_int_t
ngx_http_miniapp_log_variable(ngx_http_request_t        *r,
                              ngx_http_variable_value_t *v, uintptr_t data)
{
    u_char                 *p;
    ngx_http_miniapp_ctx_t *ctx;

    ctx = ngx_http_get_module_ctx(r->main, ngx_http_miniapp_module);

    if (ctx == NULL) {
        v->not_found = 1;
        return NGX_OK;
    }

    p = ngx_pnalloc(r->pool, NGX_HTTP_MINIAPP_LOG_VALUE_LEN);
    if (p == NULL) {
        return NGX_ERROR;
    }

    ngx_http_miniapp_set_variable(v, p, ngx_http_miniapp_print(p, ctx, data));

    v->not_found = (v->len == 0);

    return NGX_OK;
}


static ngx_flag_t
ngx_http_miniapp_is_named(struct span key, struct span name)
{
    return key.size && key.size == name.size
           && strncasecmp(key.data, name.data, name.size) == 0;
}


/*
 * nginx lower-cases the names of variables.  Where the schema spells the name,
 * only that spelling counts, since any other has not been checked.
 */

static struct span
ngx_http_miniapp_argument(ngx_http_miniapp_subrequest_t *s, struct span name)
{
    json_t             *property;
    const char         *spelled;
    struct span         key, value, found;
    struct jtext_cursor cursor;

    json_object_foreach (json_object_get(s->tool->schema, "properties"),
                         spelled, property)
    {
        if (ngx_http_miniapp_is_named(span_of(spelled), name)) {
            return jtext_member(s->arguments, spelled);
        }
    }

    found = NO_BYTES;
    cursor = jtext_enter(s->arguments);

    while (jtext_next_member(&cursor, &key, &value)) {
        if (ngx_http_miniapp_is_named(jtext_string_inside(key), name)) {
            found = value;
        }
    }

    return found;
}


static ngx_int_t
ngx_http_miniapp_escape(ngx_http_request_t *r, ngx_http_variable_value_t *v,
                        struct span text)
{
    size_t  n;
    u_char *p, *src;

    /* these two would be steps in a path, not names */

    if (span_is(text, ".") || span_is(text, "..")) {
        p = (u_char *) "%2E%2E";
        ngx_http_miniapp_set_variable(v, p, p + 3 * text.size);
        return NGX_OK;
    }

    src = (u_char *) text.data;
    n = ngx_escape_uri(NULL, src, text.size, NGX_ESCAPE_URI_COMPONENT);

    p = ngx_pnalloc(r->pool, text.size + 2 * n);
    if (p == NULL) {
        return NGX_ERROR;
    }

    (void) ngx_escape_uri(p, src, text.size, NGX_ESCAPE_URI_COMPONENT);

    ngx_http_miniapp_set_variable(v, p, p + text.size + 2 * n);

    return NGX_OK;
}


static ngx_int_t
ngx_http_miniapp_arg_variable(ngx_http_request_t        *r,
                              ngx_http_variable_value_t *v, uintptr_t data)
{
    ngx_str_t *variable = (ngx_str_t *) data;

    ngx_int_t                      rc;
    struct span                    name, value;
    struct buffer                  text = { 0 };
    ngx_http_miniapp_subrequest_t *s;

    s = ngx_http_miniapp_subrequest_of(r);

    name = span_after(ngx_http_miniapp_span(variable),
                      sizeof(NGX_HTTP_MINIAPP_ARG_PREFIX) - 1);
    value = s ? ngx_http_miniapp_argument(s, name) : NO_BYTES;

    switch (jtext_type_of(value)) {

    case JTEXT_BOOLEAN:
    case JTEXT_NUMBER:
        return ngx_http_miniapp_escape(r, v, value);

    case JTEXT_STRING:
        jtext_add_unquoted(&text, value);

        rc = text.failed ? NGX_ERROR
                         : ngx_http_miniapp_escape(r, v, buffer_span(&text));

        buffer_free(&text);
        return rc;

    default:
        v->not_found = 1;
        return NGX_OK;
    }
}


/* clang-format off */

static ngx_http_variable_t  ngx_http_miniapp_vars[] = {

    { ngx_string("miniapp_run_status"), NULL, ngx_http_miniapp_log_variable,
      NGX_HTTP_MINIAPP_VAR_STATUS, NGX_HTTP_VAR_NOCACHEABLE, 0 },

    { ngx_string("miniapp_language"), NULL, ngx_http_miniapp_log_variable,
      NGX_HTTP_MINIAPP_VAR_LANGUAGE, NGX_HTTP_VAR_NOCACHEABLE, 0 },

    { ngx_string("miniapp_run_time"), NULL, ngx_http_miniapp_log_variable,
      NGX_HTTP_MINIAPP_VAR_RUN_TIME, NGX_HTTP_VAR_NOCACHEABLE, 0 },

    { ngx_string("miniapp_queue_time"), NULL, ngx_http_miniapp_log_variable,
      NGX_HTTP_MINIAPP_VAR_QUEUE_TIME, NGX_HTTP_VAR_NOCACHEABLE, 0 },

    { ngx_string("miniapp_tool_calls"), NULL, ngx_http_miniapp_log_variable,
      NGX_HTTP_MINIAPP_VAR_TOOL_CALLS, NGX_HTTP_VAR_NOCACHEABLE, 0 },

    { ngx_string("miniapp_code_sha256"), NULL, ngx_http_miniapp_log_variable,
      NGX_HTTP_MINIAPP_VAR_SHA256, NGX_HTTP_VAR_NOCACHEABLE, 0 },

    { ngx_string(NGX_HTTP_MINIAPP_ARG_PREFIX), NULL,
      ngx_http_miniapp_arg_variable, 0, NGX_HTTP_VAR_PREFIX, 0 },

      ngx_http_null_variable
};

/* clang-format on */


ngx_int_t
ngx_http_miniapp_add_variables(ngx_conf_t *cf)
{
    ngx_http_variable_t *var, *v;

    for (v = ngx_http_miniapp_vars; v->name.len; v++) {
        var = ngx_http_add_variable(cf, &v->name, v->flags);
        if (var == NULL) {
            return NGX_ERROR;
        }

        var->get_handler = v->get_handler;
        var->data = v->data;
    }

    return NGX_OK;
}
