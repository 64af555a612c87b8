#include "proxy/exchange.h"

#include "base/file.h"
#include "proxy/http/dial.h"
#include "proxy/http/relay.h"
#include "proxy/http/request.h"
#include "proxy/http/response.h"
#include "proxy/http/socket.h"
#include "proxy/registry/gateway.h"

#define CLIENT_SECONDS 30

struct exchange {
    const struct registry *registry;
    struct proxy_request request;
    struct span early; /* what arrived behind the head */
    struct destination destination;
    struct response response;
    struct refusal refusal;
    bool is_answered; /* so that no refusal can follow */
};

static bool
refuse_request(struct exchange *exchange, const char *fault)
{
    return refuse(&exchange->refusal, STATUS_BAD_REQUEST, "The proxy cannot serve this request: %s",
                  fault);
}

static bool
read_request(struct exchange *exchange, int client, struct buffer *input)
{
    time_t deadline = deadline_in(CLIENT_SECONDS);
    size_t size;

    while ((size = head_size(span_first(buffer_span(input), HEAD_MAX_SIZE))) == 0) {
        if (input->size >= HEAD_MAX_SIZE)
            return refuse_request(exchange, "its headers are too large");
        if (socket_read(client, input, deadline) <= 0)
            return input->size > 0 && refuse_request(exchange, "its headers do not end");
    }
    exchange->early = span_after(buffer_span(input), size);

    const char *fault =
        proxy_request_parse(span_first(buffer_span(input), size), &exchange->request);
    return !fault || refuse_request(exchange, fault);
}

static bool
find_destination(struct exchange *exchange)
{
    const char *fault = proxy_request_destination(&exchange->request, &exchange->destination);
    struct span named = span_first(exchange->request.authority, HOST_NAME_LIMIT);

    return !fault || refuse(&exchange->refusal, STATUS_FORBIDDEN, "%.*s is not allowed: %s",
                            (int)named.size, named.size > 0 ? named.data : "", fault);
}

static bool
refuse_response(struct exchange *exchange, int status, const char *fault)
{
    return refuse(&exchange->refusal, status, "%s:%u gave no valid response: %s",
                  exchange->destination.host, exchange->destination.port, fault);
}

/* What follows the body is dropped: it would be a request that nobody has checked. */
static bool
pass_body(void *context, struct span piece, struct buffer *output)
{
    struct exchange *exchange = context;
    struct body *body = &exchange->request.body;

    buffer_add(output, span_first(piece, body_take(body, piece)));
    return body->state != BODY_MALFORMED || refuse_request(exchange, "a chunk is malformed");
}

static bool
pass_response(void *context, struct span piece, struct buffer *output)
{
    struct exchange *exchange = context;
    const char *fault = response_pass(&exchange->response, piece, output);

    exchange->is_answered = exchange->response.is_past_head;
    return !fault || refuse_response(exchange, STATUS_BAD_GATEWAY, fault);
}

static enum relay_end
forward(struct exchange *exchange, int client, int server)
{
    struct flow up = {.from = client, .to = server, .filter = pass_body, .context = exchange};
    struct flow down = {.from = server, .to = client, .filter = pass_response, .context = exchange};

    proxy_request_write(&up.output, &exchange->request, &exchange->destination);
    if (!pass_body(exchange, exchange->early, &up.output)) {
        buffer_free(&up.output);
        return RELAY_BROKEN;
    }

    enum relay_end end = relay(&up, &down, false);
    buffer_free(&exchange->response.held);

    if (!exchange->is_answered && exchange->refusal.status == 0)
        refuse_response(exchange, end == RELAY_IDLE ? STATUS_GATEWAY_TIMEOUT : STATUS_BAD_GATEWAY,
                        end == RELAY_IDLE ? "it took too long" : "the connection was closed");
    return end;
}

static enum relay_end
tunnel(struct exchange *exchange, int client, int server)
{
    struct flow up = {.from = client, .to = server};
    struct flow down = {.from = server, .to = client};

    buffer_add(&up.output, exchange->early);
    buffer_add_string(&down.output, "HTTP/1.1 200 Connection established\r\n\r\n");
    exchange->is_answered = true;
    return relay(&up, &down, true);
}

static bool
ask_registry(struct exchange *exchange, int client, struct allowlist allowlist)
{
    struct gateway gateway = {exchange->registry, &exchange->request, &exchange->refusal, client};
    bool is_whole = gateway_serve(&gateway, allowlist);

    exchange->is_answered = gateway.is_answered;
    return is_whole;
}

/* False if it did not come to a proper end. */
static bool
carry_out(struct exchange *exchange, int client, struct allowlist allowlist)
{
    AUTO_BUFFER struct buffer input = {0};

    if (!socket_prepare(client, CLIENT_SECONDS) || !read_request(exchange, client, &input) ||
        !find_destination(exchange))
        return false;

    if (exchange->registry && origin_is_at(&exchange->registry->origin, &exchange->destination))
        return ask_registry(exchange, client, allowlist);

    AUTO_FD int server = dial(allowlist, &exchange->destination, &exchange->refusal);
    if (server < 0)
        return false;

    if ((exchange->request.is_tunnel ? tunnel : forward)(exchange, client, server) == RELAY_DONE)
        return true;
    socket_abort(server);
    return false;
}

void
exchange_serve(int client, struct allowlist allowlist, const struct registry *registry)
{
    struct exchange exchange = {registry};
    bool is_whole = carry_out(&exchange, client, allowlist);

    if (exchange.is_answered && !is_whole) {
        socket_abort(client);
        return;
    }
    if (exchange.refusal.status != 0)
        refusal_send(&exchange.refusal, client);
    socket_linger(client);
}
