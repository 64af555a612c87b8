
/*
 * What nginx's own modules were told: "auth_basic", and where "map" and "set"
 * take a variable's value from.  nginx has no interface for this, so the two
 * structures below repeat the starts of private ones.  Only warnings depend on
 * them.
 */

#include "module/conf/conf.h"


/* Variables may be defined in a circle. */
#define NGX_HTTP_MINIAPP_MAX_SOURCES 4


typedef struct {
    ngx_http_map_t             map;
    ngx_http_complex_value_t   key;
    ngx_http_variable_value_t *preset;
} ngx_http_miniapp_map_t;


typedef struct {
    ngx_array_t *codes;
} ngx_http_miniapp_rewrites_t;


typedef struct {
    ngx_conf_t                  *cf;
    ngx_http_miniapp_loc_conf_t *location;
    const char                  *wanted;
    ngx_uint_t                   depth;
} ngx_http_miniapp_trace_t;


static ngx_flag_t ngx_http_miniapp_trace(ngx_http_miniapp_trace_t trace,
                                         ngx_uint_t               index);


/* NULL if nginx was built without it. */

static ngx_command_t *
ngx_http_miniapp_find_command(ngx_conf_t *cf, const char *name,
                              ngx_uint_t *ctx_index)
{
    ngx_module_t **module;
    ngx_command_t *cmd;

    for (module = cf->cycle->modules; *module; module++) {
        for (cmd = (*module)->commands; cmd && cmd->name.len; cmd++) {

            if ((*module)->type == NGX_HTTP_MODULE
                && ngx_strcmp(cmd->name.data, name) == 0) {
                *ctx_index = (*module)->ctx_index;
                return cmd;
            }
        }
    }

    return NULL;
}


/* The value of another module's directive that takes variables, or NULL. */

ngx_http_complex_value_t *
ngx_http_miniapp_foreign_value(ngx_conf_t *cf, ngx_http_core_loc_conf_t *clcf,
                               const char *directive)
{
    u_char        *conf;
    ngx_uint_t     module;
    ngx_command_t *cmd;

    cmd = ngx_http_miniapp_find_command(cf, directive, &module);
    if (cmd == NULL) {
        return NULL;
    }

    conf = clcf->loc_conf[module];

    return *(ngx_http_complex_value_t **) (conf + cmd->offset);
}


static ngx_http_variable_t *
ngx_http_miniapp_definition(ngx_conf_t *cf, ngx_str_t *name)
{
    ngx_uint_t                 i;
    ngx_hash_key_t            *key;
    ngx_http_core_main_conf_t *cmcf;

    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);
    key = cmcf->variables_keys->keys.elts;

    for (i = 0; i < cmcf->variables_keys->keys.nelts; i++) {
        if (span_equals(ngx_http_miniapp_span(&key[i].key),
                        ngx_http_miniapp_span(name)))
        {
            return key[i].value;
        }
    }

    return NULL;
}


/* Only its handler marks a map's variable, and an empty map gives that away. */

static ngx_http_get_variable_pt
ngx_http_miniapp_map_handler(ngx_conf_t *cf)
{
    static ngx_str_t name = ngx_string("miniapp_empty_map");

    ngx_buf_t            rest;
    ngx_conf_t           inner;
    ngx_uint_t           module;
    ngx_array_t          args;
    ngx_command_t       *cmd;
    ngx_conf_file_t      file;
    ngx_http_conf_ctx_t *ctx;
    ngx_http_variable_t *var;

    ngx_str_t words[] = { ngx_string("map"), ngx_string(""),
                          ngx_string("$miniapp_empty_map") };

    var = ngx_http_miniapp_definition(cf, &name);
    cmd = ngx_http_miniapp_find_command(cf, "map", &module);

    if (var || cmd == NULL) {
        return var ? var->get_handler : NULL;
    }

    rest = (ngx_buf_t){ .pos = (u_char *) "}" };
    rest.last = rest.pos + 1;

    file = *cf->conf_file;
    file.buffer = &rest;

    args = (ngx_array_t){ words, COUNT_OF(words), sizeof(ngx_str_t),
                          COUNT_OF(words), cf->pool };

    inner = *cf;
    inner.args = &args;
    inner.conf_file = &file;

    ctx = cf->ctx;

    if (cmd->set(&inner, cmd, ctx->main_conf[module]) != NGX_CONF_OK) {
        return NULL;
    }

    var = ngx_http_miniapp_definition(cf, &name);
    var->flags |= NGX_HTTP_VAR_NOHASH;

    return var->get_handler;
}


