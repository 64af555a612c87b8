#include "helper/sandboxes/reconcile.h"

#include "helper/core/settings.h"
#include "helper/sandboxes/catalogue.h"
#include "helper/sandboxes/installer.h"
#include "helper/sandboxes/lease.h"
#include "json/walk.h"

#define RETRY_MS 2000

/* Nothing tells this machine what others do to a shared store. */
#define SURVEY_MS 10000

static json_t *reports; /* by key: only the latest counts */
static json_t *report_under_way;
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
says(const json_t *report, const char *status)
{
    return strcmp(text_in(report, "buildStatus"), status) == 0;
}

static void
on_reported(struct question *asked, struct frame *frame)
{
    const char *key = json_string_value(json_object_get(report_under_way, "key"));
    struct catalogue_answer answer = catalogue_read(frame);
    bool succeeded = answer.status == 200;

    (void)asked;
    if (succeeded && !says(report_under_way, "building"))
        lease_set_in_charge(key, false);
    else if (succeeded && span_is(jtext_member(answer.text, "changed"), "true"))
        lease_set_in_charge(key, true);

    if (succeeded && json_object_get(reports, key) == report_under_way)
        json_object_del(reports, key);
    json_decref(report_under_way);
    report_under_way = NULL;

    catalogue_forget();
    go_on(succeeded);
}

static void
on_sets(struct question *asked, struct frame *frame)
{
    struct catalogue_answer answer = catalogue_read(frame);
    json_auto_t *keys = catalogue_member(&answer, "keys");
    json_auto_t *unfinished = catalogue_member(&answer, "unfinished");
    size_t index;
    json_t *set;

    (void)asked;
    wants_sets |= !keys;
    go_on(keys != NULL);
    if (!keys)
        return;

    images_keep_only(keys, asked_us);
    installers_keep_only(keys, asked_us);
    lease_survey(keys, unfinished);

    /* One that has a report waiting has moved on since the question. */
    json_array_foreach (unfinished, index, set) {
        if (!json_object_get(reports, text_in(set, "key")) && lease_should_build(set))
            installer_ensure(set);
    }
}

static void
ask_next(struct timer *due)
{
    (void)due;
    if (is_asking || (json_object_size(reports) == 0 && !wants_sets))
        return;

    is_asking = true;
    if (json_object_size(reports) > 0) {
        report_under_way = json_incref(json_object_iter_value(json_object_iter(reports)));
        json_object_set_new(report_under_way, "inCharge",
                            json_boolean(lease_is_in_charge(text_in(report_under_way, "key"))));
        catalogue_ask(&question, NULL, json_incref(report_under_way), on_reported);
        return;
    }

    wants_sets = false;
    asked_us = now_us();
    catalogue_ask(&question, NULL, json_pack("{s:s}", "operation", "sets"), on_sets);
}

void
reconcile_report(json_t *report)
{
    if (!reports)
        reports = json_object();
    if (says(report, "failed"))
        lease_note_failure(text_in(report, "key"));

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
    if (lease_is_shared())
        timer_start(&survey_timer, SURVEY_MS, on_survey_due);
}
