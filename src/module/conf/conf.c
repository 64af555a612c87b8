
/* What the directives have in common: lists, paths, errors and JSON. */

#include "module/conf/conf.h"

#include "base/utf8.h"


void
ngx_http_miniapp_entry_init(ngx_conf_t *cf, ngx_http_miniapp_entry_t *entry,
                            ngx_str_t *name)
{
    entry->name = *name;
    entry->file = cf->conf_file->file.name.data;
    entry->line = cf->conf_file->line;
}


void *
ngx_http_miniapp_find(const ngx_array_t *list, struct span name)
{
    ngx_uint_t                i;
    ngx_http_miniapp_entry_t *entry;

    for (i = 0; i < ngx_http_miniapp_count(list); i++) {
        entry = ngx_http_miniapp_item(list, i);

        if (span_equals(ngx_http_miniapp_span(&entry->name), name)) {
            return entry;
        }
    }

    return NULL;
}


static ngx_flag_t
ngx_http_miniapp_is_spelling(struct span name, const char *word)
{
    return name.size == ngx_strlen(word)
           && strncasecmp(name.data, word, name.size) == 0;
}


/* By name, or else by alias, in any letter case. */

ngx_http_miniapp_language_t *
ngx_http_miniapp_find_language(const ngx_array_t *list, struct span name)
{
    ngx_uint_t                   i;
    const char *const           *alias;
    ngx_http_miniapp_language_t *language, *aliased;

    aliased = NULL;

    for (i = 0; i < ngx_http_miniapp_count(list); i++) {
        language = ngx_http_miniapp_item(list, i);

        if (ngx_http_miniapp_is_spelling(name, language->facts->name)) {
            return language;
        }

        for (alias = language->facts->aliases; *alias && !aliased; alias++) {
            if (ngx_http_miniapp_is_spelling(name, *alias)) {
                aliased = language;
            }
        }
    }

    return aliased;
}


/* Adds a zeroed item of "size" bytes; a name that is taken is an error. */

void *
ngx_http_miniapp_add(ngx_conf_t *cf, ngx_array_t **list, size_t size,
                     ngx_str_t *name)
{
    ngx_str_t                *value;
    ngx_http_miniapp_entry_t *entry;

    if (ngx_http_miniapp_find(*list, ngx_http_miniapp_span(name))) {
        value = cf->args->elts;
        ngx_http_miniapp_conf_error(cf, "duplicate \"%V\" for \"%V\"",
                                    &value[0], name);
        return NULL;
    }

    if (*list == NULL) {
        *list = ngx_array_create(cf->pool, 4, size);
        if (*list == NULL) {
            return NULL;
        }
    }

    entry = ngx_array_push(*list);
    if (entry == NULL) {
        return NULL;
    }

    ngx_memzero(entry, size);
    ngx_http_miniapp_entry_init(cf, entry, name);

    return entry;
}


/* Adds to a list of bare names, unless the name is there. */

ngx_int_t
ngx_http_miniapp_add_name(ngx_conf_t *cf, ngx_array_t **list, ngx_str_t *name)
{
    if (ngx_http_miniapp_find(*list, ngx_http_miniapp_span(name))
        || ngx_http_miniapp_add(cf, list, sizeof(ngx_http_miniapp_entry_t),
                                name))
    {
        return NGX_OK;
    }

    return NGX_ERROR;
}


/* Whether "off" is the directive's only argument. */

ngx_flag_t
ngx_http_miniapp_is_off(ngx_conf_t *cf)
{
    ngx_str_t *value;

    value = cf->args->elts;

    return cf->args->nelts == 2 && ngx_strcmp(value[1].data, "off") == 0;
}


/* "off" makes an empty list, which is not inherited.  Else NGX_DECLINED. */

