#include "helper/server/discovery.h"

#include "helper/jail/pool.h"

#include <stdlib.h>

struct description {
    struct rpc rpc;
    struct policy *policy;
    struct waiter waiter;
    json_t *languages;
    bool has_any;
};

static void
ask_next(struct description *description)
{
    struct connection *connection = description->rpc.connection;
    const struct policy *policy = description->policy;
    size_t done = json_array_size(description->languages);

    if (done < policy->runtime_count) {
        struct jail_config config = pool_usual_config(policy, &policy->runtimes[done]);

        pool_wait(&description->waiter, &policy->runtimes[done], &config);
        return;
    }

    if (!description->has_any) {
        connection_refuse(connection, &no_jail_refusal);
        return;
    }

    struct buffer body = {0};
    buffer_add_json(&body, description->languages);
    connection_reply(connection, &body);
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
on_jail(struct waiter *waiter, struct jail *jail)
{
    struct description *description = OWNER_OF(waiter, struct description, waiter);
    size_t done = json_array_size(description->languages);
    json_t *entry = jail ? entry_for(jail->runtime)
                         : json_pack("{s:s, s:n, s:[], s:b}", "name",
                                     description->policy->runtimes[done].language->name, "version",
                                     "packages", "unavailable", true);

    description->has_any |= jail != NULL;
    if (json_array_append_new(description->languages, entry) == 0)
        ask_next(description);
    else
        connection_refuse(description->rpc.connection, &no_jail_refusal);
}

static void
on_discovery_end(struct rpc *rpc)
{
    struct description *description = OWNER_OF(rpc, struct description, rpc);

    pool_withdraw(&description->waiter);
    json_decref(description->languages);
    policy_put(description->policy);
    free(description);
}

void
discovery_start(struct connection *connection, struct policy *policy)
{
    struct description *description = allocate(sizeof *description);

    description->rpc = (struct rpc){.connection = connection, .on_end = on_discovery_end};
    description->waiter = (struct waiter){.only_looks = true, .on_jail = on_jail};
    description->policy = policy;
    description->languages = json_array();
    connection->rpc = &description->rpc;
    ask_next(description);
}
