/* The steps are in this file from last to first. */

#include "helper/sandboxes/installer.h"

#include "base/file.h"
#include "base/utf8.h"
#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/core/metrics.h"
#include "helper/core/settings.h"
#include "helper/jail/pool.h"
#include "helper/run/run.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_AT_WORK               6
#define MAX_AT_WORK_PER_WORKSPACE 4

#define BUILD_MS        600000
#define BUILD_MEMORY    ((json_int_t)3 << 30) /* its files count too */
#define BUILD_PROCESSES 256
#define BUILD_OUTPUT    (4 << 20)

/* Beneath the jail's /tmp. */
#define INSTALLED "sandbox"

#define DETAIL_CHARACTERS 4000

struct installer {
    struct list node;
    json_t *set;
    const char *key;
    uint64_t wanted_us;
    struct list watchers;
    bool is_at_work;

    json_t *runtime;
    struct request request;
    struct waiter waiter;
    struct jail *jail;
    struct image_name name;
    struct run run;
    json_t *answer;          /* the installer's */
    struct image_name draft; /* empty until staging */
    struct subtask staging;
};

static struct list installers = LIST_INIT(installers);
static struct timer dispatch_timer;
static void (*reporter)(json_t *status) = json_decref;

static void dispatch(struct timer *timer);

void
installers_set_reporter(void (*report)(json_t *status))
{
    reporter = report;
}

static void
end(struct installer *installer, const char *failure)
{
    list_remove(&installer->node);
    for (struct install_watcher *watcher;
         (watcher = LIST_FIRST(&installer->watchers, struct install_watcher, node));) {
        list_remove(&watcher->node);
        watcher->on_built(watcher, failure);
    }

    subtask_cancel(&installer->staging);
    if (installer->draft.text[0])
        image_discard(&installer->draft);
    run_free(&installer->run);
    pool_withdraw(&installer->waiter);
    if (installer->jail)
        jail_destroy(installer->jail);
    request_clear(&installer->request);
    json_decref(installer->set);
    json_decref(installer->runtime);
    json_decref(installer->answer);
    free(installer);
    timer_start(&dispatch_timer, 0, dispatch);
}

/* A set that is ready stays so, whatever becomes of one more build of it for this machine. */
static void
report(const struct installer *installer, json_t *status)
{
    if (strcmp(text_in(installer->set, "buildStatus"), "ready") == 0)
        json_decref(status);
    else
        reporter(status);
}

/* This also takes the set's lease, or renews it. */
static void
report_building(const struct installer *installer)
{
    report(installer, json_pack("{s:s, s:s}", "key", installer->key, "buildStatus", "building"));
}

static void
succeed(struct installer *installer)
{
    if (installer->answer)
        metrics_count(METRICS_BUILD_READY);
    report(installer, json_pack("{s:s, s:s}", "key", installer->key, "buildStatus", "ready"));
    end(installer, NULL);
}

static json_t *
end_of_log(const struct result *result)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t start;

    for (size_t i = 0; i < STREAM_COUNT; i++) {
        struct span log = buffer_span(&result->streams[i].text);
        size_t most = (size_t)4 * DETAIL_CHARACTERS;

        utf8_add_repaired(&text, span_after(log, log.size > most ? log.size - most : 0));
    }

    start = text.size;
    for (size_t characters = 0; start > 0 && characters < DETAIL_CHARACTERS;) {
        char *byte = &text.data[--start];

        /* No database stores a NUL. */
        if (*byte == '\0')
            *byte = ' ';
        characters += (*byte & 0xc0) != 0x80;
    }
    return json_string(text.failed ? "" : buffer_string(&text) + start);
}

static void
fail(struct installer *installer, const char *code, const char *message)
{
    metrics_count(METRICS_BUILD_FAILED);
    log_line(LEVEL_NOTICE, "the build %.12s failed: %s", installer->key, message);
    report(installer, json_pack("{s:s, s:s, s:s, s:s, s:o}", "key", installer->key, "buildStatus",
                                "failed", "errorCode", code, "errorMessage", message, "errorDetail",
                                end_of_log(&installer->run.result)));
    end(installer, message);
}

static void
stage(struct subtask *subtask, struct buffer *product)
{
    struct installer *installer = OWNER_OF(subtask, struct installer, staging);

    if (image_stage(&installer->draft, installer->jail->tmp, INSTALLED,
                    json_object_get(installer->answer, "provides")))
        return;

    log_line(LEVEL_ERROR, "cannot keep the build %s: %s", installer->name.text, strerror(errno));
    product->failed = true;
}

