#include "helper/sandboxes/resolve.h"

#include "helper/sandboxes/lease.h"
#include "json/walk.h"

static bool
has_language(const struct fetch *fetch, const json_t *set)
{
    return strcmp(text_in(set, "language"), fetch->request->runtime->language->name) == 0;
}

/* A location's default is only for the runs in its own language. */
static bool
needs_no_build(const struct fetch *fetch, const json_t *set)
{
    return has_language(fetch, set)
               ? !*text_in(set, "key")
               : json_is_true(json_object_get(fetch->request->run, "sandboxIsDefault"));
}

static bool
take_build(struct fetch *fetch, const json_t *set, const struct runtime *runtime)
{
    struct build_name name = build_name_of(text_in(set, "key"), runtime_version(runtime));

    fetch->build = builds_get(&name);
    return fetch->build != NULL;
}

bool
fetch_at_once(struct fetch *fetch)
{
    const json_t *run = fetch->request->run;
    const json_t *set = catalogue_recall(text_in(run, "workspace"), text_in(run, "sandbox"));
    const struct runtime *runtime = runtime_find(fetch->request->runtime);

    return set && (needs_no_build(fetch, set) ||
                   (has_language(fetch, set) && runtime && take_build(fetch, set, runtime)));
}

static void
refuse_as_failed(struct fetch *fetch, const char *why)
{
    link_refuse(fetch->link, 409, "sandbox_failed", "The sandbox failed to build. %s", why);
}

static void learn_version(struct fetch *fetch);

static void
on_built(struct build_watcher *watcher, const char *failure)
{
    struct fetch *fetch = OWNER_OF(watcher, struct fetch, watcher);

    if (failure)
        refuse_as_failed(fetch, failure);
    else
        learn_version(fetch);
}

static void
find_build(struct fetch *fetch, const struct runtime *runtime)
{
    if (take_build(fetch, fetch->set, runtime)) {
        fetch->on_fetched(fetch);
    } else if (strcmp(text_in(fetch->set, "buildStatus"), "failed") == 0 &&
               !duty_is_untried(text_in(fetch->set, "key"))) {
        refuse_as_failed(fetch, text_in(fetch->set, "errorMessage"));
    } else if (fetch->watcher.on_built) {
        refuse_as_failed(fetch, "The interpreter has changed on disk; reload nginx.");
    } else {
        fetch->watcher.on_built = on_built;
        builder_start(fetch->set, fetch->request->runtime, &fetch->watcher);
    }
}

static void
on_spare(struct claim *claim, struct cell *cell)
{
    struct fetch *fetch = OWNER_OF(claim, struct fetch, claim);

    if (cell)
        find_build(fetch, cell->runtime);
    else
        link_refuse_for_no_jail(fetch->link);
}

/* Only an interpreter that has started has told its version. */
static void
learn_version(struct fetch *fetch)
{
    const struct request *request = fetch->request;
    const struct runtime *runtime = runtime_find(request->runtime);
    struct jail_shape shape = pool_usual_shape(request->policy, request->runtime);

    fetch->claim = (struct claim){.only_looks = true, .on_cell = on_spare};
    if (runtime)
        find_build(fetch, runtime);
    else
        pool_claim(&fetch->claim, request->runtime, &shape);
}

static void
on_answer(struct question *question, struct frame *frame)
{
    struct fetch *fetch = OWNER_OF(question, struct fetch, question);
    const json_t *run = fetch->request->run;
    struct catalogue_answer answer = catalogue_read(frame);
    struct buffer refusal = {0};

    fetch->set = catalogue_member(&answer, "set");
    if (!fetch->set) {
        buffer_add(&refusal, answer.reply);
        link_reply(fetch->link, answer.status, &refusal);
        return;
    }

    catalogue_remember(text_in(run, "workspace"), text_in(run, "sandbox"), fetch->set,
                       fetch->asked_us);

    if (needs_no_build(fetch, fetch->set))
        fetch->on_fetched(fetch);
    else if (!has_language(fetch, fetch->set))
        link_refuse(fetch->link, 409, "sandbox_language", "The sandbox is for %s, not for %s.",
                    text_in(fetch->set, "language"), fetch->request->runtime->language->name);
    else
        learn_version(fetch);
}

void
fetch_start(struct fetch *fetch)
{
    const json_t *run = fetch->request->run;

    fetch->asked_us = now_us();
    catalogue_ask(&fetch->question, run,
                  json_pack("{s:s, s:s}", "operation", "find", "name", text_in(run, "sandbox")),
                  on_answer);
}

static bool
shadows_preloads(const struct build *build, const struct runtime *runtime)
{
    struct span loaded = jtext_member(buffer_span(&runtime->description), "modules");
    struct jtext_cursor cursor = jtext_enter(loaded.size > 0 ? loaded : span_of("[]"));
    size_t index;
    const json_t *name;

    for (struct span module; jtext_next_element(&cursor, &module);) {
        json_array_foreach (build->provides, index, name) {
            if (json_is_string(name) && jtext_string_is(module, json_string_value(name)))
                return true;
        }
    }
    return false;
}

const struct policy_runtime *
fetch_runtime(const struct fetch *fetch)
{
    const struct policy_runtime *wanted = fetch->request->runtime;
    const struct runtime *runtime = runtime_find(wanted);

    return !fetch->build || (runtime && !shadows_preloads(fetch->build, runtime)) ? wanted
                                                                                  : wanted->bare;
}

void
fetch_clear(struct fetch *fetch)
{
    store_cancel(&fetch->question);
    pool_withdraw(&fetch->claim);
    list_remove(&fetch->watcher.node);
    builds_put(fetch->build);
    json_decref(fetch->set);
}