ngx_int_t
ngx_http_miniapp_list_off(ngx_conf_t *cf, ngx_array_t **list)
{
    ngx_str_t *value;
    ngx_flag_t off;

    value = cf->args->elts;
    off = ngx_http_miniapp_is_off(cf);

    if (*list && (off || (*list)->nelts == 0)) {
        ngx_http_miniapp_conf_error(cf,
                                    "\"%V off\" conflicts with another \"%V\"",
                                    &value[0], &value[0]);
        return NGX_ERROR;
    }

    if (!off) {
        return NGX_DECLINED;
    }

    *list = ngx_array_create(cf->pool, 1, sizeof(ngx_http_miniapp_entry_t));

    return *list ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_http_miniapp_merge_by_name(ngx_array_t **list, ngx_array_t *prev)
{
    void                     *copy;
    ngx_uint_t                i;
    ngx_http_miniapp_entry_t *entry;

    if (*list == NULL) {
        *list = prev;
        return NGX_OK;
    }

    for (i = 0; i < ngx_http_miniapp_count(prev); i++) {
        entry = ngx_http_miniapp_item(prev, i);

        if (ngx_http_miniapp_find(*list, ngx_http_miniapp_span(&entry->name))) {
            continue;
        }

        copy = ngx_array_push(*list);
        if (copy == NULL) {
            return NGX_ERROR;
        }

        ngx_memcpy(copy, entry, prev->size);
    }

    return NGX_OK;
}


static void
ngx_http_miniapp_log_fault(ngx_conf_t *cf, ngx_http_miniapp_entry_t *entry,
                           const char *fmt, va_list args)
{
    u_char *last;
    u_char  text[NGX_MAX_CONF_ERRSTR];

    last = ngx_vslprintf(text, text + sizeof(text), fmt, args);

    if (entry) {
        ngx_log_error(NGX_LOG_EMERG, cf->log, 0, "%*s in %s:%ui", last - text,
                      text, entry->file, entry->line);

    } else {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "%*s", last - text, text);
    }
}


/* For a fault in the directive that is being read. */

char *
ngx_http_miniapp_conf_error(ngx_conf_t *cf, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    ngx_http_miniapp_log_fault(cf, NULL, fmt, args);
    va_end(args);

    return NGX_CONF_ERROR;
}


/* For a fault in a directive that was read earlier. */

ngx_int_t
ngx_http_miniapp_entry_error(ngx_conf_t *cf, ngx_http_miniapp_entry_t *entry,
                             const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    ngx_http_miniapp_log_fault(cf, entry, fmt, args);
    va_end(args);

    return NGX_ERROR;
}


/* A directive that several locations inherit is warned of once. */

void
ngx_http_miniapp_warn(ngx_conf_t *cf, ngx_http_miniapp_entry_t *entry,
                      const char *fmt, ...)
{
    u_char                       *last;
    va_list                       args;
    ngx_str_t                     warning;
    ngx_http_miniapp_main_conf_t *mmcf;
    u_char                        text[NGX_MAX_CONF_ERRSTR];

    va_start(args, fmt);
    last = ngx_vslprintf(text, text + sizeof(text), fmt, args);
    va_end(args);

    last = ngx_slprintf(last, text + sizeof(text), " in %s:%ui", entry->file,
                        entry->line);

    warning = (ngx_str_t){ last - text, text };
    mmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_miniapp_module);

    if (ngx_http_miniapp_find(mmcf->warnings, ngx_http_miniapp_span(&warning)))
    {
        return;
    }

    ngx_log_error(NGX_LOG_WARN, cf->log, 0, "%V", &warning);

    warning.data = ngx_pstrdup(cf->pool, &warning);

    if (warning.data) {
        (void) ngx_http_miniapp_add_name(cf, &mmcf->warnings, &warning);
    }
}


/* The directive's arguments reach the helper as JSON strings. */

