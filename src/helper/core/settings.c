#include "helper/core/settings.h"

#include "helper/core/host.h"

#include <sched.h>
#include <sys/param.h>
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

void
settings_size_pool(const json_t *pool)
{
    cpu_set_t allowed;
    uint64_t ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;

    cgroup_narrow_to_limits(&ram, &cpus);

    uint64_t running = MAX(cpus * RUNNING_PER_CPU, MIN_RUNNING);

    settings.cpus = cpus;
    settings.running = number_or(pool, "running", running);
    settings.queue = number_or(pool, "queue", cpus * QUEUE_PER_CPU);
    settings.per_user =
        number_or(pool, "perUser",
                  MAX(settings.running + settings.queue / 2, running + cpus * QUEUE_PER_CPU / 2));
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
