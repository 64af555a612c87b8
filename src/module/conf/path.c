
/* Host paths in directives, which may hold variables. */

#include "module/conf/conf.h"


/* Whether a path has an empty, "." or ".." segment after its first byte. */

ngx_flag_t
ngx_http_miniapp_is_abnormal(ngx_str_t *path)
{
    u_char     *p, *slash, *last;
    struct span segment;

    last = path->data + path->len;

    for (p = ngx_strlchr(path->data, last, '/'); p; p = slash) {
        p++;
        slash = ngx_strlchr(p, last, '/');

        segment.data = (char *) p;
        segment.size = (slash ? slash : last) - p;

        if (segment.size == 0 || span_is(segment, ".")
            || span_is(segment, "..")) {
            return 1;
        }
    }

    return 0;
}


void
ngx_http_miniapp_trim_slashes(ngx_str_t *path)
{
    while (path->len > 1 && path->data[path->len - 1] == '/') {
        path->data[--path->len] = '\0';
    }
}


/* The end of the variable, or of the text up to one, that starts at "p". */

static u_char *
ngx_http_miniapp_piece_end(u_char *p, u_char *last)
{
    u_char *end;

    if (*p++ != '$') {
        end = ngx_strlchr(p, last, '$');
        return end ? end : last;
    }

    if (*p == '{') {
        end = ngx_strlchr(p, last, '}');
        return end ? end + 1 : last;
    }

    if (*p >= '1' && *p <= '9') {
        return p + 1;
    }

    while (isalnum(*p) || *p == '_') {
        p++;
    }

    return p;
}


/* Each variable is compiled apart, so that its value can be checked apart. */

ngx_int_t
ngx_http_miniapp_compile_pieces(ngx_conf_t *cf, ngx_str_t *text,
                                ngx_array_t *pieces)
{
    u_char                   *p, *last;
    ngx_str_t                 piece;
    ngx_http_complex_value_t *cv;

    if (ngx_array_init(pieces, cf->pool, 2, sizeof(ngx_http_complex_value_t))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    p = text->data;
    last = p + text->len;

    while (p < last) {
        piece.data = p;
        p = ngx_http_miniapp_piece_end(p, last);
        piece.len = p - piece.data;

        cv = ngx_array_push(pieces);

        if (cv == NULL || ngx_http_miniapp_compile(cf, &piece, cv) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


char *
ngx_http_miniapp_compile_path(ngx_conf_t *cf, ngx_str_t *text,
                              ngx_http_miniapp_path_t *path)
{
    u_char   *last;
    ngx_str_t beneath;

    ngx_http_miniapp_entry_init(cf, &path->directive, cf->args->elts);
    ngx_http_miniapp_trim_slashes(text);

    last = text->data + text->len;
    beneath.data = ngx_strlchr(text->data, last, '$');

    if (beneath.data == NULL) {
        beneath.data = last;

    } else {
        while (beneath.data > text->data && beneath.data[-1] != '/') {
            beneath.data--;
        }
    }

    beneath.len = last - beneath.data;

    if (text->len == 0 || ngx_http_miniapp_is_abnormal(&beneath)) {
        return ngx_http_miniapp_conf_error(
            cf,
            "invalid host path \"%V\", it must not be empty, or have "
            "\".\", \"..\" or \"//\" after a variable",
            text);
    }

    path->base.data = text->data;
    path->base.len = text->len - beneath.len;

    if (ngx_http_miniapp_full_path(cf, &path->base) != NGX_OK
        || ngx_http_miniapp_compile_pieces(cf, &beneath, &path->beneath)
               != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


/* The same, for a folder that a jail must not reach by its host path. */

char *
ngx_http_miniapp_private_path(ngx_conf_t *cf, ngx_str_t *text,
                              ngx_http_miniapp_path_t *path)
{
    if (ngx_http_miniapp_compile_path(cf, text, path) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_http_miniapp_hide(cf, &path->base);
}
