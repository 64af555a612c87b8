
/* "miniapp_mount", "miniapp_env" and "miniapp_network": a jail's ways out. */

#include "module/conf/conf.h"

#include "protocol/network_rule.h"


/* The jail's own folders; a mount may not be in, at or above any of them. */

static const char *ngx_http_miniapp_jail_paths[] = {
    "/usr",         "/etc",          "/proc",
    "/dev",         "/bin",          "/sbin",
    "/lib",         "/lib32",        "/lib64",
    "/libx32",      "/run/miniapp",  GUEST_FILES,
    "/tmp/inputs",  "/tmp/outputs",  NGX_HTTP_MINIAPP_GUEST_SCRIPTS,
    "/opt/sandbox", "/node_modules", NULL
};


static ngx_flag_t
ngx_http_miniapp_is_within(struct span path, struct span folder)
{
    return span_equals(span_first(path, folder.size), folder)
           && (path.size == folder.size || path.data[folder.size] == '/');
}


static char *
ngx_http_miniapp_check_guest_path(ngx_conf_t *cf, ngx_str_t *path)
{
    const char **own;
    struct span  guest;

    if (path->data[0] != '/' || path->len >= NGX_MAX_PATH
        || ngx_strchr(path->data, '$') || ngx_http_miniapp_is_abnormal(path))
    {
        return ngx_http_miniapp_conf_error(
            cf,
            "invalid mount point \"%V\", it must be an absolute path "
            "below \"/\", without \".\", \"..\" or variables",
            path);
    }

    guest = ngx_http_miniapp_span(path);

    for (own = ngx_http_miniapp_jail_paths; *own; own++) {
        if (ngx_http_miniapp_is_within(guest, span_of(*own))
            || ngx_http_miniapp_is_within(span_of(*own), guest))
        {
            return ngx_http_miniapp_conf_error(
                cf, "the mount point \"%V\" overlaps the jail's own \"%s\"",
                path, *own);
        }
    }

    return NGX_CONF_OK;
}


char *
ngx_http_miniapp_mount(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_loc_conf_t *mlcf = conf;

    ngx_str_t                *value;
    ngx_uint_t                i;
    ngx_http_miniapp_mount_t *mount;

    value = cf->args->elts;

    ngx_http_miniapp_trim_slashes(&value[2]);

    if (ngx_http_miniapp_check_text(cf) != NGX_OK
        || ngx_http_miniapp_check_guest_path(cf, &value[2]) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    mount = ngx_http_miniapp_add(cf, &mlcf->mounts,
                                 sizeof(ngx_http_miniapp_mount_t), &value[2]);
    if (mount == NULL) {
        return NGX_CONF_ERROR;
    }

    for (i = 3; i < cf->args->nelts; i++) {

        if (ngx_strcmp(value[i].data, "rw") == 0) {
            mount->writable = 1;

        } else if (ngx_strcmp(value[i].data, "optional") == 0) {
            mount->optional = 1;

        } else {
            return ngx_http_miniapp_conf_error(
                cf,
                "invalid parameter \"%V\", it must be \"rw\" or \"optional\"; "
                "without \"rw\", a mount is read-only",
                &value[i]);
        }
    }

    /* a variable chooses among folders that are each somebody's own */

    if (ngx_strchr(value[1].data, '$')) {
        return ngx_http_miniapp_private_path(cf, &value[1], &mount->host);
    }

    return ngx_http_miniapp_compile_path(cf, &value[1], &mount->host);
}


char *
ngx_http_miniapp_env(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_loc_conf_t *mlcf = conf;

    ngx_str_t                *value;
    ngx_http_miniapp_value_t *env;

    value = cf->args->elts;

    if (ngx_http_miniapp_check_text(cf) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    if (!ngx_http_miniapp_is_identifier(&value[1])) {
        return ngx_http_miniapp_conf_error(
            cf,
            "invalid environment variable name \"%V\", it must be letters, "
            "digits and \"_\", and not start with a digit",
            &value[1]);
    }

    env = ngx_http_miniapp_add(cf, &mlcf->env, sizeof(ngx_http_miniapp_value_t),
                               &value[1]);

    if (env == NULL
        || ngx_http_miniapp_compile(cf, &value[2], &env->value) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


char *
ngx_http_miniapp_network(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_loc_conf_t *mlcf = conf;

    ngx_int_t           rc;
    ngx_str_t          *value;
    ngx_uint_t          i;
    const char         *fault;
    struct network_rule rule;

    rc = ngx_http_miniapp_list_off(cf, &mlcf->network);

    if (rc != NGX_DECLINED) {
        return rc == NGX_OK ? NGX_CONF_OK : NGX_CONF_ERROR;
    }

    value = cf->args->elts;

    for (i = 1; i < cf->args->nelts; i++) {

        /* both would pass for the names of hosts */

        if (ngx_strcmp(value[i].data, "off") == 0
            || ngx_strcmp(value[i].data, "on") == 0)
        {
            return "takes either \"off\" or the destinations to open";
        }

        fault = network_rule_parse(ngx_http_miniapp_span(&value[i]), &rule);

        if (fault) {
            return ngx_http_miniapp_conf_error(
                cf, "invalid destination \"%V\": %s", &value[i], fault);
        }

        if (ngx_http_miniapp_add_name(cf, &mlcf->network, &value[i]) != NGX_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    return NGX_CONF_OK;
}
