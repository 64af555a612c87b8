/* The pure parts of the proxy's way to a registry with credentials. Nothing here connects. */

#include "tap.h"

#include "proxy/registry/translation.h"

#define SECURE "https://pkgs.test/simple/"
#define PLAIN  "http://pkgs.test/simple/"

#define GET   "GET http://pkgs.test:443/a HTTP/1.1\r\n"
#define FINE  "HTTP/1.1 200 OK\r\n"
#define HTML  "Content-Type: text/html; charset=utf-8\r\n"
#define CLOSE "Connection: close\r\n\r\n"
#define LINK  "https://pkgs.test/a"

static struct registry
registry_at(const char *url)
{
    struct registry registry = {.authorization = "Basic c2VjcmV0"};

    need(origin_parse(span_of(url), &registry.origin) > 0, url);
    return registry;
}

static const struct proxy_request *
request_of(const char *text)
{
    static struct proxy_request request;

    need(!proxy_request_parse(span_of(text), &request), text);
    return &request;
}

static void
test_origins(void)
{
    static const char *const bad[] = {"",
                                      "pkgs.test",
                                      "ftp://pkgs.test/",
                                      "https://",
                                      "https://a:b@pkgs.test/",
                                      "https://pkgs.test:0/"};
    struct origin origin;

    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ok(origin_parse(span_of(bad[i]), &origin) == 0, bad[i]);
    ok(origin_parse(span_of("HTTPS://[::1]:8443?a"), &origin) == strlen("https://[::1]:8443") &&
           origin.is_secure && origin.destination.port == 8443,
       "an origin ends before the query");
}

static void
rewrite_in_pieces(struct span text, size_t most, struct buffer *out)
{
    struct registry registry = registry_at(SECURE);
    struct rewrite rewrite = {&registry.origin};

    for (size_t size; text.size > 0; text = span_after(text, size)) {
        size = most > 0 ? 1 + random_below(most) : text.size;
        rewrite_pass(&rewrite, span_first(text, size), out);
    }
    rewrite_end(&rewrite, out);
    buffer_free(&rewrite.held);
}

/* Without a second, it stays as it is. */
static const char *const links[][2] = {
    {"https://pkgs.test", "http://pkgs.test:443"},
    {"<a href=\"https://pkgs.test/a#b\">", "<a href=\"http://pkgs.test:443/a#b\">"},
    {"HTTPS://Pkgs.Test.:443/A", "http://pkgs.test:443/A"},
    {"\"https:\\/\\/pkgs.test\\/a\"", "\"http:\\/\\/pkgs.test:443\\/a\""},
    {"https://pkgs.test.other.test/"},
    {"https://pkgs.test@other.test/"},
    {"https://pkgs.test:4430/"},
    {"https://a.pkgs.test/"},
    {"http://pkgs.test/"},
    {"https:/"},
};

static const char *
rewritten(size_t index)
{
    return links[index][links[index][1] != NULL];
}

static void
test_links(void)
{
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        AUTO_BUFFER struct buffer out = {0};

        rewrite_in_pieces(span_of(links[i][0]), 0, &out);
        is(buffer_span(&out), rewritten(i), links[i][0]);
    }
}

static bool
page_is_the_same_however_it_is_cut(void)
{
    AUTO_BUFFER struct buffer page = {0};
    AUTO_BUFFER struct buffer expected = {0};
    AUTO_BUFFER struct buffer out = {0};

    for (size_t count = random_below(80); count > 0; count--) {
        size_t index = random_below(COUNT_OF(links));

        buffer_printf(&page, "%s ", links[index][0]);
        buffer_printf(&expected, "%s ", rewritten(index));
    }
    rewrite_in_pieces(buffer_span(&page), 1 + random_below(600), &out);
    return span_equals(buffer_span(&out), buffer_span(&expected));
}

