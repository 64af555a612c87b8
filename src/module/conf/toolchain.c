
/*
 * Whether the programs of a defined language are installed.  What only a shell
 * or a run could tell is passed over, so that no sound definition is refused.
 */

#include "module/conf/conf.h"

#include "base/file.h"
#include "protocol/jail.h"


#define NGX_HTTP_MINIAPP_PATH "/usr/bin:/bin:/usr/local/bin"

/* Builtins that have no say in which programs the later commands start. */
#define NGX_HTTP_MINIAPP_PLAIN_BUILTINS                                        \
    " : cd chdir echo export false printf pwd read readonly set shift times "  \
    "trap true ulimit umask unset wait kill "

/* The other builtins, and the reserved words. */
#define NGX_HTTP_MINIAPP_SHELL_WORDS                                           \
    " . alias case command eval exit for function getopts hash if return "     \
    "source test time type until which while "


typedef struct {
    ngx_conf_t                  *cf;
    ngx_http_miniapp_loc_conf_t *conf;
    ngx_http_miniapp_language_t *language;
    const char                  *parameter; /* that is being checked */
} ngx_http_miniapp_toolchain_t;


static ngx_flag_t
ngx_http_miniapp_is_in_folders(const char *path, ngx_array_t *folders)
{
    ngx_uint_t                i;
    ngx_http_miniapp_entry_t *folder;

    for (i = 0; i < ngx_http_miniapp_count(folders); i++) {
        folder = ngx_http_miniapp_item(folders, i);

        if (path_within(path, (char *) folder->name.data)) {
            return 1;
        }
    }

    return 0;
}


/* Whether a jail has the host's file at this path. */

static ngx_flag_t
ngx_http_miniapp_is_shared(ngx_http_miniapp_toolchain_t *tc, const char *path)
{
    static const char *const system[] = { "/usr",   "/bin",   "/sbin",  "/lib",
                                          "/lib32", "/lib64", "/libx32" };

    ngx_uint_t i;

    for (i = 0; i < COUNT_OF(system); i++) {
        if (path_within(path, system[i])) {
            return 1;
        }
    }

    return ngx_http_miniapp_is_in_folders(path, tc->language->mounts);
}


static ngx_flag_t
ngx_http_miniapp_may_be_program(ngx_http_miniapp_toolchain_t *tc,
                                const char                   *path)
{
    ngx_str_t file;

    if (ngx_http_miniapp_is_shared(tc, path)) {
        file = ngx_http_miniapp_str(span_of(path));
        return ngx_http_miniapp_is_program(&file);
    }

    /* a request or the compiler fills these */

    return path[0] != '/' || path_within(path, JAIL_OUTPUTS)
           || path_within(path, GUEST_FILES)
           || path_within(path, NGX_HTTP_MINIAPP_GUEST_SCRIPTS)
           || ngx_http_miniapp_is_in_folders(path, tc->conf->mounts)
           || (json_object_get(tc->language->definition, "compile")
               && (path_within(path, "/tmp") || path_within(path, JAIL_HOME)));
}


static ngx_int_t
ngx_http_miniapp_search_path(ngx_http_miniapp_toolchain_t *tc, const char *name)
{
    size_t                    n;
    const char               *path, *p;
    AUTO_BUFFER struct buffer file = { 0 };

    path = text_in(json_object_get(tc->language->definition, "env"), "PATH");

    if (*path == '\0') {
        if (ngx_http_miniapp_find(tc->conf->env, span_of("PATH"))) {
            return NGX_OK;
        }

        path = NGX_HTTP_MINIAPP_PATH;
    }

    for (p = path; *p; p += n + (p[n] == ':')) {
        n = strcspn(p, ":");

        file.size = 0;
        buffer_printf(&file, "%.*s/%s", (int) n, p, name);

        if (ngx_http_miniapp_may_be_program(tc, buffer_string(&file))) {
            return NGX_OK;
        }
    }

    return ngx_http_miniapp_entry_error(
        tc->cf, &tc->language->entry,
        "the language \"%V\" needs \"%s\" for its %s=, and a jail has no such "
        "program in %s; install it, give its folder with mount= and env=PATH=, "
        "or take the language out of \"miniapp_languages\"",
        &tc->language->entry.name, name, tc->parameter, path);
}


static ngx_int_t
ngx_http_miniapp_need_program(ngx_http_miniapp_toolchain_t *tc,
                              const char                   *name)
{
    ngx_str_t file;

    if (ngx_strchr(name, '/') == NULL) {
        return ngx_http_miniapp_search_path(tc, name);
    }

    if (ngx_http_miniapp_may_be_program(tc, name)) {
        return NGX_OK;
    }

    file = ngx_http_miniapp_str(span_of(name));

    return ngx_http_miniapp_entry_error(
        tc->cf, &tc->language->entry,
        "the language \"%V\" needs \"%s\" for its %s=, which %s, or take the "
        "language out of \"miniapp_languages\"",
        &tc->language->entry.name, name, tc->parameter,
        ngx_http_miniapp_is_program(&file)
            ? "a jail does not see; add its folder with mount="
            : "is not an executable file; install it");
}


/* Passes over a quoted text to its closing quote, or returns NULL. */