ngx_int_t
ngx_http_miniapp_check_text(ngx_conf_t *cf)
{
    ngx_str_t *value;
    ngx_uint_t i;

    value = cf->args->elts;

    for (i = 1; i < cf->args->nelts; i++) {
        if (!utf8_valid(ngx_http_miniapp_span(&value[i]))
            || ngx_strlen(value[i].data) != value[i].len)
        {
            ngx_http_miniapp_conf_error(cf, "\"%V\" takes only UTF-8 text",
                                        &value[0]);
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


ngx_flag_t
ngx_http_miniapp_is_identifier(ngx_str_t *name)
{
    size_t i;

    for (i = 0; i < name->len; i++) {
        if (!isalnum(name->data[i]) && name->data[i] != '_') {
            return 0;
        }
    }

    return name->len && !isdigit(name->data[0]);
}


/* Whether "arg" is name=value. */

ngx_flag_t
ngx_http_miniapp_parameter(ngx_str_t *arg, const char *name, ngx_str_t *value)
{
    size_t len;

    len = ngx_strlen(name);

    if (arg->len <= len || arg->data[len] != '='
        || ngx_strncmp(arg->data, name, len) != 0)
    {
        return 0;
    }

    value->data = arg->data + len + 1;
    value->len = arg->len - len - 1;

    return 1;
}


/*
 * Makes a path absolute and null-terminated, without a trailing slash.  The
 * prefix itself may be relative, and the helper has another working directory.
 */

ngx_int_t
ngx_http_miniapp_full_path(ngx_conf_t *cf, ngx_str_t *path)
{
    u_char   *p, *last;
    ngx_str_t prefix = ngx_null_string;
    u_char    cwd[NGX_MAX_PATH];

    cwd[0] = '\0';

    if (path->len == 0 || path->data[0] != '/') {
        prefix = cf->cycle->prefix;

        if ((prefix.len == 0 || prefix.data[0] != '/')
            && !ngx_getcwd(cwd, sizeof(cwd))) {
            ngx_conf_log_error(NGX_LOG_EMERG, cf, ngx_errno,
                               ngx_getcwd_n " failed");
            return NGX_ERROR;
        }
    }

    p = ngx_pnalloc(cf->pool, ngx_strlen(cwd) + prefix.len + path->len + 2);
    if (p == NULL) {
        return NGX_ERROR;
    }

    last = cwd[0] ? ngx_sprintf(p, "%s/", cwd) : p;
    last = prefix.len ? ngx_cpymem(last, prefix.data, prefix.len) : last;
    last = ngx_cpymem(last, path->data, path->len);

    while (last > p + 1 && last[-1] == '/') {
        last--;
    }

    *last = '\0';

    path->data = p;
    path->len = last - p;

    return NGX_OK;
}


ngx_int_t
ngx_http_miniapp_compile(ngx_conf_t *cf, ngx_str_t *source,
                         ngx_http_complex_value_t *cv)
{
    ngx_http_compile_complex_value_t ccv;

    ngx_memzero(&ccv, sizeof(ngx_http_compile_complex_value_t));

    ccv.cf = cf;
    ccv.value = source;
    ccv.complex_value = cv;

    return ngx_http_compile_complex_value(&ccv);
}


/* As ngx_http_set_complex_value_slot(), but keeps where the value stood. */

char *
ngx_http_miniapp_value_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_str_t                 *value;
    ngx_http_complex_value_t **cv;
    ngx_http_miniapp_value_t  *kept;

    cv = (ngx_http_complex_value_t **) ((char *) conf + cmd->offset);

    if (*cv) {
        return "is duplicate";
    }

    value = cf->args->elts;
    kept = ngx_palloc(cf->pool, sizeof(ngx_http_miniapp_value_t));

    if (kept == NULL
        || ngx_http_miniapp_compile(cf, &value[1], &kept->value) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    ngx_http_miniapp_entry_init(cf, &kept->entry, &cmd->name);
    *cv = &kept->value;

    return NGX_CONF_OK;
}


static void
ngx_http_miniapp_free_json(void *data)
{
    json_decref(data);
}


/* Ties a value's life to the configuration's.  NULL is passed through. */

json_t *
ngx_http_miniapp_conf_json(ngx_conf_t *cf, json_t *json)
{
    ngx_pool_cleanup_t *cln;

    cln = ngx_pool_cleanup_add(cf->pool, 0);
    if (cln == NULL) {
        json_decref(json);
        return NULL;
    }

    cln->handler = ngx_http_miniapp_free_json;
    cln->data = json;

    return json;
}


/* Turns a value, or the NULL of a failure to build one, to text; frees it. */

ngx_int_t
ngx_http_miniapp_dump(ngx_conf_t *cf, json_t *json, ngx_str_t *text)
{
    AUTO_BUFFER struct buffer dumped = { 0 };

    buffer_add_json_new(&dumped, json);

    text->len = dumped.size;
    text->data = dumped.failed ? NULL
                               : (u_char *) ngx_http_miniapp_cstring(
                                   cf->pool, buffer_span(&dumped));

    if (text->data == NULL) {
        ngx_http_miniapp_conf_error(
            cf, "could not encode the miniapp settings; are all paths UTF-8?");
        return NGX_ERROR;
    }

    return NGX_OK;
}


/* A null-terminated copy. */

char *
ngx_http_miniapp_cstring(ngx_pool_t *pool, struct span text)
{
    u_char *p;

    p = ngx_pnalloc(pool, text.size + 1);

    if (p) {
        *(text.size ? ngx_cpymem(p, text.data, text.size) : p) = '\0';
    }

    return (char *) p;
}


/* Returns the array; once anything is NULL, frees the rest and returns NULL. */

json_t *
ngx_http_miniapp_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) != 0) {
        json_decref(array);
        return NULL;
    }

    return array;
}


json_t *
ngx_http_miniapp_names_json(ngx_array_t *list)
{
    json_t                   *names;
    ngx_uint_t                i;
    ngx_http_miniapp_entry_t *entry;

    names = json_array();

    for (i = 0; i < ngx_http_miniapp_count(list); i++) {
        entry = ngx_http_miniapp_item(list, i);
        names = ngx_http_miniapp_append(
            names, json_stringn((char *) entry->name.data, entry->name.len));
    }

    return names;
}