static void
test_requests(void)
{
    static const char *const refused[] = {
        "PUT http://pkgs.test/ HTTP/1.1\r\n\r\n", "TRACE http://pkgs.test/ HTTP/1.1\r\n\r\n",
        "get http://pkgs.test/ HTTP/1.1\r\n\r\n", "CONNECT pkgs.test:443 HTTP/1.1\r\n\r\n",
        GET "Content-Length: 1\r\n\r\n",          GET "Transfer-Encoding: chunked\r\n\r\n",
    };
    AUTO_BUFFER struct buffer out = {0};
    struct registry registry = registry_at(SECURE);

    for (size_t i = 0; i < COUNT_OF(refused); i++)
        ok(!translation_allows(request_of(refused[i])), refused[i]);
    ok(translation_allows(request_of("HEAD http://pkgs.test/ HTTP/1.1\r\n\r\n")), "HEAD reads");

    translation_write_request(
        &out, &registry,
        request_of(GET "authorization: mine\r\nHost: other.test\r\nAccept-Encoding: gzip\r\n"
                       "X-HTTP-Method-Override: PUT\r\nAccept: */*\r\n\r\n"));
    is(buffer_span(&out),
       "GET /a HTTP/1.1\r\nHost: pkgs.test\r\nAuthorization: Basic c2VjcmV0\r\n"
       "Accept-Encoding: identity\r\nAccept: */*\r\n" CLOSE,
       "the client's fields are replaced");
}

/* Gives the body a byte at a time, and then the end of the connection. */
static const char *
translate(const char *url, struct span text, struct buffer *out)
{
    struct registry registry = registry_at(url);
    struct translation translation;
    size_t size = head_size(text);
    const char *fault = translation_begin(&translation, &registry.origin, request_of(GET "\r\n"),
                                          span_first(text, size), out);

    while (!fault && !translation.has_ended)
        fault = translation_pass(&translation, span_first(span_after(text, size++), 1), out);
    buffer_free(&translation.rewrite.held);
    return fault;
}

static void
test_responses(void)
{
    static const struct {
        const char *name, *url, *given, *expected;
    } cases[] = {
        {"a page loses its length", SECURE, FINE HTML "Content-Length: 19\r\n\r\n" LINK "more",
         FINE HTML CLOSE "http://pkgs.test:443/a"},
        {"a link spans chunks", SECURE,
         FINE "Content-Type: a/b+json\r\nTransfer-Encoding: chunked\r\n\r\n"
              "a\r\nhttps://pk\r\n9\r\ngs.test/a\r\n0\r\n\r\n",
         FINE "Content-Type: a/b+json\r\n" CLOSE "http://pkgs.test:443/a"},
        {"a page ends with the connection", SECURE, FINE HTML "\r\n" LINK,
         FINE HTML CLOSE "http://pkgs.test:443/a"},
        {"a package is left alone", SECURE, FINE "Content-Length: 19\r\n\r\n" LINK,
         FINE "Content-Length: 19\r\n" CLOSE LINK},
        {"and so is a compressed page", SECURE, FINE HTML "Content-Encoding: br\r\n\r\n" LINK,
         FINE HTML "Content-Encoding: br\r\n" CLOSE LINK},
        {"and a page over plain HTTP", PLAIN, FINE HTML "\r\nhttps://pkgs.test:80/",
         FINE HTML CLOSE "https://pkgs.test:80/"},
        {"a redirect, but not its query", SECURE,
         "HTTP/1.1 302 Found\r\nlocation: " LINK "?" LINK "\r\nSet-Cookie: a=b\r\n\r\n",
         "HTTP/1.1 302 Found\r\nLocation: http://pkgs.test:443/a?" LINK "\r\n" CLOSE},
        {"304 has no body", SECURE, "HTTP/1.1 304 Same\r\nContent-Length: 5\r\n\r\n",
         "HTTP/1.1 304 Same\r\nContent-Length: 5\r\n" CLOSE},
        {"a short body", SECURE, FINE HTML "Content-Length: 99\r\n\r\n" LINK,
         "its body is cut short"},
        {"a bad chunk", SECURE, FINE "Transfer-Encoding: chunked\r\n\r\nz", "a chunk is malformed"},
        {"a bad status", SECURE, "HTTP/1.1 2000 OK\r\n\r\n", "it is not HTTP"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUFFER struct buffer out = {0};
        const char *fault = translate(cases[i].url, span_of(cases[i].given), &out);

        is(fault ? span_of(fault) : buffer_span(&out), cases[i].expected, cases[i].name);
    }
}

int
main(void)
{
    test_origins();
    test_links();
    test_requests();
    test_responses();
    property(page_is_the_same_however_it_is_cut, 500, "a page is rewritten, however it is cut");
    return done_testing();
}
