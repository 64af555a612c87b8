#include "helper/sandboxes/reconcile.h"

#include "helper/core/host.h"
#include "helper/core/settings.h"
#include "helper/sandboxes/catalogue.h"
#include "helper/sandboxes/installer.h"

#include <limits.h>
#include <unistd.h>

#define RETRY_MS 2000

/* Nothing tells this machine what others do to a shared store. It also renews leases. */
#define SURVEY_MS 10000

static json_t *reports; /* by key: only the latest counts */
static json_t *report_under_way;
static json_t *failed_here; /* by key */
static bool wants_sets;

static struct question question;
static bool is_asking;
static uint64_t asked_us;
static struct timer timer;
static struct timer survey_timer;

static void ask_next(struct timer *due);

static void
go_on(bool succeeded)
{
    is_asking = false;
    timer_start(&timer, succeeded ? 0 : RETRY_MS, ask_next);
}

static bool
is_shared(void)
{
    return settings.store &&
           span_is(span_first(span_of_json(settings.store), strlen("postgres")), "postgres");
}

/* The name under which this machine holds leases. A helper that restarts has the same. */
static json_t *
holder(void)
{
    char name[HOST_NAME_MAX + 1] = "";

    gethostname(name, sizeof name - 1);
    return json_sprintf("%s:%jx", name, (uintmax_t)span_hash(span_of(host.state_path)));
}

static void
ask(json_t *operation, void (*on_answer)(struct question *, struct frame *))
{
    is_asking = true;
    if (is_shared())
        json_object_set_new(operation, "holder", holder());
    catalogue_ask(&question, (struct store_caller){0}, operation, on_answer);
}

static void
on_reported(struct question *asked, struct frame *frame)
{
    const char *key = json_string_value(json_object_get(report_under_way, "key"));
    bool succeeded = catalogue_refusal(frame).status == 0;

    (void)asked;
    if (succeeded && json_object_get(reports, key) == report_under_way)
        json_object_del(reports, key);
    json_decref(report_under_way);
    report_under_way = NULL;

    catalogue_forget();
    go_on(succeeded);
}

static void
forget_failures_but(const json_t *keys)
{
    const char *key;
    json_t *value;
    void *next;

    json_object_foreach_safe (failed_here, next, key, value) {
        if (!json_object_get(keys, key))
            json_object_del(failed_here, key);
    }
}

static void
on_sets(struct question *asked, struct frame *frame)
{
    json_auto_t *reply = catalogue_reply(frame);
    const json_t *keys = json_object_get(reply, "keys");
    size_t index;
    json_t *set;

    (void)asked;
    wants_sets |= !keys;
    go_on(keys != NULL);
    if (!keys)
        return;

    images_keep_only(keys, asked_us);
    installers_keep_only(keys, asked_us);
    forget_failures_but(keys);

    /* One that has a report waiting has moved on since the question. */
    json_array_foreach (json_object_get(reply, "unfinished"), index, set) {
        if (!json_object_get(reports, text_in(set, "key")))
            installer_ensure(set, is_shared());
    }
}

static void
ask_next(struct timer *due)
{
    (void)due;
    if (is_asking || (json_object_size(reports) == 0 && !wants_sets))
        return;

    if (json_object_size(reports) > 0) {
        report_under_way = json_incref(json_object_iter_value(json_object_iter(reports)));
        ask(json_incref(report_under_way), on_reported);
        return;
    }

    wants_sets = false;
    asked_us = now_us();
    ask(json_pack("{s:s}", "operation", "sets"), on_sets);
}

void
reconcile_report(json_t *report)
{
    if (!reports) {
        reports = json_object();
        failed_here = json_object();
    }
    if (strcmp(text_in(report, "buildStatus"), "failed") == 0)
        json_object_set_new(failed_here, text_in(report, "key"), json_true());

    json_object_set_new(report, "operation", json_string("report"));
    json_object_set_new(reports, json_string_value(json_object_get(report, "key")), report);
    timer_start(&timer, 0, ask_next);
}

static void
on_survey_due(struct timer *due)
{
    (void)due;
    reconcile_soon();
}

void
reconcile_soon(void)
{
    if (!settings.store || json_array_size(settings.installers) == 0 || settings_obstacle())
        return;

    images_open();
    wants_sets = true;
    timer_start(&timer, 0, ask_next);
    if (is_shared())
        timer_start(&survey_timer, SURVEY_MS, on_survey_due);
}

bool
reconcile_is_untried(const char *key)
{
    return is_shared() && !json_object_get(failed_here, key);
}
