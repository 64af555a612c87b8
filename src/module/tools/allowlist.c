
/* "miniapp_tools", "miniapp_define_tool" and "miniapp_search". */

#include "module/conf/conf.h"

#include "schema/schema.h"
#include "protocol/frame.h"
#include "protocol/tool.h"


#define NGX_HTTP_MINIAPP_TOOL_TIMEOUT 30000

/* Below the default "time" limit, so that the code can handle a stall. */
#define NGX_HTTP_MINIAPP_SEARCH_TIMEOUT 20000

/* No tool of a run: it only lets an MCP location offer one of its own. */
#define NGX_HTTP_MINIAPP_MANAGE_SANDBOX "manage_sandbox"


/* What these mean in a run, or to "miniapp_tools", no tool may take over. */

static const char *ngx_http_miniapp_reserved_names[] = {
    "off", "params", "tools", "ToolError", NGX_HTTP_MINIAPP_MANAGE_SANDBOX, NULL
};


char *
ngx_http_miniapp_tools(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_loc_conf_t *mlcf = conf;

    ngx_int_t                     rc;
    ngx_str_t                    *value;
    ngx_uint_t                    i;
    ngx_http_miniapp_main_conf_t *mmcf;

    rc = ngx_http_miniapp_list_off(cf, &mlcf->allowed_tools);

    if (rc != NGX_DECLINED) {
        return rc == NGX_OK ? NGX_CONF_OK : NGX_CONF_ERROR;
    }

    mmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_miniapp_module);
    value = cf->args->elts;

    for (i = 1; i < cf->args->nelts; i++) {
        if (ngx_http_miniapp_add_name(cf, &mlcf->allowed_tools, &value[i])
                != NGX_OK
            || ngx_http_miniapp_add_name(cf, &mmcf->allowed_tools, &value[i])
                   != NGX_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    return NGX_CONF_OK;
}


static char *
ngx_http_miniapp_check_tool_name(ngx_conf_t *cf, ngx_str_t *name)
{
    const char **reserved;

    if (!ngx_http_miniapp_is_identifier(name) || name->len > TOOL_MAX_NAME) {
        return ngx_http_miniapp_conf_error(
            cf,
            "invalid tool name \"%V\", it must be an identifier "
            "of at most %d bytes",
            name, TOOL_MAX_NAME);
    }

    for (reserved = ngx_http_miniapp_reserved_names; *reserved; reserved++) {
        if (span_is(ngx_http_miniapp_span(name), *reserved)) {
            return ngx_http_miniapp_conf_error(
                cf, "the tool name \"%V\" is reserved", name);
        }
    }

    return NGX_CONF_OK;
}


static char *
ngx_http_miniapp_tool_uri(ngx_conf_t *cf, ngx_http_miniapp_tool_t *tool,
                          ngx_str_t *uri)
{
    u_char *query;

    if (uri->data[0] != '/' || strpbrk((char *) uri->data, "$ \t\r\n")) {
        return ngx_http_miniapp_conf_error(
            cf,
            "invalid tool URI \"%V\", it must start with \"/\" "
            "and have no spaces or variables",
            uri);
    }

    tool->uri = *uri;

    query = (u_char *) ngx_strchr(uri->data, '?');

    if (query) {
        tool->uri.len = query - uri->data;
        tool->args.data = query + 1;
        tool->args.len = uri->len - tool->uri.len - 1;
    }

    return NGX_CONF_OK;
}


static char *
ngx_http_miniapp_tool_schema(ngx_conf_t *cf, ngx_http_miniapp_tool_t *tool,
                             ngx_str_t *file)
{
    char         *rv;
    json_t       *type;
    json_error_t  error;
    struct buffer problem = { 0 };

    if (ngx_http_miniapp_full_path(cf, file) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    tool->schema =
        json_load_file((char *) file->data, JSON_REJECT_DUPLICATES, &error);

    if (tool->schema == NULL && error.line < 1) {
        return ngx_http_miniapp_conf_error(cf, "invalid schema \"%V\": %s",
                                           file, error.text);
    }

    if (tool->schema == NULL) {
        return ngx_http_miniapp_conf_error(
            cf, "invalid schema \"%V\": %s at line %d, column %d", file,
            error.text, error.line, error.column);
    }

    if (ngx_http_miniapp_conf_json(cf, tool->schema) == NULL) {
        return NGX_CONF_ERROR;
    }

    type = json_object_get(tool->schema, "type");

    if (!json_is_object(tool->schema)
        || (json_is_string(type)
            && ngx_strcmp(json_string_value(type), "object") != 0))
    {
        return ngx_http_miniapp_conf_error(
            cf, "invalid schema \"%V\": it must describe an object", file);
    }

    if (schema_supported(tool->schema, &problem)) {
        return NGX_CONF_OK;
    }

    rv = ngx_http_miniapp_conf_error(cf, "invalid schema \"%V\": %s", file,
                                     buffer_string(&problem));
    buffer_free(&problem);

    return rv;
}


static char *
ngx_http_miniapp_tool_parameter(ngx_conf_t *cf, ngx_http_miniapp_tool_t *tool,
                                ngx_str_t *arg)
{
    ngx_int_t timeout;
    ngx_str_t value;

    if (ngx_http_miniapp_parameter(arg, "description", &value)) {
        tool->description = value;
        return NGX_CONF_OK;
    }

    if (ngx_http_miniapp_parameter(arg, "schema", &value) && value.len) {
        return ngx_http_miniapp_tool_schema(cf, tool, &value);
    }

    if (ngx_http_miniapp_parameter(arg, "timeout", &value)) {
        timeout = ngx_parse_time(&value, 0);

        if (timeout > 0) {
            tool->timeout = timeout;
            return NGX_CONF_OK;
        }
    }

    return ngx_http_miniapp_conf_error(cf, "invalid parameter \"%V\"", arg);
}


char *
ngx_http_miniapp_define_tool(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_loc_conf_t *mlcf = conf;

    ngx_str_t                    *value;
    ngx_uint_t                    i;
    ngx_http_miniapp_tool_t      *tool;
    ngx_http_miniapp_main_conf_t *mmcf;

    mmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_miniapp_module);
    value = cf->args->elts;

    if (ngx_http_miniapp_check_text(cf) != NGX_OK
        || ngx_http_miniapp_check_tool_name(cf, &value[1]) != NGX_CONF_OK
        || ngx_http_miniapp_add_name(cf, &mmcf->defined_tools, &value[1])
               != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    tool = ngx_http_miniapp_add(cf, &mlcf->defined_tools,
                                sizeof(ngx_http_miniapp_tool_t), &value[1]);

    if (tool == NULL
        || ngx_http_miniapp_tool_uri(cf, tool, &value[2]) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    ngx_str_set(&tool->description, "");
    tool->timeout = NGX_HTTP_MINIAPP_TOOL_TIMEOUT;

    for (i = 3; i < cf->args->nelts; i++) {
        if (ngx_http_miniapp_tool_parameter(cf, tool, &value[i]) != NGX_CONF_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    if (tool->schema == NULL) {
        tool->schema = ngx_http_miniapp_conf_json(
            cf, json_pack("{s:s}", "type", "object"));
    }

    return tool->schema ? NGX_CONF_OK : NGX_CONF_ERROR;
}


char *
ngx_http_miniapp_search(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_loc_conf_t *mlcf = conf;

    ngx_str_t *value, timeout;

    if (mlcf->search) {
        return "is duplicate";
    }

    value = cf->args->elts;

    mlcf->search = ngx_pcalloc(cf->pool, sizeof(ngx_http_miniapp_tool_t));

    if (mlcf->search == NULL
        || ngx_http_miniapp_tool_uri(cf, mlcf->search, &value[1])
               != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    mlcf->search->timeout = NGX_HTTP_MINIAPP_SEARCH_TIMEOUT;

    if (cf->args->nelts == 2) {
        return NGX_CONF_OK;
    }

    if (!ngx_http_miniapp_parameter(&value[2], "timeout", &timeout)) {
        return ngx_http_miniapp_conf_error(cf, "invalid parameter \"%V\"",
                                           &value[2]);
    }

    return ngx_http_miniapp_tool_parameter(cf, mlcf->search, &value[2]);
}


static ngx_int_t
ngx_http_miniapp_builtin_tool(ngx_conf_t *cf, ngx_http_miniapp_entry_t *allowed,
                              ngx_http_miniapp_tool_t *tool)
{
    const struct builtin_tool *builtin;

    builtin = builtin_tool_find(ngx_http_miniapp_span(&allowed->name));

    if (builtin == NULL) {
        return ngx_http_miniapp_entry_error(cf, allowed, "unknown tool \"%V\"",
                                            &allowed->name);
    }

    ngx_memzero(tool, sizeof(ngx_http_miniapp_tool_t));

    tool->entry = *allowed;
    tool->builtin = 1;
    tool->description = ngx_http_miniapp_str(span_of(builtin->description));
    tool->schema =
        ngx_http_miniapp_conf_json(cf, json_loads(builtin->schema, 0, NULL));

    return tool->schema ? NGX_OK : NGX_ERROR;
}


/* Provides what a built-in tool needs to work in a handler's location. */

static ngx_int_t
ngx_http_miniapp_equip_tool(ngx_conf_t *cf, ngx_http_miniapp_loc_conf_t *mlcf,
                            ngx_http_miniapp_tool_t *tool)
{
    static const char *const record_tools[] = { "document_read", "todo_list",
                                                "observation_query",
                                                "signal_events_csv" };

    ngx_uint_t                    i;
    struct span                   name;
    ngx_http_miniapp_main_conf_t *mmcf;

    mmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_miniapp_module);
    name = ngx_http_miniapp_span(&tool->entry.name);

    for (i = 0; i < COUNT_OF(record_tools); i++) {
        mmcf->needs_store |= span_is(name, record_tools[i]);
    }

    if (!span_is(name, "exa_search")) {
        return NGX_OK;
    }

    if (mlcf->search == NULL) {
        return ngx_http_miniapp_entry_error(
            cf, &tool->entry,
            "no \"miniapp_search\" is defined for the tool \"exa_search\"");
    }

    tool->uri = mlcf->search->uri;
    tool->args = mlcf->search->args;
    tool->timeout = mlcf->search->timeout;

    return NGX_OK;
}


/* Turns a handler's allowlist of names to tools; definitions come first. */

ngx_int_t
ngx_http_miniapp_resolve_tools(ngx_conf_t                  *cf,
                               ngx_http_miniapp_loc_conf_t *mlcf)
{
    ngx_uint_t                i;
    ngx_http_miniapp_tool_t  *tool, *defined;
    ngx_http_miniapp_entry_t *allowed;

    if (ngx_array_init(&mlcf->tools, cf->pool, 4,
                       sizeof(ngx_http_miniapp_tool_t))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    for (i = 0; i < ngx_http_miniapp_count(mlcf->allowed_tools); i++) {
        allowed = ngx_http_miniapp_item(mlcf->allowed_tools, i);

        if (span_is(ngx_http_miniapp_span(&allowed->name),
                    NGX_HTTP_MINIAPP_MANAGE_SANDBOX))
        {
            mlcf->manages_sandboxes = mlcf->is_mcp;
            continue;
        }

        tool = ngx_array_push(&mlcf->tools);
        if (tool == NULL) {
            return NGX_ERROR;
        }

        defined = ngx_http_miniapp_find(mlcf->defined_tools,
                                        ngx_http_miniapp_span(&allowed->name));

        if (defined) {
            *tool = *defined;

        } else if (ngx_http_miniapp_builtin_tool(cf, allowed, tool) != NGX_OK
                   || ngx_http_miniapp_equip_tool(cf, mlcf, tool) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


/* Finds the misspellings in allowlists that no handler inherits. */

ngx_int_t
ngx_http_miniapp_check_tool_names(ngx_conf_t                   *cf,
                                  ngx_http_miniapp_main_conf_t *mmcf)
{
    ngx_uint_t                i;
    ngx_http_miniapp_tool_t   tool;
    ngx_http_miniapp_entry_t *allowed;

    for (i = 0; i < ngx_http_miniapp_count(mmcf->allowed_tools); i++) {
        allowed = ngx_http_miniapp_item(mmcf->allowed_tools, i);

        if (span_is(ngx_http_miniapp_span(&allowed->name),
                    NGX_HTTP_MINIAPP_MANAGE_SANDBOX))
        {
            mmcf->has_sandboxes = 1;
            continue;
        }

        if (!ngx_http_miniapp_find(mmcf->defined_tools,
                                   ngx_http_miniapp_span(&allowed->name))
            && ngx_http_miniapp_builtin_tool(cf, allowed, &tool) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}
