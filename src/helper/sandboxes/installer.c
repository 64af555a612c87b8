/* The steps are in this file from last to first. */

#include "helper/sandboxes/installer.h"

#include "base/file.h"
#include "base/utf8.h"
#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/jail/pool.h"
#include "helper/run/run.h"
#include "helper/core/settings.h"
#include "helper/core/metrics.h"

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

struct builder {
    struct list node;
    json_t *set;
    const char *key;
    uint64_t wanted_us;
    struct list watchers;
    bool is_at_work;

    json_t *runtime;
    struct request request;
    struct claim claim;
    struct cell *cell;
    struct build_name name;
    struct run run;
    json_t *verdict;         /* the installer's */
    struct build_name draft; /* empty until staging */
    struct task staging;
};

static struct list builders = LIST_INIT(builders);
static struct timer dispatch_timer;
static void (*reporter)(json_t *status) = json_decref;

static void dispatch(struct timer *timer);

void
builders_set_reporter(void (*report)(json_t *status))
{
    reporter = report;
}

static void
end(struct builder *builder, const char *failure)
{
    list_remove(&builder->node);
    for (struct build_watcher *watcher;
         (watcher = LIST_FIRST(&builder->watchers, struct build_watcher, node));) {
        list_remove(&watcher->node);
        watcher->on_built(watcher, failure);
    }

    task_cancel(&builder->staging);
    if (builder->draft.text[0])
        builds_discard(&builder->draft);
    run_free(&builder->run);
    pool_withdraw(&builder->claim);
    if (builder->cell)
        cell_destroy(builder->cell);
    request_clear(&builder->request);
    json_decref(builder->set);
    json_decref(builder->runtime);
    json_decref(builder->verdict);
    free(builder);
    timer_start(&dispatch_timer, 0, dispatch);
}

/* A set that is ready stays so, whatever becomes of one more build of it for this machine. */
static void
report(const struct builder *builder, json_t *status)
{
    if (strcmp(text_in(builder->set, "buildStatus"), "ready") == 0)
        json_decref(status);
    else
        reporter(status);
}

static void
succeed(struct builder *builder)
{
    if (builder->verdict)
        tally(TALLY_BUILD_READY);
    report(builder, json_pack("{s:s, s:s}", "key", builder->key, "buildStatus", "ready"));
    end(builder, NULL);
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
fail(struct builder *builder, const char *code, const char *message)
{
    tally(TALLY_BUILD_FAILED);
    log_line(LEVEL_NOTICE, "the build %.12s failed: %s", builder->key, message);
    report(builder, json_pack("{s:s, s:s, s:s, s:s, s:o}", "key", builder->key, "buildStatus",
                              "failed", "errorCode", code, "errorMessage", message, "errorDetail",
                              end_of_log(&builder->run.result)));
    end(builder, message);
}

static void
stage(struct task *task, struct buffer *product)
{
    struct builder *builder = OWNER_OF(task, struct builder, staging);

    if (builds_stage(&builder->draft, builder->cell->tmp, INSTALLED,
                     json_object_get(builder->verdict, "provides")))
        return;

    log_line(LEVEL_ERROR, "cannot keep the build %s: %s", builder->name.text, strerror(errno));
    product->failed = true;
}

static void
on_staged(struct task *task, int product)
{
    struct builder *builder = OWNER_OF(task, struct builder, staging);
    AUTO_FD int done = product;

    if (done >= 0 && builds_publish(&builder->draft, &builder->name))
        succeed(builder);
    else
        fail(builder, "install_failed",
             "The packages are too large, or the server's disk is full.");
}

/* An install script could have written the verdict, so only these codes pass. */
static const char *
code_in(const json_t *verdict)
{
    static const char *const codes[] = {
        "package_not_found", "version_not_found", "resolution_conflict",
        "rate_limited",      "build_timeout",
    };

    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strcmp(text_in(verdict, "errorCode"), codes[i]) == 0)
            return codes[i];
    }
    return "install_failed";
}

