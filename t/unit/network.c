/* The egress proxy's pure parts: rules, the address guard, and HTTP. Nothing here connects. */

#include "tap.h"

#include "proxy/http/guard.h"
#include "proxy/http/request.h"
#include "proxy/http/response.h"

#define CHUNKED "4;a=b\r\nab\r\n\r\nA\r\n0123456789\r\n0\r\nSum: 1\r\n\r\n"

static struct destination
destination_of(const char *text)
{
    struct destination destination;

    need(!destination_parse(span_of(text), &destination), text);
    return destination;
}

static struct network_rule
rule_of(const char *text)
{
    struct network_rule rule;

    need(!network_rule_parse(span_of(text), &rule), text);
    return rule;
}

static struct span
said(const char *fault)
{
    return span_of(fault ? fault : "nothing");
}

static void
test_bad_rules(void)
{
    static const char *const cases[][2] = {
        {"", "missing"},
        {":80", "missing"},
        {"*.", "missing"},
        {"*", "wildcard"},
        {"*:443", "wildcard"},
        {"a.*.test", "wildcard"},
        {"*a.test", "wildcard"},
        {"*.10.0.0.1", "wildcard"},
        {"http://a.test", "scheme"},
        {"10.0.0.0/8", "prefix"},
        {"a.test:", "port"},
        {"a.test:0", "port"},
        {"a.test:65536", "port"},
        {"a.test:4294967376", "port"},
        {"a.test:+80", "port"},
        {"a..test", "1 to 63"},
        {".test", "1 to 63"},
        {"a.test..", "1 to 63"},
        {"u@a.test", "ASCII"},
        {"a%2etest", "ASCII"},
        {"\xc3\xa9.test", "ASCII"},
        {"::1", "brackets"},
        {"[::1", "brackets"},
        {"[", "brackets"},
        {"[::1]x", "port"},
        {"[a.test]", "brackets"},
        {"[fe80::1%eth0]", "zone"},
        {"[fe80::1%251]:80", "zone"},
        {"2130706433", "decimal"},
        {"0177.0.0.1", "decimal"},
        {"0X7F000001", "decimal"},
        {"127.0.0.0x1", "decimal"},
        {"127.1", "decimal"},
        {"0", "decimal"},
        {"127.0.0.01.", "decimal"},
        {"256.0.0.1", "decimal"},
    };
    struct network_rule rule;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        contains(said(network_rule_parse(span_of(cases[i][0]), &rule)), cases[i][1], cases[i][0]);
    contains(said(network_rule_parse(BYTES("a.test\0b"), &rule)), "NUL", "a NUL");
}

