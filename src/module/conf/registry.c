
/*
 * "miniapp_registry", and the installers that the helper is told of.  No
 * message repeats an argument, since any of them may hold a secret.
 */

#include "module/conf/conf.h"

#include "protocol/network_rule.h"


typedef struct {
    const char *language;
    const char *url;
    const char *files; /* the host that serves them, if it is another */
} ngx_http_miniapp_public_registry_t;


static ngx_http_miniapp_public_registry_t ngx_http_miniapp_public[] = {
    { "python", "https://pypi.org/simple", "files.pythonhosted.org:443" },
    { "javascript", "https://registry.npmjs.org", NULL },
};


static char *
ngx_http_miniapp_join(ngx_conf_t *cf, struct span one, struct span two,
                      ngx_str_t *text)
{
    text->data = ngx_pnalloc(cf->pool, one.size + two.size + 1);
    if (text->data == NULL) {
        return NGX_CONF_ERROR;
    }

    text->len = one.size + two.size;

    ngx_sprintf(text->data, "%*s%*s%Z", one.size, one.data, two.size, two.data);

    return NGX_CONF_OK;
}


static ngx_flag_t
ngx_http_miniapp_is_plain(struct span text, const char *forbidden)
{
    size_t i;

    for (i = 0; i < text.size; i++) {
        if (text.data[i] <= ' ' || text.data[i] > '~'
            || ngx_strchr(forbidden, text.data[i]))
        {
            return 0;
        }
    }

    return 1;
}


