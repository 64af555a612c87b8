
/* A run's databases, with the request's values for their variables. */

#include "module/http/http.h"

#include "json/quote.h"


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
                             ngx_http_miniapp_database_t *db,
                             struct buffer               *out)
{
    ngx_int_t                  rc;
    ngx_uint_t                 i;
    ngx_http_miniapp_option_t *option;
    AUTO_BUFFER struct buffer  text = { 0 };

    buffer_add_string(out, "\"options\":{");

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

        buffer_printf(out, "%s\"%s\":", i ? "," : "",
                      (char *) option->entry.name.data);
        jtext_add_quoted(out, buffer_span(&text));
    }

    buffer_add_byte(out, '}');

    return NGX_OK;
}


static ngx_int_t
ngx_http_miniapp_add_database(ngx_http_request_t          *r,
                              ngx_http_miniapp_database_t *db,
                              struct buffer               *out)
{
    size_t     start;
    ngx_int_t  rc;
    ngx_str_t  name;
    ngx_uint_t i;

    if (ngx_http_complex_value(r, &db->name, &name) != NGX_OK) {
        return NGX_ERROR;
    }

    buffer_add_string(out, "{\"id\":");
    jtext_add_quoted(out, ngx_http_miniapp_span(&db->entry.name));
    buffer_add_string(out, ",\"name\":");
    jtext_add_quoted(out, ngx_http_miniapp_span(&name));
    buffer_add_byte(out, ',');

    for (i = 0; i < NGX_HTTP_MINIAPP_DATABASE_SETTINGS; i++) {
        buffer_printf(out, "\"%s\":%jd,",
                      ngx_http_miniapp_database_settings[i].key,
                      (intmax_t) db->settings[i]);
    }

    start = out->size;

    rc = ngx_http_miniapp_add_options(r, db, out);

    if (rc == NGX_DECLINED) {
        out->size = start;
        buffer_add_string(out, "\"unavailable\":true");
    }

    buffer_add_byte(out, '}');

    return rc == NGX_ERROR ? NGX_ERROR : NGX_OK;
}


static ngx_flag_t
ngx_http_miniapp_allows_builtin(ngx_http_miniapp_ctx_t *ctx, const char *name)
{
    ngx_http_miniapp_tool_t *tool;

    tool = ngx_http_miniapp_allowed_tool(ctx, span_of(name));

    return tool && tool->builtin;
}


/* Credentials leave the worker only with a run that can use them. */

ngx_int_t
ngx_http_miniapp_add_databases(ngx_http_miniapp_ctx_t *ctx, struct buffer *out)
{
    ngx_uint_t   i;
    ngx_array_t *list;

    if (!ngx_http_miniapp_allows_builtin(ctx, "psql_query")
        && !ngx_http_miniapp_allows_builtin(ctx, "psql_db_list"))
    {
        return NGX_OK;
    }

    list = ctx->conf->databases;

    buffer_add_string(out, ",\"databases\":[");

    for (i = 0; i < ngx_http_miniapp_count(list); i++) {
        buffer_add_string(out, i ? "," : "");

        if (ngx_http_miniapp_add_database(ctx->request,
                                          ngx_http_miniapp_item(list, i), out)
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    buffer_add_byte(out, ']');

    return NGX_OK;
}