static void
test_matching(void)
{
    static const struct {
        const char *rule;
        const char *destination;
        bool matches;
    } cases[] = {
        {"a.test", "a.test:80", true},
        {"A.Test.", "a.TEST:443", true},
        {"a.test", "a.test.:443", true},
        {"a.test", "a.test:8080", false},
        {"a.test:8080", "a.test:8080", true},
        {"a.test:8080", "a.test:80", false},
        {"a.test", "b.a.test:80", false},
        {"a.test", "a.test.b:80", false},
        {"*.a.test", "b.a.test:80", true},
        {"*.a.test", "c.b.a.test:80", true},
        {"*.a.test", "a.test:80", false},
        {"*.a.test", "ba.test:80", false},
        {"10.0.0.1", "[::ffff:a00:1]:80", true},
        {"10.0.0.1", "10.0.0.10:80", false},
        {"[fd00::1]:81", "[FD00:0::1]:81", true},
        {"[::]", "a.test:80", false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct network_rule rule = rule_of(cases[i].rule);
        struct destination destination = destination_of(cases[i].destination);

        ok(network_rule_matches(&rule, &destination) == cases[i].matches, cases[i].destination);
    }

    struct destination any = destination_of("a.test:80");
    ok(!guard_lists((struct allowlist){0}, &any), "an empty list allows nothing");
}

static void
test_guard(void)
{
    static const char *const cases[][2] = {
        {"127.255.0.1", "loopback"},
        {"[::1]", "loopback"},
        {"[::ffff:127.0.0.1]", "loopback"},
        {"[64:ff9b::7f00:1]", "loopback"},
        {"[2002:7f00:1::]", "loopback"},
        {"0.0.0.0", "unspecified"},
        {"[::]", "unspecified"},
        {"169.254.0.1", "link-local"},
        {"[febf::1]", "link-local"},
        {"10.0.0.1", "private"},
        {"172.16.0.0", "private"},
        {"172.31.255.255", "private"},
        {"192.168.0.1", "private"},
        {"100.64.0.0", "private"},
        {"100.127.255.255", "private"},
        {"[fd00::1]", "private"},
        {"224.0.0.1", "multicast"},
        {"[ff02::1]", "multicast"},
        {"255.255.255.255", "reserved"},
        {"198.19.0.1", "reserved"},
        {"[::127.0.0.1]", "reserved"},
        {"[::ffff:0:7f00:1]", "reserved"},
        {"[64:ff9b:1::1]", "reserved"},
        {"[2001::1]", "reserved"},
        {"[fec0::1]", "reserved"},
        {"203.0.113.1", "itself"},
        {"[64:ff9b::203.0.113.1]", "itself"},
        {"172.15.255.255", "nothing"},
        {"172.32.0.0", "nothing"},
        {"100.128.0.0", "nothing"},
        {"203.0.113.2", "nothing"},
        {"[2001:db8::1]", "nothing"},
        {"[64:ff9b::203.0.113.2]", "nothing"},
        {"10.0.0.2:81", "nothing"},
        {"10.0.0.2:80", "private"},
        {"10.0.0.3:81", "private"},
    };
    struct network_rule rules[] = {rule_of("*.test:81"), rule_of("10.0.0.2:81")};
    struct subnet own = {destination_of("203.0.113.1").address, 128};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct destination to = destination_of(cases[i][0]);

        contains(said(guard_objection((struct allowlist){rules, COUNT_OF(rules)},
                                      (struct subnets){&own, 1}, &to.address, to.port)),
                 cases[i][1], cases[i][0]);
    }
}

/* Writes the head for the server, or returns the fault. */
static const char *
rewrite(struct span text, struct buffer *out)
{
    struct proxy_request request;
    struct destination destination;
    const char *fault = proxy_request_parse(span_first(text, head_size(text)), &request);

    if (!fault && !(fault = proxy_request_destination(&request, &destination)) &&
        !request.is_tunnel)
        proxy_request_write(out, &request, &destination);
    return fault;
}

