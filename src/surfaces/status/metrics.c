
/*
 * The metrics, and their two formats.  "figures" is a JSON object with a member
 * for each metric that is known.  A metric with labels is an object by the
 * values of its first label, and so on inwards.
 */

#include "surfaces/status/metrics.h"


#define NGX_HTTP_MINIAPP_MAX_LABELS 2


typedef struct {
    const char *key;  /* in JSON */
    const char *name; /* for Prometheus; NULL if it has no use for it */
    const char *type;
    const char *help;
    const char *labels[NGX_HTTP_MINIAPP_MAX_LABELS];
} ngx_http_miniapp_metric_t;


/* clang-format off */

static const ngx_http_miniapp_metric_t  ngx_http_miniapp_metrics[] = {

    { "ok", "miniapp_up", "gauge",
      "Whether the helper answers and jails can be built.", { NULL } },

    { "errorCode", NULL, NULL, NULL, { NULL } },
    { "error", NULL, NULL, NULL, { NULL } },
    { "warnings", NULL, NULL, NULL, { NULL } },

    { "isolation", "miniapp_isolation", "gauge",
      "Whether jails have this layer. Without cgroup, limits are sampled.",
      { "layer" } },

    { "running", "miniapp_running", "gauge",
      "Runs in progress.", { NULL } },

    { "runningLimit", "miniapp_running_limit", "gauge",
      "The most runs that may be in progress.", { NULL } },

    { "queued", "miniapp_queued", "gauge",
      "Runs that wait in the queue.", { NULL } },

    { "queuedLimit", "miniapp_queued_limit", "gauge",
      "The most runs that may wait.", { NULL } },

    { "sessions", "miniapp_sessions", "gauge",
      "Sessions that are alive.", { NULL } },

    { "spares", "miniapp_spares", "gauge",
      "Jails that are ready for a run.", { NULL } },

    { "spareHits", "miniapp_spare_hits_total", "counter",
      "Runs that got a spare jail at once.", { NULL } },

    { "spareMisses", "miniapp_spare_misses_total", "counter",
      "Runs that waited for a jail to be built.", { NULL } },

    { "memoryBytes", "miniapp_memory_bytes", "gauge",
      "Memory of runs, spares and sessions.", { NULL } },

    { "memoryLimitBytes", "miniapp_memory_limit_bytes", "gauge",
      "The pool's limit on that memory.", { NULL } },

    { "runs", "miniapp_runs_total", "counter",
      "Runs that have ended.", { "language", "status" } },

    { "refusals", "miniapp_refusals_total", "counter",
      "Requests that were answered with an error code.", { "cause" } },

    { "toolCalls", "miniapp_tool_calls_total", "counter",
      "Tool calls that were answered.", { "outcome" } },

    { "builds", "miniapp_builds_total", "counter",
      "Builds of sandboxes that have ended.", { "outcome" } },

    { "helperRestarts", "miniapp_helper_restarts_total", "counter",
      "Times that nginx has met a new helper.", { NULL } },

    { "uptimeSeconds", "miniapp_helper_uptime_seconds", "gauge",
      "How long this helper has served.", { NULL } },

    { "version", "miniapp_module_info", "gauge",
      "The module's release.", { "version" } },

    { "helperVersion", "miniapp_helper_info", "gauge",
      "The helper's release.", { "version" } },

    { "runSeconds", "miniapp_run_duration_seconds", "histogram",
      "How long code ran.", { "language" } },

    { "queueSeconds", "miniapp_queue_duration_seconds", "histogram",
      "How long runs waited before their code started.", { NULL } },
};

/* clang-format on */


/* One series, on the way to its samples. */

typedef struct {
    struct buffer                   *out;
    const ngx_http_miniapp_metric_t *metric;
    const char                      *values[NGX_HTTP_MINIAPP_MAX_LABELS];
} ngx_http_miniapp_series_t;


/* What is not known is null, so that the shape is always the same. */

void
ngx_http_miniapp_metrics_json(struct buffer *out, json_t *figures)
{
    json_t     *value;
    ngx_uint_t  i;
    const char *key;

    for (i = 0; i < COUNT_OF(ngx_http_miniapp_metrics); i++) {
        key = ngx_http_miniapp_metrics[i].key;
        value = json_object_get(figures, key);

        buffer_printf(out, "%c\"%s\":", i ? ',' : '{', key);
        buffer_add_json(out, value ? value : json_null());
    }

    buffer_add_byte(out, '}');
}


/* "le" is a bucket's bound, or NULL.  No label's value needs escaping. */

static void
ngx_http_miniapp_add_sample(ngx_http_miniapp_series_t *s, const char *suffix,
                            const char *le, const json_t *value)
{
    ngx_uint_t n;

    buffer_printf(s->out, "%s%s", s->metric->name, suffix);

    for (n = 0; n < NGX_HTTP_MINIAPP_MAX_LABELS && s->metric->labels[n]; n++) {
        buffer_printf(s->out, "%c%s=\"%s\"", n ? ',' : '{',
                      s->metric->labels[n], s->values[n]);
    }

    if (le) {
        buffer_printf(s->out, "%cle=\"%s\"", n ? ',' : '{', le);
    }

    buffer_add_string(s->out, n || le ? "} " : " ");

    if (json_is_number(value)) {
        buffer_add_json(s->out, value);

    } else {
        buffer_add_byte(s->out, json_is_true(value) ? '1' : '0');
    }

    buffer_add_byte(s->out, '\n');
}


static void
ngx_http_miniapp_add_histogram(ngx_http_miniapp_series_t *s, json_t *histogram)
{
    json_t     *count;
    const char *le;

    json_object_foreach (json_object_get(histogram, "buckets"), le, count) {
        ngx_http_miniapp_add_sample(s, "_bucket", le, count);
    }

    ngx_http_miniapp_add_sample(s, "_sum", NULL,
                                json_object_get(histogram, "sum"));
    ngx_http_miniapp_add_sample(s, "_count", NULL,
                                json_object_get(histogram, "count"));
}


/* The first "n" labels have their values.  A text is the value of the last. */

static void
ngx_http_miniapp_add_series(ngx_http_miniapp_series_t *s, ngx_uint_t n,
                            json_t *value)
{
    json_t *inner;

    if (n == NGX_HTTP_MINIAPP_MAX_LABELS || s->metric->labels[n] == NULL) {

        if (json_is_object(value)) {
            ngx_http_miniapp_add_histogram(s, value);

        } else if (!json_is_null(value)) {
            ngx_http_miniapp_add_sample(s, "", NULL, value);
        }

    } else if (json_is_string(value)) {
        s->values[n] = json_string_value(value);
        ngx_http_miniapp_add_series(s, n + 1, json_true());

    } else {
        json_object_foreach (value, s->values[n], inner) {
            ngx_http_miniapp_add_series(s, n + 1, inner);
        }
    }
}


/* What is not known is left out: a zero would look like a counter's reset. */

void
ngx_http_miniapp_metrics_text(struct buffer *out, json_t *figures)
{
    json_t                   *value;
    ngx_uint_t                i;
    ngx_http_miniapp_series_t s = { .out = out };

    for (i = 0; i < COUNT_OF(ngx_http_miniapp_metrics); i++) {
        s.metric = &ngx_http_miniapp_metrics[i];
        value = json_object_get(figures, s.metric->key);

        if (s.metric->name && value) {
            buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", s.metric->name,
                          s.metric->help, s.metric->name, s.metric->type);
            ngx_http_miniapp_add_series(&s, 0, value);
        }
    }
}