static void
on_installed(struct run *run)
{
    static const struct task_kind staging_kind = {stage, on_staged};
    static const struct cell_events deaf;
    struct builder *builder = OWNER_OF(run, struct builder, run);
    struct buffer *value = &run->result.value.text;
    const int kept[] = {builder->cell->tmp, host.state};

    builder->draft = builds_new_draft();
    builder->cell->events = &deaf;
    channel_queue(peer_out(&builder->cell->init), FRAME_PAUSE, 0, NO_BYTES);
    if (value->size <= FRAME_MAX_NOTE)
        builder->verdict = json_loadb(value->data, value->size, 0, NULL);

    /* pip calls a refused login a missing package. */
    struct buffer *fault = &builder->cell->egress.registry_fault;
    if (fault->size > 0)
        buffer_printf(&run->result.streams[STREAM_ERR].text, "\n%s\n", buffer_string(fault));

    if (run->result.status == RUN_TIMEOUT)
        fail(builder, "build_timeout", "The build took longer than ten minutes.");
    else if (run->result.status == RUN_MEMORY)
        fail(builder, "install_failed", "The build ran out of memory.");
    else if (*text_in(builder->verdict, "errorMessage") && fault->size > 0)
        fail(builder, "install_failed", buffer_string(fault));
    else if (*text_in(builder->verdict, "errorMessage"))
        fail(builder, code_in(builder->verdict), text_in(builder->verdict, "errorMessage"));
    else if (!json_is_array(json_object_get(builder->verdict, "provides")))
        fail(builder, "install_failed", "The installer ended without a result.");
    else if (!task_start(&builder->staging, &staging_kind, kept, COUNT_OF(kept)))
        on_staged(&builder->staging, -1);
}

static void
on_cell(struct claim *claim, struct cell *cell)
{
    struct builder *builder = OWNER_OF(claim, struct builder, claim);

    builder->cell = cell;
    if (!cell) {
        fail(builder, "install_failed", "No jail can be built; the server's error log says why.");
        return;
    }

    builder->name = build_name_of(builder->key, runtime_version(cell->runtime));

    if (builds_has(&builder->name)) {
        succeed(builder);
        return;
    }

    report(builder, json_pack("{s:s, s:s}", "key", builder->key, "buildStatus", "building"));
    builder->run.request = &builder->request;
    builder->run.cell = cell;
    builder->run.on_finished = on_installed;
    run_start(&builder->run, NULL);
}

/* The catalogue names a registry, and only the configuration has its credentials. */
static json_t *
configured_for(const json_t *set)
{
    size_t index;
    json_t *entry;

    json_array_foreach (settings.builders, index, entry) {
        if (json_equal(json_object_get(json_object_get(entry, "runtime"), "language"),
                       json_object_get(set, "language")) &&
            json_equal(json_object_get(json_object_get(entry, "registry"), "url"),
                       json_object_get(set, "registry")))
            return entry;
    }
    return NULL;
}

/* Takes over `tree`. */
static bool
add_frame(struct request *request, uint16_t type, json_t *tree)
{
    AUTO_FRAME struct frame frame = {.type = type};

    buffer_add_json(&frame.payload, tree);
    json_decref(tree);
    return request_add(request, &frame);
}

/* A job like any other, with limits of its own and a way to the registry. */
static bool
write_request(struct builder *builder, json_t *registry)
{
    struct request *request = &builder->request;
    json_t *limits = json_pack("{s:i, s:i, s:I, s:i, s:I, s:i, s:i, s:i}", "timeMs", BUILD_MS,
                               "cpuMs", BUILD_MS, "memory", BUILD_MEMORY, "processes",
                               BUILD_PROCESSES, "disk", 2 * (json_int_t)BUILD_MAX_BYTES, "output",
                               BUILD_OUTPUT, "artifacts", 0, "toolCalls", 0);

    if (!add_frame(request, FRAME_POLICY,
                   json_pack("{s:[O], s:o, s:[], s:[], s:O, s:O}", "runtimes", builder->runtime,
                             "limits", limits, "tools", "mounts", "network",
                             json_object_get(registry, "hosts"), "registry", registry)) ||
        !add_frame(request, FRAME_BODY,
                   json_pack("{s:O, s:o}", "dependencies",
                             json_object_get(builder->set, "dependencies"), "registry",
                             egress_registry_url(registry))) ||
        !add_frame(request, FRAME_RUN,
                   json_pack("{s:s, s:s, s:[], s:[i, I]}", "user", "", "language",
                             text_in(builder->set, "language"), "tools", "params", 0,
                             (json_int_t)request->body.size)) ||
        !request->runtime->language->installer)
        return false;

    buffer_add_string(&request->code, request->runtime->language->installer);
    return true;
}

