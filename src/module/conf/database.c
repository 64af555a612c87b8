
/*
 * "miniapp_database" and "miniapp_store".  Any of their arguments may hold a
 * password, or a stray part of one, so the errors quote only known keywords.
 */

#include "module/conf/conf.h"


#define NGX_HTTP_MINIAPP_MAX_DATABASE_ID 64

#define NGX_HTTP_MINIAPP_SQLITE     "sqlite:"
#define NGX_HTTP_MINIAPP_STORE_FILE "store.sqlite"


/* libpq's, but for "replication", under which a connection takes no SQL. */

static ngx_conf_enum_t ngx_http_miniapp_keywords[] = {
    { ngx_string("host"), NGX_HTTP_MINIAPP_OPTION_LIST },
    { ngx_string("hostaddr"), NGX_HTTP_MINIAPP_OPTION_LIST },
    { ngx_string("port"), NGX_HTTP_MINIAPP_OPTION_LIST },
    { ngx_string("require_auth"), NGX_HTTP_MINIAPP_OPTION_LIST },

    { ngx_string("dbname"), NGX_HTTP_MINIAPP_OPTION_NAME },
    { ngx_string("user"), NGX_HTTP_MINIAPP_OPTION_NAME },

    { ngx_string("options"), NGX_HTTP_MINIAPP_OPTION_WORDS },

    { ngx_string("passfile"), NGX_HTTP_MINIAPP_OPTION_PATH },
    { ngx_string("sslcert"), NGX_HTTP_MINIAPP_OPTION_PATH },
    { ngx_string("sslcrl"), NGX_HTTP_MINIAPP_OPTION_PATH },
    { ngx_string("sslcrldir"), NGX_HTTP_MINIAPP_OPTION_PATH },
    { ngx_string("sslkey"), NGX_HTTP_MINIAPP_OPTION_PATH },
    { ngx_string("sslrootcert"), NGX_HTTP_MINIAPP_OPTION_PATH },

    { ngx_string("application_name"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("channel_binding"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("client_encoding"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("connect_timeout"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("fallback_application_name"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("gssdelegation"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("gssencmode"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("gsslib"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("keepalives"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("keepalives_count"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("keepalives_idle"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("keepalives_interval"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("krbsrvname"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("load_balance_hosts"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("max_protocol_version"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("min_protocol_version"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("password"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("requirepeer"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("service"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("ssl_max_protocol_version"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("ssl_min_protocol_version"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("sslcertmode"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("sslcompression"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("sslmode"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("sslnegotiation"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("sslpassword"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("sslsni"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("target_session_attrs"), NGX_HTTP_MINIAPP_OPTION_TEXT },
    { ngx_string("tcp_user_timeout"), NGX_HTTP_MINIAPP_OPTION_TEXT },

    { ngx_null_string, 0 }
};


static char *
ngx_http_miniapp_database_option(ngx_conf_t                  *cf,
                                 ngx_http_miniapp_database_t *db,
                                 ngx_conf_enum_t *keyword, ngx_str_t *text)
{
    ngx_http_miniapp_option_t *option;

    option = ngx_http_miniapp_add(
        cf, &db->options, sizeof(ngx_http_miniapp_option_t), &keyword->name);

    if (option == NULL
        || ngx_http_miniapp_compile_pieces(cf, text, &option->value) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    option->kind = keyword->value;

    return NGX_CONF_OK;
}


static char *
ngx_http_miniapp_database_name(ngx_conf_t *cf, ngx_http_miniapp_database_t *db,
                               ngx_str_t *text)
{
    if (db->name.value.data) {
        return ngx_http_miniapp_conf_error(cf, "duplicate parameter \"name\"");
    }

    return ngx_http_miniapp_compile(cf, text, &db->name) == NGX_OK
               ? NGX_CONF_OK
               : NGX_CONF_ERROR;
}


static char *
ngx_http_miniapp_unknown_keyword(ngx_conf_t *cf, ngx_str_t *arg, ngx_uint_t n)
{
    ngx_str_t key;

    key.data = arg->data;
    key.len = strcspn((char *) arg->data, "=");

    if (key.len < arg->len && ngx_http_miniapp_is_identifier(&key)) {
        return ngx_http_miniapp_conf_error(
            cf,
            "unknown \"miniapp_database\" parameter \"%V\", it takes name=, "
            "max_rows=, timeout= and libpq's keywords, such as host=, port=, "
            "dbname=, user= and password=",
            &key);
    }

    return ngx_http_miniapp_conf_error(
        cf, "argument %ui of \"miniapp_database\" is not KEY=VALUE", n);
}


static char *
ngx_http_miniapp_database_parameter(ngx_conf_t                  *cf,
                                    ngx_http_miniapp_database_t *db,
                                    ngx_uint_t                   n)
{
    ngx_str_t                  *arg, text;
    ngx_conf_enum_t            *keyword;
    ngx_http_miniapp_setting_t *setting;

    arg = ngx_http_miniapp_item(cf->args, n);

    for (keyword = ngx_http_miniapp_keywords; keyword->name.len; keyword++) {
        if (ngx_http_miniapp_parameter(arg, (char *) keyword->name.data, &text))
        {
            return ngx_http_miniapp_database_option(cf, db, keyword, &text);
        }
    }

    for (setting = ngx_http_miniapp_database_settings; setting->name; setting++)
    {
        if (ngx_http_miniapp_parameter(arg, setting->name, &text)) {
            return ngx_http_miniapp_set(cf, ngx_http_miniapp_database_settings,
                                        db->settings, arg);
        }
    }

    if (ngx_http_miniapp_parameter(arg, "name", &text)) {
        return ngx_http_miniapp_database_name(cf, db, &text);
    }

    return ngx_http_miniapp_unknown_keyword(cf, arg, n);
}


char *
ngx_http_miniapp_database(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_loc_conf_t *mlcf = conf;

    ngx_str_t                   *id;
    ngx_uint_t                   i;
    ngx_http_miniapp_database_t *db;

    id = ngx_http_miniapp_item(cf->args, 1);

    if (ngx_http_miniapp_check_text(cf) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    if (id->len == 0 || id->len > NGX_HTTP_MINIAPP_MAX_DATABASE_ID
        || strpbrk((char *) id->data, "=$/ \t\r\n"))
    {
        return "must begin with an ID of at most 64 bytes, "
               "without \"=\", \"/\", spaces or variables";
    }

    db = ngx_http_miniapp_add(cf, &mlcf->databases,
                              sizeof(ngx_http_miniapp_database_t), id);
    if (db == NULL) {
        return NGX_CONF_ERROR;
    }

    ngx_http_miniapp_settings_init(ngx_http_miniapp_database_settings,
                                   db->settings);

    for (i = 2; i < cf->args->nelts; i++) {
        if (ngx_http_miniapp_database_parameter(cf, db, i) != NGX_CONF_OK) {
            return NGX_CONF_ERROR;
        }
    }

    ngx_http_miniapp_settings_merge(ngx_http_miniapp_database_settings,
                                    db->settings, NULL);

    return db->name.value.data ? NGX_CONF_OK
                               : ngx_http_miniapp_database_name(cf, db, id);
}


/* With its final slash.  "path" is absolute. */

static ngx_str_t
ngx_http_miniapp_folder_of(ngx_str_t path)
{
    while (path.data[path.len - 1] != '/') {
        path.len--;
    }

    return path;
}


static ngx_flag_t
ngx_http_miniapp_is_usr(ngx_str_t *folder)
{
    ngx_file_info_t fi, usr;

    return ngx_file_info(folder->data, &fi) == 0
           && ngx_file_info("/usr", &usr) == 0 && fi.st_dev == usr.st_dev
           && fi.st_ino == usr.st_ino;
}


/* SQLite keeps journals beside the file, so the whole folder is hidden. */

static char *
ngx_http_miniapp_sqlite_store(ngx_conf_t *cf, ngx_str_t *store, ngx_str_t path,
                              const char *rest)
{
    ngx_str_t folder;

    folder = ngx_http_miniapp_folder_of(path);

    store->data = ngx_pnalloc(cf->pool, sizeof(NGX_HTTP_MINIAPP_SQLITE)
                                            + path.len + ngx_strlen(rest));

    if (store->data == NULL
        || ngx_http_miniapp_full_path(cf, &folder) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    if (ngx_http_miniapp_is_usr(&folder)) {
        return ngx_http_miniapp_conf_error(
            cf,
            "the store cannot lie directly in \"/usr\", which every jail can read");
    }

    store->len =
        ngx_sprintf(store->data, NGX_HTTP_MINIAPP_SQLITE "%V%s%Z", &path, rest)
        - store->data - 1;

    return ngx_http_miniapp_hide(cf, &folder);
}


char *
ngx_http_miniapp_store(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_miniapp_main_conf_t *mmcf = conf;

    ngx_str_t   path;
    struct span url;

    if (mmcf->store.data) {
        return "is duplicate";
    }

    if (ngx_http_miniapp_check_text(cf) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    url = ngx_http_miniapp_span(ngx_http_miniapp_item(cf->args, 1));

    if (ngx_http_miniapp_take(&url, "postgresql://")
        || ngx_http_miniapp_take(&url, "postgres://"))
    {
        mmcf->store = *(ngx_str_t *) ngx_http_miniapp_item(cf->args, 1);
        return NGX_CONF_OK;
    }

    if (!ngx_http_miniapp_take(&url, NGX_HTTP_MINIAPP_SQLITE) || url.size == 0)
    {
        return "must be \"sqlite:PATH\" or a \"postgresql://\" URI";
    }

    path = ngx_http_miniapp_str(url);

    if (ngx_http_miniapp_full_path(cf, &path) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_http_miniapp_sqlite_store(cf, &mmcf->store, path, "");
}


/* The socket lies in the helper's state folder, also when it is a service. */

ngx_int_t
ngx_http_miniapp_default_store(ngx_conf_t                   *cf,
                               ngx_http_miniapp_main_conf_t *mmcf)
{
    char *rv;

    if (mmcf->store.data || !(mmcf->needs_store || mmcf->has_sandboxes)) {
        return NGX_OK;
    }

    rv = ngx_http_miniapp_sqlite_store(cf, &mmcf->store,
                                       ngx_http_miniapp_folder_of(mmcf->socket),
                                       NGX_HTTP_MINIAPP_STORE_FILE);

    return rv == NGX_CONF_OK ? NGX_OK : NGX_ERROR;
}
