
/* The files that a request puts in the working directory, by their paths. */

#include "module/job/job.h"


#define NGX_HTTP_MINIAPP_MAX_DEPTH   16
#define NGX_HTTP_MINIAPP_MAX_SEGMENT 255


static const char *
ngx_http_miniapp_check_characters(struct span given)
{
    size_t i;
    u_char c;

    for (i = 0; i < given.size; i++) {
        c = given.data[i];

        if (c < 0x20 || c == 0x7f
            || (c == 0xc2 && (u_char) given.data[i + 1] < 0xa0)) {
            return "has a control character in its path";
        }

        if (c == '\\') {
            return "has a backslash in its path, which could part folders or "
                   "belong to a name; part folders with \"/\"";
        }
    }

    return NULL;
}


/*
 * Writes "given", which is UTF-8, without empty and "." segments.  Returns
 * NULL, or else why that is no path, in words that follow "The file".
 */

const char *
ngx_http_miniapp_clean_path(struct span given, char *path)
{
    u_char     *p, *slash;
    ngx_uint_t  depth;
    struct span rest, segment;

    if (given.size == 0) {
        return "has an empty path";
    }

    if (given.size > NGX_HTTP_MINIAPP_MAX_PATH) {
        return "has a path that is longer than 1024 bytes";
    }

    if (given.data[0] == '/') {
        return "has an absolute path; it must be relative to the working "
               "directory";
    }

    p = (u_char *) path;
    depth = 0;

    for (rest = given; rest.size; rest = span_after(rest, segment.size + 1)) {
        slash = memchr(rest.data, '/', rest.size);
        segment = slash ? span_first(rest, (char *) slash - rest.data) : rest;

        if (span_is(segment, "..")) {
            return "has \"..\" in its path";
        }

        if (segment.size > NGX_HTTP_MINIAPP_MAX_SEGMENT) {
            return "has a name in its path that is longer than 255 bytes";
        }

        if (segment.size && !span_is(segment, ".")) {
            p = ngx_sprintf(p, depth++ ? "/%*s" : "%*s", segment.size,
                            segment.data);
        }
    }

    *p = '\0';

    if (given.data[given.size - 1] == '/' || span_is(segment, ".")) {
        return "has the path of a folder; it must end with a file's name";
    }

    if (depth > NGX_HTTP_MINIAPP_MAX_DEPTH) {
        return "has a path that is deeper than 16 levels";
    }

    return ngx_http_miniapp_check_characters(given);
}


/*
 * Notes a clean path and its folders.  After NGX_DECLINED, "fault" says what is
 * in its way.
 */

ngx_int_t
ngx_http_miniapp_add_path(ngx_http_miniapp_job_t *job, const char *path,
                          const char **fault)
{
    size_t      n;
    json_t     *known;
    ngx_flag_t  is_file;
    struct span part;

    n = strcspn(path, "/");

    if (job->spec.mode == MODE_PROGRAM
        && span_is((struct span){ path, n }, job->language->main_file))
    {
        *fault = "would take the place of the main file, which holds the code";
        return NGX_DECLINED;
    }

    if (job->files.paths == NULL) {
        job->files.paths = json_object();
    }

    for (;; n += 1 + strcspn(path + n + 1, "/")) {
        part = (struct span){ path, n };
        is_file = (path[n] == '\0');
        known = json_object_getn(job->files.paths, part.data, part.size);

        if (known && (is_file || json_is_true(known))) {
            *fault = (is_file && json_is_true(known))
                         ? "has the same path as an earlier one"
                         : "conflicts with an earlier one: a path cannot be "
                           "both a file and a folder";
            return NGX_DECLINED;
        }

        if (json_object_setn_new(job->files.paths, part.data, part.size,
                                 json_boolean(is_file))
            != 0)
        {
            return NGX_ERROR;
        }

        if (is_file) {
            return NGX_OK;
        }
    }
}
