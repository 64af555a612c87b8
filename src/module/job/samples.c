
/* Lists the samples in an app's folder. */

#include "module/job/job.h"

#include "base/file.h"


/* Discovery walks the samples in one go, so it gives up on a large tree. */
#define NGX_HTTP_MINIAPP_SAMPLE_ENTRIES 1024
#define NGX_HTTP_MINIAPP_SAMPLE_DEPTH   16


typedef struct {
    ngx_array_t paths; /* of ngx_str_t, as the jail sees them */
    ngx_uint_t  entries;
} ngx_http_miniapp_samples_t;


static ngx_int_t ngx_http_miniapp_walk_samples(
    ngx_http_miniapp_samples_t *samples, ngx_fd_t parent, const char *name,
    ngx_str_t *path, ngx_uint_t depth);


static ngx_int_t
ngx_http_miniapp_visit_sample(ngx_http_miniapp_samples_t *samples,
                              ngx_fd_t parent, const char *name,
                              ngx_str_t *folder, ngx_uint_t depth)
{
    ngx_str_t       path, *item;
    ngx_file_info_t fi;

    if (!ngx_http_miniapp_is_text(span_of(name))
        || fstatat(parent, name, &fi, AT_SYMLINK_NOFOLLOW) == -1)
    {
        return NGX_OK;
    }

    path.data =
        ngx_pnalloc(samples->paths.pool, folder->len + ngx_strlen(name) + 2);
    if (path.data == NULL) {
        return NGX_ERROR;
    }

    path.len = ngx_sprintf(path.data, "%V/%s%Z", folder, name) - path.data - 1;

    if (ngx_is_dir(&fi) && depth < NGX_HTTP_MINIAPP_SAMPLE_DEPTH) {
        return ngx_http_miniapp_walk_samples(samples, parent, name, &path,
                                             depth + 1);
    }

    if (ngx_is_file(&fi)) {
        item = ngx_array_push(&samples->paths);
        if (item == NULL) {
            return NGX_ERROR;
        }

        *item = path;
    }

    return NGX_OK;
}


/* A folder that is missing, or may not be read, has no samples. */

static ngx_int_t
ngx_http_miniapp_walk_samples(ngx_http_miniapp_samples_t *samples,
                              ngx_fd_t parent, const char *name,
                              ngx_str_t *path, ngx_uint_t depth)
{
    DIR           *dir;
    ngx_fd_t       fd;
    ngx_int_t      rc;
    struct dirent *entry;

    fd = file_open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
    dir = (fd == -1) ? NULL : fdopendir(fd);

    if (dir == NULL) {
        fd_close(&fd);
        return NGX_OK;
    }

    rc = NGX_OK;

    while (rc == NGX_OK && samples->entries < NGX_HTTP_MINIAPP_SAMPLE_ENTRIES) {
        entry = folder_next(dir);
        if (entry == NULL) {
            break;
        }

        samples->entries++;

        rc = ngx_http_miniapp_visit_sample(samples, fd, entry->d_name, path,
                                           depth);
    }

    folder_close(&dir);

    return rc;
}


int ngx_libc_cdecl
ngx_http_miniapp_cmp_paths(const void *one, const void *two)
{
    const ngx_str_t *first = one;
    const ngx_str_t *second = two;

    return ngx_strcmp(first->data, second->data);
}


/* The paths that the app's samples have in a jail. */

json_t *
ngx_http_miniapp_samples_json(ngx_pool_t *pool, ngx_fd_t app)
{
    json_t                    *list;
    ngx_str_t                  inputs = ngx_string("/tmp/inputs"), *path;
    ngx_uint_t                 i;
    ngx_http_miniapp_samples_t samples;

    samples.entries = 0;

    if (ngx_array_init(&samples.paths, pool, 8, sizeof(ngx_str_t)) != NGX_OK
        || ngx_http_miniapp_walk_samples(&samples, app, "samples", &inputs, 0)
               != NGX_OK)
    {
        return NULL;
    }

    path = samples.paths.elts;

    ngx_qsort(path, samples.paths.nelts, sizeof(ngx_str_t),
              ngx_http_miniapp_cmp_paths);

    list = json_array();

    for (i = 0; i < samples.paths.nelts; i++) {
        list = ngx_http_miniapp_append(
            list, json_of_span(ngx_http_miniapp_span(&path[i])));
    }

    return list;
}
