#include "helper/settings.h"

#include "helper/catalogue.h"
#include "helper/host.h"
#include "helper/log.h"
#include "helper/pool.h"
#include "helper/store.h"
#include "helper/store_place.h"
#include "helper/upkeep.h"
#include "jail/landlock.h"

#include <sched.h>
#include <unistd.h>

/* Runs spend much of their time waiting for tools, so there are more of them than CPUs. */
#define RUNNING_PER_CPU 8
#define MIN_RUNNING     16
#define QUEUE_PER_CPU   128
#define WAIT_MS         30000

/* Twice what one takes, so that sessions leave half the descriptors to runs and spares. */
#define DESCRIPTORS_PER_SESSION 16
#define MAX_SESSIONS            4096

struct settings settings;

static uint64_t
number_or(const json_t *pool, const char *key, uint64_t otherwise)
{
    const json_t *value = json_object_get(pool, key);

    return json_is_integer(value) ? (uint64_t)json_integer_value(value) : otherwise;
}

static void
size_pool(const json_t *pool)
{
    cpu_set_t allowed;
    uint64_t ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    uint64_t running = cpus * RUNNING_PER_CPU < MIN_RUNNING ? MIN_RUNNING : cpus * RUNNING_PER_CPU;

    settings.cpus = cpus;
    settings.running = number_or(pool, "running", running);
    settings.queue = number_or(pool, "queue", cpus * QUEUE_PER_CPU);
    settings.per_user = number_or(pool, "perUser", running + cpus * QUEUE_PER_CPU / 2);
    settings.wait_ms = number_or(pool, "waitMs", WAIT_MS);
    settings.memory = number_or(pool, "memory", ram / 2);
    settings.sessions = (uint64_t)sysconf(_SC_OPEN_MAX) / DESCRIPTORS_PER_SESSION;
    if (settings.sessions > MAX_SESSIONS)
        settings.sessions = MAX_SESSIONS;

    /* Left to the machine, a quarter of the places stay free of any one user's long runs. */
    settings.running_per_user = number_or(pool, "running", running - running / 4);
}

const char *
settings_obstacle(void)
{
    if (host.why_no_jails.size > 0)
        return buffer_string(&host.why_no_jails);
    if (settings.need_cgroups && !settings.use_cgroups)
        return "miniapp_cgroup is required, and the helper has no cgroup of its own: start nginx "
               "as root on cgroup v1, or in a service with Delegate=yes on v2";
    return NULL;
}

static void
report_isolation(bool cgroups_wanted)
{
    /* nginx's default log level, which Debian keeps, hides warnings. */
    if (!settings.use_cgroups)
        log_line(cgroups_wanted ? LEVEL_ERROR : LEVEL_WARN,
                 "without cgroups, memory and cpu are sampled and can be overshot: %s",
                 cgroups_wanted ? buffer_string(&host.why_no_cgroups) : "miniapp_cgroup is off");
    if (landlock_version() == 0)
        log_line(LEVEL_WARN, "this kernel has no Landlock; jails have every other layer");
    if (settings_obstacle())
        log_line(LEVEL_ERROR, "no jail can be built: %s", settings_obstacle());
}

static void
adopt(json_t *hello, const char *cgroup)
{
    size_t index;
    const json_t *text;

    json_decref(settings.hidden);
    settings.hidden = json_pack("[s]", host.state_path);
    json_array_extend(settings.hidden, json_object_get(hello, "hidden"));

    json_decref(settings.store);
    settings.store = store_place(json_object_get(hello, "store"));
    json_decref(settings.builders);
    settings.builders = json_incref(json_object_get(hello, "builders"));
    store_prepare();

    settings.need_cgroups = strcmp(cgroup, "required") == 0;
    settings.use_cgroups = strcmp(cgroup, "off") != 0 && host.cgroups.version != 0;
    size_pool(json_object_get(hello, "pool"));
    report_isolation(strcmp(cgroup, "off") != 0);

    pool_renew();
    catalogue_forget();
    upkeep_reconcile();
    json_array_foreach (json_object_get(hello, "policies"), index, text) {
        struct policy *policy =
            policy_get((struct span){json_string_value(text), json_string_length(text)});

        if (policy)
            pool_keep_warm(policy);
        policy_put(policy);
    }
}

bool
settings_apply(struct span text)
{
    json_auto_t *hello = json_loadb(text.data, text.size, 0, NULL);
    json_int_t generation;
    const char *cgroup;

    if (json_unpack(hello, "{s:I, s:s}", "generation", &generation, "cgroup", &cgroup) != 0)
        return false;

    if (generation > settings.generation) {
        settings.generation = generation;
        adopt(hello, cgroup);
    }
    return true;
}