static ngx_flag_t
ngx_http_miniapp_trace_value(ngx_http_miniapp_trace_t  trace,
                             ngx_http_complex_value_t *cv)
{
    ngx_uint_t *index;

    for (index = cv->flushes; index && *index != (ngx_uint_t) -1; index++) {
        if (ngx_http_miniapp_trace(trace, *index)) {
            return 1;
        }
    }

    return 0;
}


/* A map's result is marked as not valid if it has variables. */

static ngx_flag_t
ngx_http_miniapp_trace_result(ngx_http_miniapp_trace_t   trace,
                              ngx_http_variable_value_t *result)
{
    return !result->valid
           && ngx_http_miniapp_trace_value(
               trace, (ngx_http_complex_value_t *) result->data);
}


static ngx_flag_t
ngx_http_miniapp_trace_map(ngx_http_miniapp_trace_t trace,
                           ngx_http_miniapp_map_t  *map)
{
    ngx_uint_t      i;
    ngx_hash_elt_t *elt;

    for (i = 0; i < map->map.hash.hash.size; i++) {
        for (elt = map->map.hash.hash.buckets[i]; elt && elt->value;
             elt = (ngx_hash_elt_t *) ngx_align_ptr(&elt->name[0] + elt->len,
                                                    sizeof(void *)))
        {
            if (ngx_http_miniapp_trace_result(trace, elt->value)) {
                return 1;
            }
        }
    }

#if (NGX_PCRE)
    for (i = 0; i < map->map.nregex; i++) {
        if (ngx_http_miniapp_trace_result(trace, map->map.regex[i].value)) {
            return 1;
        }
    }
#endif

    return ngx_http_miniapp_trace_value(trace, &map->key)
           || ngx_http_miniapp_trace_result(trace, map->preset);
}


/* "set" compiles to words: its value's start, variables to copy, a store. */

static ngx_flag_t
ngx_http_miniapp_trace_sets(ngx_http_miniapp_trace_t trace, void **loc_conf,
                            ngx_uint_t index)
{
    uintptr_t                   *word;
    ngx_flag_t                   found;
    ngx_uint_t                   i, module;
    ngx_http_miniapp_rewrites_t *rewrites;

    if (ngx_http_miniapp_find_command(trace.cf, "rewrite_log", &module) == NULL)
    {
        return 0;
    }

    rewrites = loc_conf[module];
    found = 0;

    for (i = 1; i < ngx_http_miniapp_count(rewrites->codes) / sizeof(*word);
         i++) {
        word = (uintptr_t *) rewrites->codes->elts + i;

        if (word[-1] == (uintptr_t) ngx_http_script_complex_value_code
            || word[-1] == (uintptr_t) ngx_http_script_value_code)
        {
            found = 0;

        } else if (word[-1] == (uintptr_t) ngx_http_script_copy_var_code) {
            found = found || ngx_http_miniapp_trace(trace, *word);

        } else if (word[-1] == (uintptr_t) ngx_http_script_set_var_code
                   && *word == index && found)
        {
            return 1;
        }
    }

    return 0;
}


static ngx_flag_t
ngx_http_miniapp_trace(ngx_http_miniapp_trace_t trace, ngx_uint_t index)
{
    ngx_http_variable_t       *used, *defined;
    ngx_http_core_main_conf_t *cmcf;

    cmcf = ngx_http_conf_get_module_main_conf(trace.cf, ngx_http_core_module);
    used = ngx_http_miniapp_item(&cmcf->variables, index);

    if (span_is(ngx_http_miniapp_span(&used->name), trace.wanted)) {
        return 1;
    }

    defined = ngx_http_miniapp_definition(trace.cf, &used->name);

    if (defined == NULL || !(defined->flags & NGX_HTTP_VAR_CHANGEABLE)
        || trace.depth++ == NGX_HTTP_MINIAPP_MAX_SOURCES)
    {
        return 0;
    }

    if (defined->get_handler
        && defined->get_handler == ngx_http_miniapp_map_handler(trace.cf))
    {
        return ngx_http_miniapp_trace_map(
            trace, (ngx_http_miniapp_map_t *) defined->data);
    }

    return ngx_http_miniapp_trace_sets(trace, trace.location->core->loc_conf,
                                       index)
           || ngx_http_miniapp_trace_sets(
               trace, trace.location->server->ctx->loc_conf, index);
}


/* Whether a value is made from the variable of that name, in one location. */

ngx_flag_t
ngx_http_miniapp_is_made_from(ngx_conf_t *cf, ngx_http_miniapp_loc_conf_t *mlcf,
                              ngx_http_complex_value_t *cv, const char *name)
{
    return ngx_http_miniapp_trace_value(
        (ngx_http_miniapp_trace_t){ cf, mlcf, name, 0 }, cv);
}
