/*
 * miniapp-proxy: one jail's way out. It is in the host's network namespace, and accepts on a
 * socket that listens in the jail's. Each connection has a thread, since resolving a name blocks.
 */

#include "base/file.h"
#include "confine/capability.h"
#include "confine/failure.h"
#include "confine/seccomp.h"
#include "protocol/channel.h"
#include "protocol/jail.h"
#include "proxy/exchange.h"
#include "proxy/registry/tls.h"

#include <errno.h>
#include <jansson.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MAX_CONNECTIONS 128
#define STACK_SIZE      ((size_t)512 * 1024)
#define RETRY_MS        20

static struct allowlist allowlist;
static struct registry registry;
static int listener;
static sem_t vacancies;
static pthread_attr_t thread_attributes;

static void
confine(void)
{
    static struct seccomp_seal seal;

    must(capability_drop_all(), "drop capabilities");
    must(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0, "hide from other processes");
    must(seccomp_load_allowlist() && seccomp_compile_seal(&seal, false, 0) &&
             seccomp_load_seal(&seal),
         "load the seccomp filters");
}

static void
adopt_rules(const json_t *list)
{
    struct network_rule *rules = calloc(json_array_size(list) + 1, sizeof *rules);
    size_t index;
    const json_t *item;

    must(list && rules, "read the rules");
    allowlist = (struct allowlist){rules, json_array_size(list)};

    json_array_foreach (list, index, item) {
        struct span rule = {json_string_value(item), json_string_length(item)};
        const char *fault = network_rule_parse(rule, &rules[index]);

        errno = 0;
        must(!fault, "read a rule: %s", fault);
    }
}

static void
adopt_registry(const json_t *entry)
{
    const char *url = json_string_value(json_object_get(entry, "url"));
    const char *authorization = json_string_value(json_object_get(entry, "authorization"));

    if (!authorization)
        return;

    errno = 0;
    must(url && origin_parse(span_of(url), &registry.origin) > 0 && !strpbrk(authorization, "\r\n"),
         "read the registry");
    must(!registry.origin.is_secure || tls_prepare(), "set up TLS");
    registry.authorization = strdup(authorization);
    must(registry.authorization != NULL, "keep the credentials");
}

static void
receive_order(void)
{
    static const struct frame_rule rules[] = {{FRAME_EGRESS, FRAME_MAX_ENVELOPE, 1}, {0}};
    AUTO_FRAME struct frame order = {0};
    struct channel helper;

    channel_init(&helper, INHERITED_FD, rules);
    must(channel_await(&helper, &order) && order.fd_count == 1, "read its order");
    channel_free(&helper);

    listener = fd_take(&order.fds[0]);

    json_auto_t *terms = json_loadb(order.payload.data, order.payload.size, 0, NULL);
    adopt_rules(json_object_get(terms, "network"));
    adopt_registry(json_object_get(terms, "registry"));
}

static void *
serve(void *argument)
{
    int client = *(int *)argument;

    free(argument);
    exchange_serve(client, allowlist, registry.authorization ? &registry : NULL);
    close(client);
    sem_post(&vacancies);
    return NULL;
}

static bool
admit_one(void)
{
    struct pollfd caller = {.fd = listener, .events = POLLIN};
    int *client = malloc(sizeof *client);
    pthread_t thread;

    if (client && poll(&caller, 1, -1) > 0 &&
        (*client = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
        if (pthread_create(&thread, &thread_attributes, serve, client) == 0)
            return true;
        close(*client);
    }
    free(client);
    return false;
}

/* Beyond the limit, connections wait in the listener's backlog. */
static _Noreturn void *
admit(void *unused)
{
    (void)unused;
    for (;;) {
        if (sem_wait(&vacancies) == 0) {
            while (!admit_one())
                poll(NULL, 0, RETRY_MS);
        }
    }
}

int
main(void)
{
    struct pollfd helper_is_gone = {.fd = INHERITED_FD, .events = POLLIN};
    pthread_t thread;

    fail_to(INHERITED_FD);
    signal(SIGPIPE, SIG_IGN);
    confine();
    receive_order();

    must(sem_init(&vacancies, 0, MAX_CONNECTIONS) == 0 &&
             (errno = pthread_attr_init(&thread_attributes)) == 0 &&
             (errno = pthread_attr_setstacksize(&thread_attributes, STACK_SIZE)) == 0 &&
             (errno = pthread_attr_setdetachstate(&thread_attributes, PTHREAD_CREATE_DETACHED)) ==
                 0 &&
             (errno = pthread_create(&thread, &thread_attributes, admit, NULL)) == 0,
         "start a thread");

    while (poll(&helper_is_gone, 1, -1) < 0)
        continue;
    _exit(0);
}
