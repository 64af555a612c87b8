#include "helper/sandboxes/resolve.h"

#include "helper/sandboxes/reconcile.h"
#include "json/walk.h"

/* The runtime that the set is built for, or NULL. A shell starts those of the other languages. */
static const struct policy_runtime *
runtime_for(const struct resolve *resolve, const json_t *set)
{
    const struct request *request = resolve->request;
    const struct policy_runtime *runtime =
        policy_runtime(request->policy, text_in(set, "language"));

    return request->runtime->language->is_shell || runtime == request->runtime ? runtime : NULL;
}

/* A location's default is only for the runs that can use it. */
static bool
needs_no_image(const struct resolve *resolve, const json_t *set)
{
    return runtime_for(resolve, set) ? !*text_in(set, "key")
                                     : resolve->request->spec.sandbox_is_default;
}

static bool
take_image(struct resolve *resolve, const json_t *set, const struct runtime *runtime)
{
    struct image_name name = image_name_of(text_in(set, "key"), runtime_version(runtime));

    resolve->image = image_get(&name);
    return resolve->image != NULL;
}

bool
resolve_at_once(struct resolve *resolve)
{
    const struct job_spec *spec = &resolve->request->spec;
    const json_t *set = catalogue_recall(spec->workspace, spec->sandbox);
    const struct policy_runtime *wanted = set ? runtime_for(resolve, set) : NULL;
    const struct runtime *runtime = wanted ? runtime_find(wanted) : NULL;

    return set && (needs_no_image(resolve, set) || (runtime && take_image(resolve, set, runtime)));
}

/* A shell may never start the language of the location's default, so it runs all the same. */
static bool
is_optional(const struct resolve *resolve)
{
    return resolve->request->spec.sandbox_is_default &&
           resolve->request->runtime->language->is_shell;
}

static void
go_without(struct resolve *resolve, const struct refusal *refusal)
{
    resolve->on_resolved(resolve, is_optional(resolve) ? NULL : refusal);
}

__attribute__((format(printf, 3, 4))) static void
refuse(struct resolve *resolve, const char *code, const char *format, ...)
{
    AUTO_BUFFER struct buffer message = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    go_without(resolve, &(struct refusal){409, code, buffer_span(&message)});
}

static void
refuse_as_failed(struct resolve *resolve, const char *why)
{
    refuse(resolve, "sandbox_failed", "The sandbox failed to build. %s", why);
}

static void learn_version(struct resolve *resolve);

static void
on_built(struct install_watcher *watcher, const char *failure)
{
    struct resolve *resolve = OWNER_OF(watcher, struct resolve, watcher);

    if (failure)
        refuse_as_failed(resolve, failure);
    else
        learn_version(resolve);
}

static void
find_image(struct resolve *resolve, const struct runtime *runtime)
{
    if (take_image(resolve, resolve->set, runtime)) {
        resolve->on_resolved(resolve, NULL);
    } else if (strcmp(text_in(resolve->set, "buildStatus"), "failed") == 0 &&
               !reconcile_is_untried(text_in(resolve->set, "key"))) {
        refuse_as_failed(resolve, text_in(resolve->set, "errorMessage"));
    } else if (resolve->watcher.on_built) {
        refuse_as_failed(resolve, "The interpreter has changed on disk; reload nginx.");
    } else {
        resolve->watcher.on_built = on_built;
        installer_start(resolve->set, runtime_for(resolve, resolve->set), &resolve->watcher);
        if (is_optional(resolve)) {
            list_remove(&resolve->watcher.node);
            resolve->on_resolved(resolve, NULL);
        }
    }
}

static void
on_spare(struct waiter *waiter, struct jail *jail)
{
    struct resolve *resolve = OWNER_OF(waiter, struct resolve, waiter);

    if (jail)
        find_image(resolve, jail->runtime);
    else
        go_without(resolve, &no_jail_refusal);
}

/* Only an interpreter that has started has told its version. */
static void
learn_version(struct resolve *resolve)
{
    const struct policy_runtime *wanted = runtime_for(resolve, resolve->set);
    const struct runtime *runtime = runtime_find(wanted);
    struct jail_config config = pool_usual_config(resolve->request->policy, wanted);

    resolve->waiter = (struct waiter){.only_looks = true, .on_jail = on_spare};
    if (runtime)
        find_image(resolve, runtime);
    else
        pool_wait(&resolve->waiter, wanted, &config);
}

static void
on_answer(struct question *question, struct frame *frame)
{
    struct resolve *resolve = OWNER_OF(question, struct resolve, question);
    const struct job_spec *spec = &resolve->request->spec;
    json_auto_t *reply = catalogue_reply(frame);

    resolve->set = json_incref(json_object_get(reply, "set"));
    if (!resolve->set) {
        struct refusal refusal =
            catalogue_refusal(frame && frame->type == FRAME_REFUSAL ? frame : NULL);

        go_without(resolve, &refusal);
        return;
    }

    catalogue_remember(spec->workspace, spec->sandbox, resolve->set, resolve->asked_us);

    if (needs_no_image(resolve, resolve->set))
        resolve->on_resolved(resolve, NULL);
    else if (!runtime_for(resolve, resolve->set))
        refuse(resolve, "sandbox_language", "The sandbox is for %s, not for %s.",
               text_in(resolve->set, "language"), resolve->request->runtime->language->name);
    else
        learn_version(resolve);
}

void
resolve_start(struct resolve *resolve)
{
    const struct job_spec *spec = &resolve->request->spec;

    resolve->asked_us = now_us();
    catalogue_ask(&resolve->question, (struct store_caller){spec->user, spec->workspace},
                  json_pack("{s:s, s:s}", "operation", "find", "name", spec->sandbox), on_answer);
}

static bool
shadows_preloads(const struct image *image, const struct runtime *runtime)
{
    struct span loaded = jtext_member(buffer_span(&runtime->description), "modules");
    struct jtext_cursor cursor = jtext_enter(loaded.size > 0 ? loaded : span_of("[]"));
    size_t index;
    const json_t *name;

    for (struct span module; jtext_next_element(&cursor, &module);) {
        json_array_foreach (image->provides, index, name) {
            if (json_is_string(name) && jtext_string_is(module, json_string_value(name)))
                return true;
        }
    }
    return false;
}

const struct policy_runtime *
resolve_runtime(const struct resolve *resolve)
{
    const struct policy_runtime *wanted = resolve->request->runtime;
    const struct runtime *runtime = runtime_find(wanted);

    return !resolve->image || (runtime && !shadows_preloads(resolve->image, runtime))
               ? wanted
               : wanted->bare;
}

void
resolve_clear(struct resolve *resolve)
{
    store_cancel(&resolve->question);
    pool_withdraw(&resolve->waiter);
    list_remove(&resolve->watcher.node);
    image_put(resolve->image);
    json_decref(resolve->set);
}
