#include "helper/server/discovery.h"

#include "helper/jail/pool.h"

#include <stdlib.h>

struct description {
    struct errand errand;
    struct policy *policy;
    struct claim claim;
    json_t *languages;
};

static void
ask_next(struct description *description)
{
    struct link *link = description->errand.link;
    const struct policy *policy = description->policy;
    size_t done = json_array_size(description->languages);

    if (done < policy->runtime_count) {
        struct jail_shape shape = pool_usual_shape(policy, &policy->runtimes[done]);

        pool_claim(&description->claim, &policy->runtimes[done], &shape);
        return;
    }

    struct buffer body = {0};
    buffer_add_json(&body, description->languages);
    link_reply(link, 200, &body);
}

static json_t *
entry_for(const struct runtime *runtime)
{
    json_auto_t *said = json_loadb(runtime->description.data, runtime->description.size, 0, NULL);

    return json_pack("{s:s, s:O?, s:O?}", "name", runtime->language->name, "version",
                     json_object_get(said, "version"), "packages",
                     json_object_get(said, "packages"));
}

static void
on_cell(struct claim *claim, struct cell *cell)
{
    struct description *description = OWNER_OF(claim, struct description, claim);

    if (cell && json_array_append_new(description->languages, entry_for(cell->runtime)) == 0)
        ask_next(description);
    else
        link_refuse_for_no_jail(description->errand.link);
}

static void
on_end(struct errand *errand)
{
    struct description *description = OWNER_OF(errand, struct description, errand);

    pool_withdraw(&description->claim);
    json_decref(description->languages);
    policy_put(description->policy);
    free(description);
}

void
describe_start(struct link *link, struct policy *policy)
{
    struct description *description = allocate(sizeof *description);

    description->errand = (struct errand){.link = link, .on_end = on_end};
    description->claim = (struct claim){.only_looks = true, .on_cell = on_cell};
    description->policy = policy_hold(policy);
    description->languages = json_array();
    link->errand = &description->errand;
    ask_next(description);
}
