#include "tap.h"

#include "base/url.h"

typedef bool decoding(struct span text, size_t max_piece, struct buffer *out);

static struct span
next_piece(struct span *text, size_t max_piece)
{
    struct span piece = span_first(*text, 1 + random_below(max_piece));

    *text = span_after(*text, piece.size);
    return piece;
}

static bool
from_base64(struct span text, size_t max_piece, struct buffer *out)
{
    struct base64_decoder decoder = {0};

    while (text.size > 0) {
        if (!base64_decode(&decoder, next_piece(&text, max_piece), out))
            return false;
    }
    return base64_decode_end(&decoder, out);
}

static bool
from_data_url(struct span text, size_t max_piece, struct buffer *out)
{
    struct data_url_decoder decoder = {0};

    while (text.size > 0) {
        if (!data_url_decode(&decoder, next_piece(&text, max_piece), out))
            return false;
    }
    return data_url_decode_end(&decoder, out);
}

/* A case is a text and its bytes, or NULL if it must be refused. */
static void
check_cases(decoding *decode, const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_BUFFER struct buffer out = {0};
        bool is_sound = decode(span_of(cases[i][0]), 3, &out);

        is(is_sound ? buffer_span(&out) : span_of("(refused)"),
           cases[i][1] ? cases[i][1] : "(refused)", cases[i][0]);
    }
}

static void
test_base64(void)
{
    /* From RFC 4648, section 10. */
    static const char *const vectors[][2] = {
        {"", ""},        {"Zg==", "f"},        {"Zm8=", "fo"},
        {"Zm9v", "foo"}, {"Zm9vYg==", "foob"}, {"Zm9vYmFy", "foobar"},
    };
    static const char *const others[][2] = {
        {"Zg", "f"},
        {"Zm8", "fo"},
        {" Zm\r\n9v\tYg=\n=\n", "foob"},
        {"-_-_", "\xfb\xff\xbf"},
        {"+/+/", "\xfb\xff\xbf"},
        {"Z", NULL},
        {"Zg=", NULL},
        {"Zg===", NULL},
        {"Zm9v=", NULL},
        {"Z===", NULL},
        {"Zg==Zg==", NULL},
        {"=", NULL},
        {"Zm9!", NULL},
        {"Zm9\xc3\xa9", NULL},
    };

    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        AUTO_BUFFER struct buffer out = {0};

        base64_encode(&out, span_of(vectors[i][1]));
        is(buffer_span(&out), vectors[i][0], "encodes");
    }
    check_cases(from_base64, vectors, COUNT_OF(vectors));
    check_cases(from_base64, others, COUNT_OF(others));
}

static void
test_urls(void)
{
    static const char *const cases[][2] = {
        {"data:,", ""},
        {"data:,a+b,%20%c3%A9", "a+b, é"},
        {"data:,100%", "100%"},
        {"data:,%%41%4%zz%4", "%A%4%zz%4"},
        {"data:text/csv;charset=utf-8;base64,Zm8=", "fo"},
        {"DATA:; Base64 ,Zm8%3D", "fo"},
        {"data:text/base64,Zm8=", "Zm8="},
        {"data:;base64,Zm8%", NULL},
        {"data:;base64,Z", NULL},
        {"data:text/plain", NULL},
        {"http://localhost/,a", NULL},
        {"dat,a:", NULL},
        {"", NULL},
    };
    AUTO_BUFFER struct buffer endless = {0};
    AUTO_BUFFER struct buffer out = {0};

    check_cases(from_data_url, cases, COUNT_OF(cases));

    add_repeated(&endless, "data:", 1000);
    buffer_add_string(&endless, ",a");
    ok(!from_data_url(buffer_span(&endless), 100, &out), "a header is bounded");

    url_add_path(&out, BYTES("aZ9-._~/é %?#@[`{\0"));
    is(buffer_span(&out), "aZ9-._~/%C3%A9%20%25%3F%23%40%5B%60%7B%00", "a path is escaped");
}

static bool
comes_back(decoding *decode, const struct buffer *text, const struct buffer *bytes)
{
    AUTO_BUFFER struct buffer out = {0};

    return decode(buffer_span(text), 9, &out) && span_equals(buffer_span(&out), buffer_span(bytes));
}

static bool
bytes_survive(void)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer base64 = {0};
    AUTO_BUFFER struct buffer plain_url = {0};
    AUTO_BUFFER struct buffer base64_url = {0};

    for (size_t size = random_below(40); size > 0; size--)
        buffer_add_byte(&bytes, (char)random_below(256));

    base64_encode(&base64, buffer_span(&bytes));
    buffer_add_string(&plain_url, "data:a/b,");
    url_add_path(&plain_url, buffer_span(&bytes));
    buffer_add_string(&base64_url, "data:a/b;base64,");
    url_add_path(&base64_url, buffer_span(&base64));

    REQUIRE(comes_back(from_base64, &base64, &bytes));
    REQUIRE(comes_back(from_data_url, &plain_url, &bytes));
    REQUIRE(comes_back(from_data_url, &base64_url, &bytes));

    while (base64.size > 0 && base64.data[base64.size - 1] == '=')
        base64.size--;
    REQUIRE(comes_back(from_base64, &base64, &bytes));
    return true;
}

static bool
pieces_do_not_matter(void)
{
    static const char *const starts[] = {"data:,", "data:;base64,", "data:", ""};
    static const char *const parts[] = {"Zm9v", "Z", "g", "=", "%", "3", "D", "\n", ",", "\xff"};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer whole = {0};
    AUTO_BUFFER struct buffer split = {0};

    buffer_add_string(&text, PICK(starts));
    for (size_t count = random_below(8); count > 0; count--)
        buffer_add_string(&text, PICK(parts));

    bool is_sound = from_data_url(buffer_span(&text), SIZE_MAX, &whole);
    REQUIRE(from_data_url(buffer_span(&text), 2, &split) == is_sound);
    REQUIRE(!is_sound || span_equals(buffer_span(&whole), buffer_span(&split)));
    return true;
}

int
main(void)
{
    test_base64();
    test_urls();
    property(bytes_survive, 5000, "any bytes survive each encoding");
    property(pieces_do_not_matter, 20000, "a text decodes alike however it is split");
    return done_testing();
}