static void
on_staged(struct subtask *subtask, int product)
{
    struct installer *installer = OWNER_OF(subtask, struct installer, staging);
    AUTO_FD int done = product;

    if (done >= 0 && image_publish(&installer->draft, &installer->name))
        succeed(installer);
    else
        fail(installer, "install_failed",
             "The packages are too large, or the server's disk is full.");
}

/* An install script could have written the answer, so only these codes pass. */
static const char *
code_in(const json_t *answer)
{
    static const char *const codes[] = {
        "package_not_found", "version_not_found", "resolution_conflict",
        "rate_limited",      "build_timeout",
    };

    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strcmp(text_in(answer, "errorCode"), codes[i]) == 0)
            return codes[i];
    }
    return "install_failed";
}

static void
on_installed(struct run *run)
{
    static const struct subtask_kind staging_kind = {stage, on_staged};
    static const struct jail_events ignored;
    struct installer *installer = OWNER_OF(run, struct installer, run);
    struct buffer *value = &run->result.value.text;
    const int kept[] = {installer->jail->tmp, host.state};

    installer->draft = image_new_draft();
    installer->jail->events = &ignored;
    channel_queue(peer_out(&installer->jail->init), FRAME_PAUSE, 0, NO_BYTES);
    if (value->size <= FRAME_MAX_NOTE)
        installer->answer = json_loadb(value->data, value->size, 0, NULL);

    /* pip calls a refused login a missing package. */
    struct buffer *fault = &installer->jail->proxy.registry_fault;
    if (fault->size > 0)
        buffer_printf(&run->result.streams[STREAM_ERR].text, "\n%s\n", buffer_string(fault));

    if (run->is_lost)
        fail(installer, "install_failed", "The server lost the build, and its error log says why.");
    else if (run->result.status == RUN_TIMEOUT)
        fail(installer, "build_timeout", "The build took longer than ten minutes.");
    else if (run->result.status == RUN_MEMORY)
        fail(installer, "install_failed", "The build ran out of memory.");
    else if (*text_in(installer->answer, "errorMessage") && fault->size > 0)
        fail(installer, "install_failed", buffer_string(fault));
    else if (*text_in(installer->answer, "errorMessage"))
        fail(installer, code_in(installer->answer), text_in(installer->answer, "errorMessage"));
    else if (!json_is_array(json_object_get(installer->answer, "provides")))
        fail(installer, "install_failed", "The installer ended without a result.");
    else if (!subtask_start(&installer->staging, &staging_kind, kept, COUNT_OF(kept)))
        on_staged(&installer->staging, -1);
}

static void
on_jail(struct waiter *waiter, struct jail *jail)
{
    static const struct run_handler handler = {on_installed};
    struct installer *installer = OWNER_OF(waiter, struct installer, waiter);

    installer->jail = jail;
    if (!jail) {
        fail(installer, "install_failed", "No jail can be built; the server's error log says why.");
        return;
    }

    installer->name = image_name_of(installer->key, runtime_version(jail->runtime));

    if (image_exists(&installer->name)) {
        succeed(installer);
        return;
    }

    log_debug("build %.12s: running in %s", installer->key, jail->name);
    report_building(installer);
    run_start(&installer->run, &installer->request, jail,
              &(struct run_terms){&installer->request.limits}, &handler);
}

/* The catalogue names a registry, and only the configuration has its credentials. */
static json_t *
configured_for(const json_t *set)
{
    size_t index;
    json_t *entry;

    json_array_foreach (settings.installers, index, entry) {
        if (json_equal(json_object_get(json_object_get(entry, "runtime"), "language"),
                       json_object_get(set, "language")) &&
            json_equal(json_object_get(json_object_get(entry, "registry"), "url"),
                       json_object_get(set, "registry")))
            return entry;
    }
    return NULL;
}

