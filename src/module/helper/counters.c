
/*
 * What the helper cannot count: its own restarts, and refusals, many of which
 * never reach it.  These are in shared memory, which outlives a reload.
 */

#include "module/helper/helper.h"


/* A worker that was held up may read the welcome of a helper long gone. */
#define NGX_HTTP_MINIAPP_KNOWN_HELPERS 16

/* The least that nginx's slab allocator works with. */
#define NGX_HTTP_MINIAPP_ZONE_PAGES 8


/* The first that fits a refusal is its cause. */

static const struct {
    const char *name; /* an error code, unless there are statuses */
    ngx_uint_t  first_status;
    ngx_uint_t  last_status;
} ngx_http_miniapp_causes[] = {
    { "too_many_runs", 0, 0 },      { "queue_full", 0, 0 },
    { "queue_timeout", 0, 0 },      { "jail_unavailable", 0, 0 },
    { "helper_unavailable", 0, 0 }, { "helper_lost", 0, 0 },
    { "unauthorized", 401, 401 },   { "forbidden", 403, 403 },
    { "not_found", 404, 404 },      { "conflict", 409, 409 },
    { "too_large", 413, 413 },      { "rate_limited", 429, 429 },
    { "bad_request", 400, 499 },    { "server_error", 500, 599 },
};


typedef struct {
    ngx_atomic_t refusals[COUNT_OF(ngx_http_miniapp_causes)];

    /* under the zone's mutex */
    ngx_uint_t nhelpers;
    uint32_t   helpers[NGX_HTTP_MINIAPP_KNOWN_HELPERS]; /* the latest */
} ngx_http_miniapp_counters_t;


static ngx_int_t
ngx_http_miniapp_init_counters(ngx_shm_zone_t *zone, void *previous)
{
    zone->data = previous
                     ? previous
                     : ngx_slab_calloc((ngx_slab_pool_t *) zone->shm.addr,
                                       sizeof(ngx_http_miniapp_counters_t));

    return zone->data ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_http_miniapp_add_counters(ngx_conf_t *cf)
{
    /* the colon keeps it apart from the zones that directives name */

    static ngx_str_t name = ngx_string("miniapp:status");

    ngx_http_miniapp_main_conf_t *mmcf;

    mmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_miniapp_module);

    mmcf->counters = ngx_shared_memory_add(
        cf, &name, NGX_HTTP_MINIAPP_ZONE_PAGES * ngx_pagesize,
        &ngx_http_miniapp_module);

    if (mmcf->counters == NULL) {
        return NGX_ERROR;
    }

    mmcf->counters->init = ngx_http_miniapp_init_counters;

    return NGX_OK;
}


static ngx_shm_zone_t *
ngx_http_miniapp_zone(void)
{
    ngx_http_miniapp_main_conf_t *mmcf;

    mmcf =
        ngx_http_cycle_get_module_main_conf(ngx_cycle, ngx_http_miniapp_module);

    return mmcf->counters;
}


static void
ngx_http_miniapp_add_helper(ngx_http_miniapp_counters_t *counters, uint32_t id)
{
    ngx_uint_t i;

    for (i = 0; i < ngx_min(counters->nhelpers, COUNT_OF(counters->helpers));
         i++) {
        if (counters->helpers[i] == id) {
            return;
        }
    }

    counters->helpers[counters->nhelpers++ % COUNT_OF(counters->helpers)] = id;
}


void
ngx_http_miniapp_note_welcome(uint32_t id)
{
    ngx_shm_zone_t  *zone;
    ngx_slab_pool_t *shpool;

    zone = ngx_http_miniapp_zone();
    shpool = (ngx_slab_pool_t *) zone->shm.addr;

    ngx_shmtx_lock(&shpool->mutex);
    ngx_http_miniapp_add_helper(zone->data, id);
    ngx_shmtx_unlock(&shpool->mutex);
}


void
ngx_http_miniapp_count_refusal(const struct refusal *refusal)
{
    ngx_uint_t                   i;
    ngx_http_miniapp_counters_t *counters;

    counters = ngx_http_miniapp_zone()->data;

    for (i = 0; i < COUNT_OF(ngx_http_miniapp_causes); i++) {

        if (ngx_http_miniapp_causes[i].first_status
                ? refusal->status >= ngx_http_miniapp_causes[i].first_status
                      && refusal->status
                             <= ngx_http_miniapp_causes[i].last_status
                : span_is(span_of(refusal->code),
                          ngx_http_miniapp_causes[i].name))
        {
            (void) ngx_atomic_fetch_add(&counters->refusals[i], 1);
            return;
        }
    }
}


json_t *
ngx_http_miniapp_counters_json(void)
{
    json_t                      *refusals;
    ngx_uint_t                   i;
    ngx_http_miniapp_counters_t *counters;

    counters = ngx_http_miniapp_zone()->data;
    refusals = json_object();

    for (i = 0; i < COUNT_OF(ngx_http_miniapp_causes); i++) {
        json_object_set_new(refusals, ngx_http_miniapp_causes[i].name,
                            json_integer((json_int_t) counters->refusals[i]));
    }

    return json_pack("{s:o, s:I}", "refusals", refusals, "helperRestarts",
                     (json_int_t) ngx_max(counters->nhelpers, 1) - 1);
}