static void
test_requests(void)
{
#define POST "POST http://a.test/ HTTP/1.1\r\n"
    static const char *const cases[][2] = {
        {"GET HTTP://u:p@A.test:81?q#f HTTP/1.0\nhost: b\nA:  1 \nTE: x\n\n",
         "GET /?q HTTP/1.0\r\nHost: a.test:81\r\nA: 1\r\nConnection: close\r\n\r\n"},
        {"GET http://a.test/@b.test HTTP/1.1\r\n\r\n", "GET /@b.test HTTP/1.1\r\nHost: a.test\r\n"},
        {POST "Connection: a, content-length\r\nA: 1\r\nContent-Length: 1\r\n\r\n",
         "a.test\r\nContent-Length: 1\r\nConnection: close"},
        {"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n", "neither"},
        {"GET https://a.test/ HTTP/1.1\r\n\r\n", "neither"},
        {"GET http:// HTTP/1.1\r\n\r\n", "missing"},
        {"GET http://a.test/ x HTTP/1.1\r\n\r\n", "first line"},
        {"GET http://a.test/\rx HTTP/1.1\r\n\r\n", "control"},
        {"CONNECT a.test HTTP/1.1\r\n\r\n", "port"},
        {POST "Host : b\r\n\r\n", "malformed"},
        {POST "A: 1\r\n Host: b\r\n\r\n", "malformed"},
        {POST "A: 1\rHost: b\r\n\r\n", "malformed"},
        {POST "Content-Length: -1\r\n\r\n", "number"},
        {POST "Content-Length: 18446744073709551617\r\n\r\n", "number"},
        {POST "Content-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n", "more than one"},
        {POST "Transfer-Encoding: gzip\r\n\r\n", "chunked"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUFFER struct buffer out = {0};
        const char *fault = rewrite(span_of(cases[i][0]), &out);

        contains(fault ? span_of(fault) : buffer_span(&out), cases[i][1], cases[i][0]);
    }

    AUTO_BUFFER struct buffer many = {0};
    buffer_add_string(&many, POST);
    add_repeated(&many, "A: 1\r\n", HEAD_MAX_FIELDS + 1);
    buffer_add_string(&many, "\r\n");
    contains(said(rewrite(buffer_span(&many), NULL)), "too many", "too many headers");
}

static bool
damaged_request_gives_one_head(void)
{
    char text[] = "POST http://a.test:81/p HTTP/1.1\r\nHost: b\r\nContent-Length: 1\r\n\r\n";
    AUTO_BUFFER struct buffer out = {0};
    struct head head;

    for (size_t times = random_below(4); times > 0; times--)
        text[random_below(sizeof text - 1)] = PICK("\r\n\t :/@[]#?,.0a\xff");
    if (rewrite(BYTES(text), &out))
        return true;

    REQUIRE(head_size(buffer_span(&out)) == out.size && !head_parse(buffer_span(&out), &head));
    for (size_t i = 0; i < head.field_count; i++)
        REQUIRE(text_is_word(head.fields[i].name, "Host") == (i == 0));
    return true;
}

static struct span
cut_piece(struct span *rest)
{
    struct span piece = span_first(*rest, 1 + random_below(12));

    *rest = span_after(*rest, piece.size);
    return piece;
}

static bool
body_ends_however_it_is_cut(void)
{
    struct body chunked = {BODY_CHUNK_START};
    struct body counted = {BODY_COUNTED, random_below(strlen(CHUNKED))};
    size_t of_chunked = strlen(CHUNKED);
    size_t of_counted = counted.left;

    for (struct span rest = BYTES(CHUNKED "GET / HTTP/1.1\r\n\r\n"); rest.size > 0;) {
        struct span piece = cut_piece(&rest);

        of_chunked -= body_take(&chunked, piece);
        of_counted -= body_take(&counted, piece);
    }
    return of_chunked == 0 && chunked.state == BODY_ENDED && of_counted == 0;
}

static void
test_bad_chunks(void)
{
    static const char *const cases[] = {
        "\r\n", "1\na", "1\ra", "1;\n", "0x1\r\n", "-1\r\n", "1\r\nab", "100000000", "0\r\n\n",
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct body body = {BODY_CHUNK_START};

        ok(body_take(&body, span_of(cases[i])) < strlen(cases[i]) && body.state == BODY_MALFORMED,
           cases[i]);
    }
}

static bool
response_is_the_same_however_it_is_cut(void)
{
#define HEADS "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n"
    struct response response = {0};
    AUTO_BUFFER struct buffer out = {0};

    for (struct span rest = BYTES(HEADS "Connection: keep-alive\r\n\r\n" CHUNKED); rest.size > 0;)
        REQUIRE(!response_pass(&response, cut_piece(&rest), &out));
    return span_is(buffer_span(&out), HEADS "Connection: close\r\n\r\n" CHUNKED);
}

static void
test_endless_response(void)
{
    struct response response = {0};
    AUTO_BUFFER struct buffer text = {0};

    add_repeated(&text, "a", HEAD_MAX_SIZE);
    contains(said(response_pass(&response, buffer_span(&text), NULL)), "too large",
             "a response's head is bounded");
}

int
main(void)
{
    test_bad_rules();
    test_matching();
    test_guard();
    test_requests();
    test_bad_chunks();
    test_endless_response();
    property(damaged_request_gives_one_head, 20000,
             "a damaged request is refused, or has one Host");
    property(body_ends_however_it_is_cut, 500, "a body ends where it does, however it is cut");
    property(response_is_the_same_however_it_is_cut, 500, "a response passes, however it is cut");
    return done_testing();
}
