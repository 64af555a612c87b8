/* All that the proxy reads: requests, responses, bodies, links, origins and rules. No I/O. */

#include "fuzz.h"

#include "proxy/http/guard.h"
#include "proxy/http/response.h"
#include "proxy/registry/translation.h"

#include <arpa/inet.h>

static struct origin
registry_at(const char *url)
{
    struct origin origin;

    REQUIRE(origin_parse(span_of(url), &origin) > 0);
    return origin;
}

/* Every reader must find the same lines in it, and the same end. */
static void
check_written_head(const struct buffer *out)
{
    REQUIRE(out->size > 0 && head_size(buffer_span(out)) == out->size);
    REQUIRE(!memchr(out->data, '\0', out->size));
    for (size_t i = 1; i < out->size; i++)
        REQUIRE((out->data[i - 1] == '\r') == (out->data[i] == '\n'));
}

static size_t
count_fields(const struct head *head, const char *name)
{
    size_t count = 0;

    for (size_t i = 0; i < head->field_count; i++)
        count += text_is_word(head->fields[i].name, name);
    return count;
}

/* The server must see the host that was checked, and the body that the proxy sees. */
static void
check_forwarded(const struct buffer *out, const struct proxy_request *request,
                const struct destination *destination, size_t authorizations)
{
    struct head head;
    struct destination host;
    struct body body = {0};

    check_written_head(out);
    if (request->head.field_count > HEAD_MAX_FIELDS - 4)
        return;

    REQUIRE(!head_parse(buffer_span(out), &head));
    REQUIRE(count_fields(&head, "Host") == 1 && count_fields(&head, "Connection") == 1);
    REQUIRE(count_fields(&head, "Authorization") <= authorizations);
    REQUIRE(count_fields(&head, "Proxy-Authorization") == 0);
    REQUIRE(!destination_parse(head_value(&head, "Host"), &host));
    REQUIRE(strcmp(host.host, destination->host) == 0);
    REQUIRE(!body_begin(&body, &head, true));
    REQUIRE(body.state == request->body.state && body.left == request->body.left);
}

static size_t
take_body(struct body *body, struct pieces pieces)
{
    size_t taken = 0;

    for (struct span piece; next_piece(&pieces, &piece);)
        taken += body_take(body, piece);
    return taken;
}

static void
check_body(struct body at_once, struct span text)
{
    struct body in_pieces = at_once;
    size_t taken = take_body(&at_once, whole(text));

    REQUIRE(taken <= text.size && taken == take_body(&in_pieces, split(text)));
    REQUIRE(at_once.state == in_pieces.state && at_once.left == in_pieces.left);
}

static void
check_request(struct span text)
{
    AUTO_BUFFER struct buffer out = {0};
    struct proxy_request request;
    struct destination destination;
    size_t size = head_size(text);

    if (size == 0 || proxy_request_parse(span_first(text, size), &request) ||
        proxy_request_destination(&request, &destination))
        return;

    REQUIRE(destination.port != 0);
    if (request.is_tunnel)
        return;

    proxy_request_write(&out, &request, &destination);
    check_forwarded(&out, &request, &destination, HEAD_MAX_FIELDS);
    check_body(request.body, span_after(text, size));

    if (translation_allows(&request)) {
        struct registry registry = {registry_at("https://r.test"), "Bearer token"};

        out.size = 0;
        translation_write_request(&out, &registry, &request);
        check_forwarded(&out, &request, &registry.origin.destination, 1);
    }
}

typedef const char *pass_function(struct pieces pieces, struct buffer *out);

static const char *
pass_response(struct pieces pieces, struct buffer *out)
{
    struct response response = {0};
    const char *fault = NULL;

    for (struct span piece; !fault && next_piece(&pieces, &piece);)
        fault = response_pass(&response, piece, out);
    buffer_free(&response.held);
    return fault;
}

static const char *
pass_peers(struct pieces pieces, struct buffer *out)
{
    struct origin origin = registry_at("https://r.test");
    struct rewrite rewrite = {&origin};

    for (struct span piece; next_piece(&pieces, &piece);)
        rewrite_pass(&rewrite, piece, out);
    rewrite_end(&rewrite, out);
    buffer_free(&rewrite.held);
    return NULL;
}

static const char *
pass_translated(struct pieces pieces, struct buffer *out)
{
    struct origin origin = registry_at("https://r.test");
    struct proxy_request request = {.method = span_of("GET")};
    struct translation translation;
    struct head head;
    size_t size = head_size(pieces.rest);
    const char *fault =
        translation_begin(&translation, &origin, &request, span_first(pieces.rest, size), out);

    if (fault || out->size == 0)
        return fault;

    check_written_head(out);
    REQUIRE(head_parse(buffer_span(out), &head) || count_fields(&head, "Set-Cookie") == 0);

    pieces.rest = span_after(pieces.rest, size);
    for (struct span piece; !fault && !translation.has_ended;)
        fault = translation_pass(&translation, next_piece(&pieces, &piece) ? piece : NO_BYTES, out);
    buffer_free(&translation.rewrite.held);
    return fault;
}

static void
check_any_split(pass_function *pass, struct span text)
{
    AUTO_BUFFER struct buffer at_once = {0};
    AUTO_BUFFER struct buffer in_pieces = {0};

    REQUIRE(pass(whole(text), &at_once) == pass(split(text), &in_pieces));
    REQUIRE(same_bytes(&at_once, &in_pieces));
}

static void
check_destination(const struct destination *destination)
{
    struct destination again;
    struct in_addr address;

    REQUIRE(!destination_parse(span_of(destination->host), &again));
    REQUIRE(strcmp(again.host, destination->host) == 0);
    REQUIRE(again.is_address == destination->is_address);

    /* What the resolver would take for an address must not pass as a name. */
    REQUIRE(destination->is_address || !inet_aton(destination->host, &address));
}

/* A rule on the first line, and a destination on the second. */
static void
check_rule(struct span text)
{
    struct network_rule rule;
    struct destination asked;
    struct allowlist allowlist = {&rule, 1};

    if (network_rule_parse(take_part(&text, '\n'), &rule))
        return;
    check_destination(&rule.destination);

    asked = rule.destination;
    asked.port = asked.port ? asked.port : PORT_HTTPS;
    REQUIRE(guard_lists(allowlist, &asked) == !rule.is_wildcard);

    if (destination_parse(take_part(&text, '\n'), &asked))
        return;
    if (guard_lists(allowlist, &asked) && !asked.is_address)
        REQUIRE(strstr(asked.host, rule.destination.host));

    /* No name opens the way to loopback. */
    const char *objection = guard_objection(allowlist, (struct subnets){0}, &asked.address, 80);
    if (!rule.destination.is_address &&
        (IN6_IS_ADDR_LOOPBACK(&asked.address) ||
         (IN6_IS_ADDR_V4MAPPED(&asked.address) && asked.address.s6_addr[12] == IN_LOOPBACKNET)))
        REQUIRE(objection);
}

static void
check_origin(struct span url)
{
    struct origin origin;
    size_t size = origin_parse(url, &origin);

    if (size == 0)
        return;
    REQUIRE(size <= url.size && origin.destination.port != 0);
    REQUIRE(!holds_any(span_first(url, size), "@\\ "));
    check_destination(&origin.destination);
}

void
fuzz(struct span input)
{
    check_request(input);
    check_any_split(pass_response, input);
    check_any_split(pass_translated, input);
    check_any_split(pass_peers, input);
    check_rule(input);
    check_origin(input);
}
