
/* A run's databases, with the request's values for their variables. */

#include "module/job/job.h"


/* PostgreSQL cuts longer names, which would make two users one. */
#define NGX_HTTP_MINIAPP_MAX_SQL_NAME 63


/* Whether a variable's value is one value, where it stands. */

static ngx_flag_t
ngx_http_miniapp_is_one_value(ngx_http_miniapp_option_t *option,
                              struct span                value)
{
    switch (option->kind) {

    case NGX_HTTP_MINIAPP_OPTION_LIST:
        /* "/" and "@" would turn a host's name into a socket's */

        return ngx_http_miniapp_is_segment(value) && value.data[0] != '@'
               && !memchr(value.data, ',', value.size);

    case NGX_HTTP_MINIAPP_OPTION_PATH:
        return ngx_http_miniapp_is_segment(value);

    default:
        /* libpq takes an empty value for its default */

        return value.size && ngx_http_miniapp_is_text(value);
    }
}


/* The server splits "options" at any white space without a backslash. */

static void
ngx_http_miniapp_add_word(struct buffer *out, struct span value)
{
    size_t i;

    for (i = 0; i < value.size; i++) {
        if (isspace((u_char) value.data[i]) || value.data[i] == '\\') {
            buffer_add_byte(out, '\\');
        }

        buffer_add_byte(out, value.data[i]);
    }
}


/* NGX_DECLINED if this request has no fit value. */

static ngx_int_t
ngx_http_miniapp_option_value(ngx_http_request_t        *r,
                              ngx_http_miniapp_option_t *option,
                              struct buffer             *text)
{
    ngx_str_t                 value;
    ngx_uint_t                i;
    struct span               part;
    ngx_http_complex_value_t *piece;

    for (i = 0; i < option->value.nelts; i++) {
        piece = ngx_http_miniapp_item(&option->value, i);

        if (ngx_http_complex_value(r, piece, &value) != NGX_OK) {
            return NGX_ERROR;
        }

        part = ngx_http_miniapp_span(&value);

        if (piece->lengths && !ngx_http_miniapp_is_one_value(option, part)) {
            return NGX_DECLINED;
        }

        if (piece->lengths && option->kind == NGX_HTTP_MINIAPP_OPTION_WORDS) {
            ngx_http_miniapp_add_word(text, part);

        } else {
            buffer_add(text, part);
        }
    }

    if (option->kind == NGX_HTTP_MINIAPP_OPTION_NAME
        && text->size > NGX_HTTP_MINIAPP_MAX_SQL_NAME)
    {
        return NGX_DECLINED;
    }

    return text->failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_http_miniapp_add_options(ngx_http_request_t          *r,
                             ngx_http_miniapp_database_t *db, json_t *options)
{
    ngx_int_t                  rc;
    ngx_uint_t                 i;
    ngx_http_miniapp_option_t *option;
    AUTO_BUFFER struct buffer  text = { 0 };

    for (i = 0; i < ngx_http_miniapp_count(db->options); i++) {
        option = ngx_http_miniapp_item(db->options, i);
        text.size = 0;

        rc = ngx_http_miniapp_option_value(r, option, &text);

        if (rc == NGX_DECLINED) {
            ngx_log_error(NGX_LOG_WARN, r->connection->log, 0,
                          "miniapp database \"%V\" is unavailable to this "
                          "request, whose \"%V\" is empty, too long or not "
                          "one value",
                          &db->entry.name, &option->entry.name);
        }

        if (rc != NGX_OK) {
            return rc;
        }

        if (json_object_set_new(options, (char *) option->entry.name.data,
                                json_of_span(buffer_span(&text)))
            != 0)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static json_t *
ngx_http_miniapp_database_json(ngx_http_request_t          *r,
                               ngx_http_miniapp_database_t *db)
{
    ngx_int_t    rc;
    ngx_str_t    name;
    json_auto_t *json = NULL;
    json_auto_t *options = json_object();

    rc = ngx_http_miniapp_add_options(r, db, options);

    if (rc == NGX_ERROR
        || ngx_http_complex_value(r, &db->name, &name) != NGX_OK) {
        return NULL;
    }

    json = json_pack("{s:s, s:o, s:O}", "id", db->entry.name.data, "name",
                     json_of_span(ngx_http_miniapp_span(&name)),
                     rc == NGX_OK ? "options" : "unavailable",
                     rc == NGX_OK ? options : json_true());

    rc = json_object_update_new(
        json, ngx_http_miniapp_settings_json(ngx_http_miniapp_database_settings,
                                             db->settings));

    return rc == 0 ? json_incref(json) : NULL;
}


static ngx_flag_t
ngx_http_miniapp_allows_builtin(ngx_http_miniapp_ctx_t *ctx, const char *name)
{
    ngx_http_miniapp_tool_t *tool;

    tool = ngx_http_miniapp_allowed_tool(&ctx->job->calls, span_of(name));

    return tool && tool->builtin;
}


/* Credentials leave the worker only with a run that can use them. */

ngx_int_t
ngx_http_miniapp_add_databases(ngx_http_miniapp_ctx_t *ctx)
{
    json_t      *json;
    ngx_uint_t   i;
    ngx_array_t *list;

    if (!ngx_http_miniapp_allows_builtin(ctx, "psql_query")
        && !ngx_http_miniapp_allows_builtin(ctx, "psql_db_list"))
    {
        return NGX_OK;
    }

    list = ctx->conf->databases;
    json = json_array();

    for (i = 0; i < ngx_http_miniapp_count(list); i++) {
        json = ngx_http_miniapp_append(
            json, ngx_http_miniapp_database_json(
                      ctx->request, ngx_http_miniapp_item(list, i)));
    }

    ctx->job->spec.databases = json;

    return json ? NGX_OK : NGX_ERROR;
}