/* A run like any other, with limits of its own and a way to the registry. */
static bool
write_request(struct installer *installer, json_t *registry)
{
    AUTO_BUFFER struct buffer policy = {0};
    struct request *request = &installer->request;
    json_t *limits = json_pack("{s:i, s:i, s:I, s:i, s:I, s:i}", "timeMs", BUILD_MS, "cpuMs",
                               BUILD_MS, "memory", BUILD_MEMORY, "processes", BUILD_PROCESSES,
                               "disk", 2 * (json_int_t)IMAGE_MAX_BYTES, "output", BUILD_OUTPUT);

    buffer_add_json_new(&policy,
                        json_pack("{s:[O], s:o, s:O, s:O}", "runtimes", installer->runtime,
                                  "limits", limits, "network", json_object_get(registry, "hosts"),
                                  "registry", registry));
    request->policy = policy_get(buffer_span(&policy));
    request->runtime = request->policy ? request->policy->runtimes : NULL;
    if (!request->runtime || !request->runtime->language->installer)
        return false;

    request->limits = request->policy->limits;
    buffer_add_string(&request->code, request->runtime->language->installer);
    buffer_add_json_new(&request->body_bytes,
                        json_pack("{s:O, s:o}", "dependencies",
                                  json_object_get(installer->set, "dependencies"), "registry",
                                  proxy_registry_url(registry)));
    request->body = buffer_span(&request->body_bytes);

    json_t *tree = json_pack("[[], {}]");
    request->spec = (struct job_spec){
        .user = "",
        .params.size = request->body.size,
        .tools = json_array_get(tree, 0),
        .env = json_array_get(tree, 1),
        .tree = tree,
    };
    return tree && !request->body_bytes.failed;
}

static void
begin(struct installer *installer)
{
    json_t *entry = configured_for(installer->set);

    if (!entry || !write_request(installer, json_object_get(entry, "registry"))) {
        fail(installer, "install_failed",
             "This server no longer has the registry of this sandbox; save it again.");
        return;
    }

    const struct policy_runtime *runtime = installer->request.runtime->bare;
    struct jail_config config = pool_config(installer->request.policy, runtime, true);

    installer->is_at_work = true;
    installer->waiter = (struct waiter){.is_one_off = true, .on_jail = on_jail};
    pool_wait(&installer->waiter, runtime, &config);
}

/* For the workspace of `peer`, or for all. */
static size_t
count_at_work(const struct installer *peer)
{
    size_t count = 0;

    LIST_EACH (installer, &installers, struct installer, node) {
        count += installer->is_at_work && (!peer || strcmp(text_in(installer->set, "workspace"),
                                                           text_in(peer->set, "workspace")) == 0);
    }
    return count;
}

/* The workspace with the fewest builds at work goes next. */
static void
dispatch(struct timer *timer)
{
    struct installer *next = NULL;
    size_t fewest = MAX_AT_WORK_PER_WORKSPACE;

    if (count_at_work(NULL) == MAX_AT_WORK)
        return;

    LIST_EACH (installer, &installers, struct installer, node) {
        size_t count = installer->is_at_work || fewest == 0 ? fewest : count_at_work(installer);

        if (count < fewest) {
            next = installer;
            fewest = count;
        }
    }
    if (next) {
        timer_start(timer, 0, dispatch);
        begin(next);
    }
}

/* With a NULL `runtime`, for any. */
static struct installer *
find(const json_t *set, const json_t *runtime)
{
    LIST_EACH (installer, &installers, struct installer, node) {
        if (strcmp(installer->key, text_in(set, "key")) == 0 &&
            (!runtime || json_equal(json_object_get(installer->runtime, "path"),
                                    json_object_get(runtime, "path"))))
            return installer;
    }
    return NULL;
}

static struct installer *
add(json_t *set, const json_t *runtime)
{
    struct installer *installer = allocate(sizeof *installer);

    installer->set = json_incref(set);
    installer->key = text_in(set, "key");
    installer->wanted_us = now_us();
    installer->runtime = json_deep_copy(runtime);
    request_init(&installer->request);
    list_init(&installer->watchers);
    list_append(&installers, &installer->node);
    timer_start(&dispatch_timer, 0, dispatch);
    return installer;
}

void
installer_start(json_t *set, const struct policy_runtime *runtime, struct install_watcher *watcher)
{
    json_auto_t *description = json_loads(runtime->key, 0, NULL);
    struct installer *installer = find(set, description);

    if (!installer)
        installer = add(set, description);
    list_append(&installer->watchers, &watcher->node);
}

void
installer_ensure(json_t *set, bool renews_lease)
{
    /* Another machine that shares the store may have the registry. */
    json_t *entry = configured_for(set);
    const struct installer *under_way = find(set, NULL);

    if (under_way && under_way->jail && renews_lease)
        report_building(under_way);
    else if (entry && !under_way)
        add(set, json_object_get(entry, "runtime"));
}

void
installers_keep_only(const json_t *keys, uint64_t asked_us)
{
    LIST_EACH (installer, &installers, struct installer, node) {
        if (installer->wanted_us < asked_us && !json_object_get(keys, installer->key))
            end(installer, "The sandbox was changed or deleted.");
    }
}