static char *
ngx_http_miniapp_add_host(ngx_conf_t *cf, ngx_http_miniapp_registry_t *registry,
                          const char *host, const char *port)
{
    ngx_str_t rule;

    if (ngx_http_miniapp_join(cf, span_of(host), span_of(port), &rule)
            != NGX_CONF_OK
        || ngx_http_miniapp_add_name(cf, &registry->hosts, &rule) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static char *
ngx_http_miniapp_own_hosts(ngx_conf_t                  *cf,
                           ngx_http_miniapp_registry_t *registry,
                           struct span authority, int default_port)
{
    char              *rv;
    const char        *fault;
    struct destination own;
    char               port[sizeof(":65535")];

    fault = destination_parse(authority, &own);

    if (fault) {
        return ngx_http_miniapp_conf_error(cf, "invalid registry URL: %s",
                                           fault);
    }

    ngx_sprintf((u_char *) port, ":%d%Z", own.port ? own.port : default_port);

    rv = ngx_http_miniapp_add_host(cf, registry, own.host, port);

    /* the proxy reaches loopback only through a rule with the address */

    if (rv == NGX_CONF_OK && ngx_strcmp(own.host, "localhost") == 0) {
        rv = ngx_http_miniapp_add_host(cf, registry, "127.0.0.1", port);
        rv = rv ? rv : ngx_http_miniapp_add_host(cf, registry, "[::1]", port);
    }

    return rv;
}


static char *
ngx_http_miniapp_basic(ngx_conf_t *cf, ngx_http_miniapp_registry_t *registry,
                       struct span userinfo)
{
    u_char   *p, *last;
    ngx_str_t plain, encoded;

    plain.data = ngx_pnalloc(cf->temp_pool, userinfo.size + 1);
    encoded.data = ngx_pnalloc(cf->temp_pool,
                               ngx_base64_encoded_length(userinfo.size + 1));

    if (plain.data == NULL || encoded.data == NULL) {
        return NGX_CONF_ERROR;
    }

    last = plain.data;

    for (p = (u_char *) userinfo.data; *p != '@' || ngx_strchr(p + 1, '@'); p++)
    {
        if (*p != '%') {
            *last++ = *p;

        } else if (isxdigit(p[1]) && isxdigit(p[2])) {
            *last++ = (u_char) ngx_hextoi(p + 1, 2);
            p += 2;

        } else {
            return "needs \"%\" in a user or a password written as \"%25\"";
        }
    }

    if (!memchr(userinfo.data, ':', userinfo.size)) {
        *last++ = ':';
    }

    plain.len = last - plain.data;

    ngx_encode_base64(&encoded, &plain);

    return ngx_http_miniapp_join(cf, span_of("Basic "),
                                 ngx_http_miniapp_span(&encoded),
                                 &registry->authorization);
}


static char *
ngx_http_miniapp_registry_url(ngx_conf_t                  *cf,
                              ngx_http_miniapp_registry_t *registry,
                              const char                  *url)
{
    char       *rv;
    size_t      size;
    ngx_flag_t  secure;
    const char *at;
    struct span rest;

    rest = span_of(url);
    secure = ngx_http_miniapp_take(&rest, "https://");

    if ((!secure && !ngx_http_miniapp_take(&rest, "http://")) || rest.size == 0)
    {
        return "needs a URL that starts with \"http://\" or \"https://\"";
    }

    size = strcspn(rest.data, "/");

    /* an "@" after a slash may end a password that has one */

    if (!ngx_http_miniapp_is_plain(rest, "?#$\"\\")
        || ngx_strchr(rest.data + size, '@'))
    {
        return "needs a URL without a query, a fragment or variables, "
               "whose special characters are percent-encoded";
    }

    at = memrchr(rest.data, '@', size);

    if (at) {
        rv = ngx_http_miniapp_basic(cf, registry,
                                    span_first(rest, at - rest.data));
        if (rv != NGX_CONF_OK) {
            return rv;
        }

        size -= at + 1 - rest.data;
        rest = span_after(rest, at + 1 - rest.data);
    }

    while (rest.size > size && rest.data[rest.size - 1] == '/') {
        rest.size--;
    }

    rv = ngx_http_miniapp_own_hosts(cf, registry, span_first(rest, size),
                                    secure ? PORT_HTTPS : PORT_HTTP);

    return rv ? rv
              : ngx_http_miniapp_join(cf,
                                      span_of(secure ? "https://" : "http://"),
                                      rest, &registry->url);
}


static char *
ngx_http_miniapp_further_hosts(ngx_conf_t                  *cf,
                               ngx_http_miniapp_registry_t *registry,
                               char                        *list)
{
    const char         *host, *fault;
    struct network_rule rule;

    while ((host = strsep(&list, ",")) != NULL) {
        fault = network_rule_parse(span_of(host), &rule);

        if (fault) {
            return ngx_http_miniapp_conf_error(
                cf, "invalid destination in \"hosts\": %s", fault);
        }

        if (ngx_http_miniapp_add_host(cf, registry, host, "") != NGX_CONF_OK) {
            return NGX_CONF_ERROR;
        }
    }

    return NGX_CONF_OK;
}


static char *
ngx_http_miniapp_registry_parameter(ngx_conf_t                  *cf,
                                    ngx_http_miniapp_registry_t *registry,
                                    ngx_str_t                   *arg)
{
    ngx_str_t value;

    if (ngx_http_miniapp_parameter(arg, "hosts", &value)) {
        return ngx_http_miniapp_further_hosts(cf, registry,
                                              (char *) value.data);
    }

    if (!ngx_http_miniapp_parameter(arg, "token", &value)) {
        return "takes only the parameters \"token=\" and \"hosts=\"";
    }

    if (registry->authorization.len) {
        return "takes either a user and a password, or one token";
    }

    if (value.len == 0
        || !ngx_http_miniapp_is_plain(ngx_http_miniapp_span(&value), "$"))
    {
        return "needs a token of printable ASCII, without spaces or variables";
    }

    return ngx_http_miniapp_join(cf, span_of("Bearer "),
                                 ngx_http_miniapp_span(&value),
                                 &registry->authorization);
}


static char *
ngx_http_miniapp_init_registry(ngx_conf_t                  *cf,
                               ngx_http_miniapp_registry_t *registry,
                               const char                  *url)
{
    char                               *rv;
    ngx_uint_t                          i;
    ngx_http_miniapp_public_registry_t *known;

    rv = ngx_http_miniapp_registry_url(cf, registry, url);

    for (i = 0; rv == NGX_CONF_OK && i < COUNT_OF(ngx_http_miniapp_public); i++)
    {
        known = &ngx_http_miniapp_public[i];

        if (known->files && ngx_strcmp(registry->url.data, known->url) == 0) {
            rv = ngx_http_miniapp_add_host(cf, registry, known->files, "");
        }
    }

    return rv;
}


char *
ngx_http_miniapp_registry(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_loc_conf_t *mlcf = conf;

    char                        *rv;
    ngx_str_t                   *value, name;
    ngx_uint_t                   i;
    const struct language       *language;
    ngx_http_miniapp_registry_t *registry;

    if (ngx_http_miniapp_check_text(cf) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    value = cf->args->elts;
    language = language_find(ngx_http_miniapp_span(&value[1]));

    if (language == NULL || language->installer == NULL) {
        return "needs the language \"python\" or \"javascript\" first";
    }

    name = ngx_http_miniapp_str(span_of(language->name));

    registry = ngx_http_miniapp_add(cf, &mlcf->registries,
                                    sizeof(ngx_http_miniapp_registry_t), &name);
    if (registry == NULL) {
        return NGX_CONF_ERROR;
    }

    rv = ngx_http_miniapp_init_registry(cf, registry, (char *) value[2].data);

    for (i = 3; rv == NGX_CONF_OK && i < cf->args->nelts; i++) {
        rv = ngx_http_miniapp_registry_parameter(cf, registry, &value[i]);
    }

    return rv;
}


/* Lists a pair of a runtime and a registry, as JSON text. */

static ngx_int_t
ngx_http_miniapp_add_installer(ngx_conf_t                  *cf,
                               ngx_http_miniapp_loc_conf_t *mlcf,
                               ngx_http_miniapp_registry_t *registry,
                               ngx_array_t                **list)
{
    json_t   *runtime, *installer;
    ngx_int_t rc;
    ngx_str_t text;

    rc = ngx_http_miniapp_installed_runtime(mlcf, &registry->entry.name,
                                            &runtime);
    if (rc == NGX_DECLINED) {
        return NGX_OK;
    }

    installer = json_pack("{s:o, s:{s:s, s:o, s:s*}}", "runtime", runtime,
                          "registry", "url", registry->url.data, "hosts",
                          ngx_http_miniapp_names_json(registry->hosts),
                          "authorization", registry->authorization.data);

    if (ngx_http_miniapp_dump(cf, installer, &text) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_miniapp_add_name(cf, list, &text);
}


/* The catalogue knows only the URL, so a build could get either login. */

static ngx_int_t
ngx_http_miniapp_check_login(ngx_conf_t *cf, ngx_http_miniapp_main_conf_t *mmcf,
                             ngx_http_miniapp_registry_t *registry)
{
    ngx_uint_t                   i;
    ngx_http_miniapp_registry_t *other;

    if (mmcf->logins == NULL) {
        mmcf->logins = ngx_array_create(cf->pool, 2, sizeof(*registry));
        if (mmcf->logins == NULL) {
            return NGX_ERROR;
        }
    }

    other = mmcf->logins->elts;

    for (i = 0; i < mmcf->logins->nelts; i++) {
        if (ngx_strcmp(other[i].url.data, registry->url.data) == 0
            && span_equals(ngx_http_miniapp_span(&other[i].entry.name),
                           ngx_http_miniapp_span(&registry->entry.name))
            && !span_equals(ngx_http_miniapp_span(&other[i].authorization),
                            ngx_http_miniapp_span(&registry->authorization)))
        {
            return ngx_http_miniapp_entry_error(
                cf,
                registry->authorization.len ? &registry->entry
                                            : &other[i].entry,
                "\"miniapp_registry\" gives \"%V\" different "
                "credentials in two locations that change sandboxes",
                &registry->url);
        }
    }

    other = ngx_array_push(mmcf->logins);
    if (other == NULL) {
        return NGX_ERROR;
    }

    *other = *registry;

    return NGX_OK;
}


/* For a handler's location: its installers, and the URLs that operations name.
 */

ngx_int_t
ngx_http_miniapp_configure_sandboxes(ngx_conf_t                  *cf,
                                     ngx_http_miniapp_loc_conf_t *mlcf)
{
    json_t                             *urls;
    ngx_uint_t                          i;
    ngx_http_miniapp_registry_t        *registry, fallback;
    ngx_http_miniapp_main_conf_t       *mmcf;
    ngx_http_miniapp_public_registry_t *known;

    mmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_miniapp_module);

    if (mlcf->manages_sandboxes || mlcf->default_sandbox || mmcf->store.data) {
        mmcf->has_sandboxes = 1;
    }

    urls = ngx_http_miniapp_conf_json(cf, json_object());

    for (i = 0; i < COUNT_OF(ngx_http_miniapp_public); i++) {
        known = &ngx_http_miniapp_public[i];
        registry =
            ngx_http_miniapp_find(mlcf->registries, span_of(known->language));

        if (registry == NULL) {
            registry = &fallback;

            ngx_memzero(registry, sizeof(ngx_http_miniapp_registry_t));
            registry->entry.name =
                ngx_http_miniapp_str(span_of(known->language));

            if (ngx_http_miniapp_init_registry(cf, registry, known->url)) {
                return NGX_ERROR;
            }
        }

        if (mlcf->manages_sandboxes
            && ngx_http_miniapp_check_login(cf, mmcf, registry) != NGX_OK)
        {
            return NGX_ERROR;
        }

        if (json_object_set_new(urls, known->language,
                                json_string((char *) registry->url.data))
            || ngx_http_miniapp_add_installer(cf, mlcf, registry,
                                              mlcf->manages_sandboxes
                                                  ? &mmcf->installers
                                                  : &mmcf->other_installers)
                   != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    mlcf->registry_urls = urls;

    return NGX_OK;
}


/* The helper takes the first that fits, so those of mere users come last. */

json_t *
ngx_http_miniapp_installers_json(ngx_http_miniapp_main_conf_t *mmcf)
{
    json_t                   *installers;
    ngx_uint_t                i;
    ngx_http_miniapp_entry_t *installer;

    if (ngx_http_miniapp_merge_by_name(&mmcf->installers,
                                       mmcf->other_installers)
        != NGX_OK)
    {
        return NULL;
    }

    installers = json_array();

    for (i = 0; i < ngx_http_miniapp_count(mmcf->installers); i++) {
        installer = ngx_http_miniapp_item(mmcf->installers, i);
        installers = ngx_http_miniapp_append(
            installers, json_loadb((char *) installer->name.data,
                                   installer->name.len, 0, NULL));
    }

    return installers;
}
