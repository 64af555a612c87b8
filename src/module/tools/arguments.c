
/* $miniapp_arg_NAME: a tool call's arguments, in its location. */

#include "module/tools/tools.h"

#include "json/quote.h"
#include "json/walk.h"


#define NGX_HTTP_MINIAPP_ARG_PREFIX "miniapp_arg_"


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
        break;

    case JTEXT_ARRAY:
    case JTEXT_OBJECT:
        jtext_add_formatted(&text, value, 0);
        break;

    default:
        v->not_found = 1;
        return NGX_OK;
    }

    rc = text.failed ? NGX_ERROR
                     : ngx_http_miniapp_escape(r, v, buffer_span(&text));

    buffer_free(&text);

    return rc;
}


ngx_int_t
ngx_http_miniapp_add_argument_variables(ngx_conf_t *cf)
{
    static ngx_str_t prefix = ngx_string(NGX_HTTP_MINIAPP_ARG_PREFIX);

    ngx_http_variable_t *var;

    var = ngx_http_add_variable(cf, &prefix, NGX_HTTP_VAR_PREFIX);
    if (var == NULL) {
        return NGX_ERROR;
    }

    var->get_handler = ngx_http_miniapp_arg_variable;

    return NGX_OK;
}