static const char *
ngx_http_miniapp_skip_quoted(const char *p)
{
    if (*p == '\'') {
        return ngx_strchr(p + 1, '\'');
    }

    for (p++; *p && *p != '`' && ngx_strncmp(p, "$(", 2) != 0; p++) {

        if (*p == '"') {
            return p;
        }

        p += (*p == '\\' && p[1]);
    }

    return NULL;
}


/*
 * Passes over a shell's text up to one of "ends" outside quotes and "$(...)".
 * Returns NULL at what would take a shell to follow.
 */

static const char *
ngx_http_miniapp_skip_to(const char *p, const char *ends)
{
    ngx_uint_t depth;

    for (depth = 0; *p && (depth || !ngx_strchr(ends, *p)); p++) {

        if (*p == '\\' || (*p == '>' && ngx_strchr("&|", p[1]))) {
            p += (p[1] != '\0');

        } else if (ngx_strncmp(p, "$(", 2) == 0) {
            depth++;
            p++;

        } else if (*p == ')' && depth) {
            depth--;

        } else if (*p == '"' || *p == '\'') {
            p = ngx_http_miniapp_skip_quoted(p);

        } else if (ngx_strchr("`()#", *p)
                   || (*p == '<' && ngx_strchr("<&", p[1]))) {
            p = NULL;
        }

        if (p == NULL) {
            break;
        }
    }

    return p;
}


/* Passes over blanks, assignments and "exec", to a command's name. */

static const char *
ngx_http_miniapp_command_name(const char *p)
{
    ngx_str_t word;

    while (p) {
        p += strspn(p, " \t");
        word = (ngx_str_t){ strcspn(p, "= \t\n;&|"), (u_char *) p };

        if (ngx_strncmp(p, "\\\n", 2) == 0) {
            p += 2;
            continue;
        }

        if (!span_is(ngx_http_miniapp_span(&word), "exec")
            && !(p[word.len] == '=' && ngx_http_miniapp_is_identifier(&word)))
        {
            break;
        }

        p = ngx_http_miniapp_skip_to(p, " \t\n;&|");
    }

    return p;
}


/* NGX_DECLINED if the commands after this one may never run. */

static ngx_int_t
ngx_http_miniapp_check_command(ngx_http_miniapp_toolchain_t *tc, const char *p)
{
    size_t                    n;
    AUTO_BUFFER struct buffer word = { 0 };

    n = strcspn(p, " \t\n;&|");
    buffer_printf(&word, " %.*s ", (int) n, p);

    if (n == 0
        || ngx_strstr(NGX_HTTP_MINIAPP_PLAIN_BUILTINS, buffer_string(&word))) {
        return NGX_OK;
    }

    if (*p == '-' || p[n + strspn(p + n, " \t")] == '('
        || strcspn(p, "\"'`\\$(){}[]<>*?~!#") < n
        || ngx_strstr(NGX_HTTP_MINIAPP_SHELL_WORDS, buffer_string(&word)))
    {
        return NGX_DECLINED;
    }

    word.size--;

    return ngx_http_miniapp_need_program(tc, buffer_string(&word) + 1);
}


static ngx_int_t
ngx_http_miniapp_check_commands(ngx_http_miniapp_toolchain_t *tc,
                                const char                   *parameter)
{
    ngx_int_t   rc;
    const char *p, *new_path;

    tc->parameter = parameter;

    p = text_in(tc->language->definition, parameter);
    new_path = ngx_strstr(p, "PATH=");

    for (;;) {
        p = ngx_http_miniapp_command_name(p);

        if (p == NULL || *p == '\0' || (new_path && new_path < p)) {
            return NGX_OK;
        }

        rc = ngx_http_miniapp_check_command(tc, p);

        if (rc != NGX_OK) {
            return rc == NGX_DECLINED ? NGX_OK : rc;
        }

        p = ngx_http_miniapp_skip_to(p, "\n;&|");

        /* what follows "||" is only a fallback */

        if (p == NULL || ngx_strncmp(p, "||", 2) == 0) {
            return NGX_OK;
        }

        p += strspn(p, "\n;&|");
    }
}


ngx_int_t
ngx_http_miniapp_check_toolchain(ngx_conf_t                  *cf,
                                 ngx_http_miniapp_loc_conf_t *mlcf,
                                 ngx_http_miniapp_language_t *language)
{
    json_t                      *run;
    ngx_http_miniapp_entry_t    *dir;
    ngx_http_miniapp_toolchain_t tc = { cf, mlcf, language, NULL };

    run = json_object_get(language->definition, "run");

    if (ngx_http_miniapp_check_commands(&tc, "compile") != NGX_OK) {
        return NGX_ERROR;
    }

    tc.parameter = "run";

    if (ngx_http_miniapp_need_program(&tc,
                                      json_string_value(json_array_get(run, 0)))
            != NGX_OK
        || ngx_http_miniapp_check_commands(&tc, "version") != NGX_OK)
    {
        return NGX_ERROR;
    }

    dir = ngx_http_miniapp_missing_folder(language->mounts);

    if (dir) {
        return ngx_http_miniapp_entry_error(
            cf, &language->entry,
            "the language \"%V\" needs \"%V\" for its mount=, which is not a "
            "directory; install it, or take the language out of "
            "\"miniapp_languages\"",
            &language->entry.name, &dir->name);
    }

    return NGX_OK;
}
