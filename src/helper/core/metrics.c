#include "helper/core/metrics.h"

#include "helper/core/policy.h"

#include <stdio.h>

#define US_PER_SECOND 1e6

#define STATUS_COUNT (RUN_CANCELLED + 1)

static const uint64_t bounds_us[] = {
    1000,   2500,    5000,    10000,   25000,    50000,    100000,   250000,
    500000, 1000000, 2500000, 5000000, 10000000, 30000000, 60000000, 300000000,
};

struct histogram {
    json_int_t counts[COUNT_OF(bounds_us) + 1]; /* the last is for all that is longer */
    uint64_t sum_us;
};

static json_int_t counters[COUNTER_COUNT];
static json_int_t runs[MAX_LANGUAGES][STATUS_COUNT];
static struct histogram run_times[MAX_LANGUAGES];
static struct histogram queue_times;

void
metrics_count(enum counter counter)
{
    counters[counter]++;
}

static void
observe(struct histogram *histogram, uint64_t us)
{
    size_t bucket = 0;

    while (bucket < COUNT_OF(bounds_us) && us > bounds_us[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_us += us;
}

void
metrics_count_run(const struct language *language, int status, uint64_t wall_us, uint64_t queue_us)
{
    runs[language_number(language)][status]++;
    observe(&run_times[language_number(language)], wall_us);
    observe(&queue_times, queue_us);
}

static json_t *
histogram_json(const struct histogram *histogram)
{
    json_t *buckets = json_object();
    json_int_t count = 0;
    char bound[32];

    for (size_t i = 0; i < COUNT_OF(bounds_us); i++) {
        count += histogram->counts[i];
        snprintf(bound, sizeof bound, "%g", (double)bounds_us[i] / US_PER_SECOND);
        json_object_set_new(buckets, bound, json_integer(count));
    }
    count += histogram->counts[COUNT_OF(bounds_us)];
    json_object_set_new(buckets, "+Inf", json_integer(count));

    return json_pack("{s:I, s:f, s:o}", "count", count, "sum",
                     (double)histogram->sum_us / US_PER_SECOND, "buckets", buckets);
}

static json_t *
statuses_json(const json_int_t *counts)
{
    json_t *statuses = json_object();

    for (int status = 0; status < STATUS_COUNT; status++)
        json_object_set_new(statuses,
                            status == RUN_CANCELLED ? "cancelled" : run_status_name(status),
                            json_integer(counts[status]));
    return statuses;
}

json_t *
metrics_json(void)
{
    json_t *counts = json_object();
    json_t *times = json_object();

    for (size_t i = 0; language_at(i); i++) {
        json_object_set_new(counts, language_at(i)->name, statuses_json(runs[i]));
        json_object_set_new(times, language_at(i)->name, histogram_json(&run_times[i]));
    }
    return json_pack("{s:o, s:o, s:o, s:I, s:I, s:{s:I, s:I}, s:{s:I, s:I}}", "runs", counts,
                     "runSeconds", times, "queueSeconds", histogram_json(&queue_times), "spareHits",
                     counters[METRICS_SPARE_HIT], "spareMisses", counters[METRICS_SPARE_MISS],
                     "toolCalls", "ok", counters[METRICS_TOOL_OK], "error",
                     counters[METRICS_TOOL_ERROR], "builds", "ready", counters[METRICS_BUILD_READY],
                     "failed", counters[METRICS_BUILD_FAILED]);
}
