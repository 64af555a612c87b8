#include "proxy/registry/gateway.h"

#include "base/file.h"
#include "proxy/http/dial.h"
#include "proxy/http/socket.h"
#include "proxy/registry/tls.h"

#include <sys/socket.h>

#define IDLE_SECONDS 300
#define PIECE_SIZE   ((size_t)64 * 1024)

#define FIRST_FINAL_STATUS 200

static bool
refuse_answer(struct gateway *gateway, int status, const char *fault)
{
    const struct destination *registry = &gateway->registry->origin.destination;

    return refuse(gateway->refusal, status, "The registry %s:%u %s", registry->host, registry->port,
                  fault);
}

static bool
is_sound(struct gateway *gateway, const char *fault)
{
    AUTO_BUFFER struct buffer clause = {0};

    if (!fault)
        return true;
    buffer_printf(&clause, "gave no valid response: %s", fault);
    return refuse_answer(gateway, STATUS_BAD_GATEWAY, buffer_string(&clause));
}

/* Empties the output. */
static bool
flush(struct gateway *gateway, int fd, SSL *tls)
{
    struct span rest = buffer_span(&gateway->output);

    while (rest.size > 0 && !gateway->output.failed) {
        ssize_t size =
            tls ? SSL_write(tls, rest.data, (int)rest.size) : send(fd, rest.data, rest.size, 0);

        if (size <= 0)
            return false;
        rest = span_after(rest, (size_t)size);
    }
    gateway->output.size = 0;
    return !gateway->output.failed;
}

/* Adds to the input, and returns as read(2) does. A TLS stream must end with its closing alert. */
static ssize_t
receive(struct gateway *gateway)
{
    if (!gateway->tls)
        return socket_read(gateway->server, &gateway->input, deadline_in(IDLE_SECONDS));

    char *room = buffer_reserve(&gateway->input, PIECE_SIZE);
    if (!room)
        return -1;

    int size = SSL_read(gateway->tls, room, (int)PIECE_SIZE);
    if (size <= 0)
        return SSL_get_error(gateway->tls, size) == SSL_ERROR_ZERO_RETURN ? 0 : -1;
    gateway->input.size += (size_t)size;
    return size;
}

static bool
ask(struct gateway *gateway)
{
    const struct origin *origin = &gateway->registry->origin;
    const struct timeval patience = {IDLE_SECONDS};

    if (setsockopt(gateway->server, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
        !socket_prepare(gateway->client, IDLE_SECONDS))
        return false;

    if (origin->is_secure) {
        gateway->tls = tls_connect(gateway->server, &origin->destination, gateway->refusal);
        if (!gateway->tls)
            return false;
    }
    translation_write_request(&gateway->output, gateway->registry, gateway->request);
    return flush(gateway, gateway->server, gateway->tls) ||
           is_sound(gateway, "the connection was closed");
}

/* Leaves the final head in the output, and in `end` where it ends in the input. */
static const char *
read_head(struct gateway *gateway, size_t *end)
{
    const char *fault = NULL;

    while (!fault && gateway->translation.status < FIRST_FINAL_STATUS) {
        struct span rest =
            span_after(span_first(buffer_span(&gateway->input), HEAD_MAX_SIZE), *end);
        size_t size = head_size(rest);

        if (size > 0)
            fault = translation_begin(&gateway->translation, &gateway->registry->origin,
                                      gateway->request, span_first(rest, size), &gateway->output);
        else if (gateway->input.size >= HEAD_MAX_SIZE)
            fault = "its headers are too large";
        else if (receive(gateway) <= 0)
            fault = "the connection was closed, or it took too long";
        *end += size;
    }
    return fault;
}

static bool
pass_body(struct gateway *gateway, struct span early)
{
    struct translation *translation = &gateway->translation;

    if (early.size > 0 && translation_pass(translation, early, &gateway->output))
        return false;

    while (flush(gateway, gateway->client, NULL)) {
        if (translation->has_ended)
            return true;

        gateway->input.size = 0;
        if (receive(gateway) < 0 ||
            translation_pass(translation, buffer_span(&gateway->input), &gateway->output))
            break;
    }
    return false;
}

static bool
answer(struct gateway *gateway)
{
    size_t end = 0;

    if (!is_sound(gateway, read_head(gateway, &end)))
        return false;

    /* Its own page might quote the credentials, and on a 401 pip would ask for others. */
    if (gateway->translation.status == STATUS_UNAUTHORIZED)
        return refuse_answer(gateway, STATUS_FORBIDDEN,
                             "refused the credentials in miniapp_registry (401 Unauthorized)");

    gateway->is_answered = true;
    return pass_body(gateway, span_after(buffer_span(&gateway->input), end));
}

bool
gateway_serve(struct gateway *gateway, struct allowlist allowlist)
{
    if (!translation_allows(gateway->request))
        return refuse_answer(gateway, STATUS_FORBIDDEN,
                             "takes only GET and HEAD from a build, without a body");

    gateway->server = dial(allowlist, &gateway->registry->origin.destination, gateway->refusal);
    bool is_whole = gateway->server >= 0 && ask(gateway) && answer(gateway);

    gateway->refusal->is_registry_fault = true;
    SSL_free(gateway->tls);
    fd_close(&gateway->server);
    buffer_free(&gateway->translation.rewrite.held);
    buffer_free(&gateway->input);
    buffer_free(&gateway->output);
    return is_whole;
}
