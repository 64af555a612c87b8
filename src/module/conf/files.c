
/* "miniapp_root" and "miniapp_artifacts". */

#include "module/conf/conf.h"


char *
ngx_http_miniapp_root(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_loc_conf_t *mlcf = conf;

    ngx_str_t *value;

    if (mlcf->root != NGX_CONF_UNSET_PTR) {
        return "is duplicate";
    }

    if (ngx_http_miniapp_is_off(cf)) {
        mlcf->root = NULL;
        return NGX_CONF_OK;
    }

    mlcf->root = ngx_pcalloc(cf->pool, sizeof(ngx_http_miniapp_path_t));

    if (mlcf->root == NULL || ngx_http_miniapp_check_text(cf) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    value = cf->args->elts;

    return ngx_http_miniapp_private_path(cf, &value[1], mlcf->root);
}


static char *
ngx_http_miniapp_artifacts_parameter(ngx_conf_t                   *cf,
                                     ngx_http_miniapp_artifacts_t *artifacts,
                                     ngx_str_t                    *arg)
{
    ngx_str_t url;

    if (ngx_strncmp(arg->data, "keep=", 5) == 0) {
        return ngx_http_miniapp_set(cf, ngx_http_miniapp_artifact_settings,
                                    &artifacts->keep, arg);
    }

    if (!ngx_http_miniapp_parameter(arg, "url", &url)) {
        return ngx_http_miniapp_conf_error(
            cf,
            "unknown \"miniapp_artifacts\" parameter \"%V\", "
            "it takes url=, keep=",
            arg);
    }

    if (artifacts->url.elts) {
        return ngx_http_miniapp_conf_error(cf, "duplicate parameter \"url\"");
    }

    if (ngx_http_miniapp_compile_pieces(cf, &url, &artifacts->url) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


char *
ngx_http_miniapp_artifacts(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_loc_conf_t *mlcf = conf;

    ngx_str_t                    *value;
    ngx_uint_t                    i;
    ngx_http_miniapp_artifacts_t *artifacts;

    if (mlcf->artifacts != NGX_CONF_UNSET_PTR) {
        return "is duplicate";
    }

    if (ngx_http_miniapp_is_off(cf)) {
        mlcf->artifacts = NULL;
        return NGX_CONF_OK;
    }

    artifacts = ngx_pcalloc(cf->pool, sizeof(ngx_http_miniapp_artifacts_t));

    if (artifacts == NULL || ngx_http_miniapp_check_text(cf) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    mlcf->artifacts = artifacts;
    artifacts->keep = NGX_CONF_UNSET;

    value = cf->args->elts;

    for (i = 2; i < cf->args->nelts; i++) {
        if (ngx_http_miniapp_artifacts_parameter(cf, artifacts, &value[i])
            != NGX_CONF_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    ngx_http_miniapp_settings_merge(ngx_http_miniapp_artifact_settings,
                                    &artifacts->keep, NULL);

    return ngx_http_miniapp_private_path(cf, &value[1], &artifacts->folder);
}
