#include "helper/clients/proxy.h"

#include "base/file.h"
#include "helper/core/log.h"
#include "protocol/jail.h"
#include "protocol/origin.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#define MAX_LOGGED 20

#define LOOPBACK_HOSTS "localhost,127.0.0.1,::1"

static void
give_up(struct proxy *proxy, const char *reason)
{
    log_line(LEVEL_ERROR, "a run has no network, as miniapp-proxy failed: %s", reason);
    program_kill(&proxy->process);
    proxy->has_failed = true;
    watch_set(&proxy->listener, EPOLLIN);
}

static void
on_proxy_frame(struct peer *peer, struct frame *frame)
{
    struct proxy *proxy = OWNER_OF(peer, struct proxy, process.peer);
    const char *line = buffer_string(&frame->payload);

    if (frame->type == FRAME_FAILED) {
        give_up(proxy, line);
    } else if (frame->type == FRAME_REGISTRY_FAULT) {
        proxy->registry_fault.size = 0;
        buffer_printf(&proxy->registry_fault, "%s.", line);
    } else if (proxy->logged < MAX_LOGGED) {
        log_line((enum log_level)frame->id, "network, user \"%s\": %s%s",
                 buffer_string(&proxy->user), line,
                 ++proxy->logged == MAX_LOGGED ? " (no more are logged for this run)" : "");
    }
}

static void
on_proxy_end(struct peer *peer, bool broken)
{
    (void)broken;
    give_up(OWNER_OF(peer, struct proxy, process.peer), "it is gone");
}

static const struct peer_kind proxy_kind = {
    .rules =
        (const struct frame_rule[]){
            {FRAME_LOG, FRAME_MAX_NOTE, 0},
            {FRAME_REGISTRY_FAULT, FRAME_MAX_NOTE, 0},
            {FRAME_FAILED, FRAME_MAX_NOTE, 0},
            {0},
        },
    .on_frame = on_proxy_frame,
    .on_end = on_proxy_end,
};

static void
start_proxy(struct proxy *proxy)
{
    int copy = fcntl(proxy->listener.fd, F_DUPFD_CLOEXEC, 0);

    if (copy < 0 || !program_start(&proxy->process, "miniapp-proxy", 0, &proxy_kind)) {
        give_up(proxy, strerror(errno));
        fd_close(&copy);
        return;
    }
    watch_set(&proxy->listener, 0);
    channel_queue_fds(peer_out(&proxy->process.peer), FRAME_EGRESS, 0, buffer_span(&proxy->terms),
                      &copy, 1);
}

/* Without a proxy, a caller is not left to wait for its time limit. */
static void
turn_away(struct watch *listener)
{
    int caller = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);

    if (caller < 0 && errno != EAGAIN)
        watch_set(listener, 0);
    fd_close(&caller);
}

static void
on_caller(struct watch *listener, uint32_t events)
{
    struct proxy *proxy = OWNER_OF(listener, struct proxy, listener);

    (void)events;
    if (proxy->terms.size == 0)
        watch_set(listener, 0);
    else if (proxy->has_failed)
        turn_away(listener);
    else
        start_proxy(proxy);
}

void
proxy_open(struct proxy *proxy, int listener)
{
    watch_open(&proxy->listener, listener, on_caller);
}

static bool
names_loopback(const json_t *rules)
{
    size_t index;
    const json_t *item;
    struct network_rule rule;
    const struct destination *named = &rule.destination;

    json_array_foreach (rules, index, item) {
        if (!network_rule_parse(span_of_json(item), &rule) &&
            (strcmp(named->host, "localhost") == 0 || strcmp(named->host, "127.0.0.1") == 0 ||
             IN6_IS_ADDR_LOOPBACK(&named->address)))
            return true;
    }
    return false;
}

/* Clients differ in which spelling they read. */
static void
set_both(json_t *environment, const char *lower, const char *upper, const char *value)
{
    json_object_set_new(environment, lower, json_string(value));
    json_object_set_new(environment, upper, json_string(value));
}

static void
add_variables(json_t *environment, const json_t *rules)
{
    set_both(environment, "http_proxy", "HTTP_PROXY", JAIL_PROXY_URL);
    set_both(environment, "https_proxy", "HTTPS_PROXY", JAIL_PROXY_URL);

    /* Loopback is the jail's own, unless the configuration speaks of the server's. */
    if (!names_loopback(rules) && !json_object_get(environment, "no_proxy") &&
        !json_object_get(environment, "NO_PROXY"))
        set_both(environment, "no_proxy", "NO_PROXY", LOOPBACK_HOSTS);
}

void
proxy_begin_run(struct proxy *proxy, struct request *request)
{
    if (!watch_is_open(&proxy->listener))
        return;

    if (proxy->terms.size == 0) {
        json_auto_t *terms = json_pack("{s:O*, s:O*}", "network", request->policy->network,
                                       "registry", request->policy->registry);

        buffer_add_json(&proxy->terms, terms);
        buffer_add_string(&proxy->user, request->spec.user);
    }
    proxy->logged = 0;
    proxy->has_failed = false;
    if (!peer_is_open(&proxy->process.peer))
        watch_set(&proxy->listener, EPOLLIN);

    add_variables(request->spec.env, request->policy->network);
}

void
proxy_close(struct proxy *proxy)
{
    program_kill(&proxy->process);
    watch_close(&proxy->listener);
    buffer_free(&proxy->terms);
    buffer_free(&proxy->user);
    buffer_free(&proxy->registry_fault);
}

json_t *
proxy_registry_url(const json_t *registry)
{
    const char *url = text_in(registry, "url");
    struct origin origin;
    size_t size = origin_parse(span_of(url), &origin);

    if (size == 0 || !origin.is_secure || !json_object_get(registry, "authorization"))
        return json_string(url);
    return json_sprintf("http://%s:%u%s", origin.destination.host, origin.destination.port,
                        url + size);
}