static void
begin(struct builder *builder)
{
    json_t *entry = configured_for(builder->set);

    if (!entry || !write_request(builder, json_object_get(entry, "registry"))) {
        fail(builder, "install_failed",
             "This server no longer has the registry of this sandbox; save it again.");
        return;
    }

    const struct policy_runtime *runtime = builder->request.runtime->bare;
    struct jail_shape shape = pool_shape(builder->request.policy, runtime, true);

    builder->is_at_work = true;
    builder->claim = (struct claim){.is_one_off = true, .on_cell = on_cell};
    pool_claim(&builder->claim, runtime, &shape);
}

/* For the workspace of `peer`, or for all. */
static size_t
count_at_work(const struct builder *peer)
{
    size_t count = 0;

    LIST_EACH (builder, &builders, struct builder, node) {
        count += builder->is_at_work && (!peer || strcmp(text_in(builder->set, "workspace"),
                                                         text_in(peer->set, "workspace")) == 0);
    }
    return count;
}

/* The workspace with the fewest builds at work goes next. */
static void
dispatch(struct timer *timer)
{
    struct builder *next = NULL;
    size_t fewest = MAX_AT_WORK_PER_WORKSPACE;

    if (count_at_work(NULL) == MAX_AT_WORK)
        return;

    LIST_EACH (builder, &builders, struct builder, node) {
        size_t count = builder->is_at_work || fewest == 0 ? fewest : count_at_work(builder);

        if (count < fewest) {
            next = builder;
            fewest = count;
        }
    }
    if (next) {
        timer_start(timer, 0, dispatch);
        begin(next);
    }
}

/* With a NULL `runtime`, for any. */
static struct builder *
find(const json_t *set, const json_t *runtime)
{
    LIST_EACH (builder, &builders, struct builder, node) {
        if (strcmp(builder->key, text_in(set, "key")) == 0 &&
            (!runtime || json_equal(json_object_get(builder->runtime, "path"),
                                    json_object_get(runtime, "path"))))
            return builder;
    }
    return NULL;
}

static struct builder *
add(json_t *set, const json_t *runtime)
{
    struct builder *builder = allocate(sizeof *builder);

    builder->set = json_incref(set);
    builder->key = text_in(set, "key");
    builder->wanted_us = now_us();
    builder->runtime = json_deep_copy(runtime);
    request_init(&builder->request);
    list_init(&builder->watchers);
    list_append(&builders, &builder->node);
    timer_start(&dispatch_timer, 0, dispatch);
    return builder;
}

void
builder_start(json_t *set, const struct policy_runtime *runtime, struct build_watcher *watcher)
{
    json_auto_t *description = json_loads(runtime->key, 0, NULL);
    struct builder *builder = find(set, description);

    if (!builder)
        builder = add(set, description);
    list_append(&builder->watchers, &watcher->node);
}

void
builder_ensure(json_t *set)
{
    /* Another machine that shares the store may have the registry. */
    json_t *entry = configured_for(set);

    if (entry && !find(set, NULL))
        add(set, json_object_get(entry, "runtime"));
}

void
builders_keep_only(const json_t *keys, uint64_t asked_us)
{
    LIST_EACH (builder, &builders, struct builder, node) {
        if (builder->wanted_us < asked_us && !json_object_get(keys, builder->key))
            end(builder, "The sandbox was changed or deleted.");
    }
}
