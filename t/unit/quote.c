#include "json/quote.h"

#include "base/utf8.h"
#include "generate.h"

static void
converts(void (*convert)(struct buffer *, struct span), struct span text, const char *expected,
         const char *name)
{
    AUTO_BUFFER struct buffer out = {0};

    convert(&out, text);
    is(buffer_span(&out), expected, name);
}

static bool
unquotes_to(struct span string, struct span expected)
{
    AUTO_BUFFER struct buffer copy = exact_copy(string);
    AUTO_BUFFER struct buffer out = {0};
    struct span rest = jtext_string_inside(buffer_span(&copy));

    while (rest.size > 0) {
        size_t budget = random_below(2) ? random_below(8) : random_below(10000);
        size_t unread = rest.size;
        size_t written = out.size;

        jtext_unquote_step(&out, &rest, budget);
        REQUIRE(rest.size < unread && unread - rest.size <= budget + strlen("\\ud83d\\ude00"));
        REQUIRE(utf8_valid(span_after(buffer_span(&out), written)));
    }
    return span_equals(buffer_span(&out), expected);
}

static bool
round_trips(void)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer repaired = {0};
    AUTO_BUFFER struct buffer quoted = {0};
    size_t least = random_below(50) ? 0 : 10000;

    do {
        generate_bytes(&bytes);
    } while (bytes.size < least);

    AUTO_BUFFER struct buffer text = exact_copy(buffer_span(&bytes));
    utf8_add_repaired(&repaired, buffer_span(&text));
    jtext_add_quoted(&quoted, buffer_span(&text));

    json_auto_t *string = parse_json(buffer_span(&quoted), NULL);
    REQUIRE(string && span_equals(string_of(string), buffer_span(&repaired)));
    return unquotes_to(buffer_span(&quoted), buffer_span(&repaired));
}

static bool
unquotes_as_jansson_does(void)
{
    AUTO_BUFFER struct buffer text = {0};

    generate_string(&text);
    json_auto_t *string = parse_json(buffer_span(&text), NULL);
    return unquotes_to(buffer_span(&text), string_of(string));
}

static void
add_short_excerpt(struct buffer *out, struct span text)
{
    jtext_add_excerpt(out, text, 4);
}

int
main(void)
{
    converts(jtext_add_quoted, NO_BYTES, "\"\"", "nothing");
    converts(jtext_add_quoted, BYTES("\"\\/\n\0\x1f\x7fé"), "\"\\\"\\\\/\\n\\u0000\\u001f\x7fé\"",
             "only what must be is escaped");
    converts(jtext_add_unquoted, BYTES("\"\\ud83d\\ude00\""), "😀", "a surrogate pair");
    converts(jtext_add_unquoted, BYTES("\"\\ude00\\ud83d\\u0041\\ud83d\""), "\uFFFD\uFFFDA\uFFFD",
             "lone surrogates");
    converts(jtext_add_unquoted, NO_BYTES, "", "an absent string");
    converts(add_short_excerpt, BYTES("abc€"), "\"abc...\"", "an excerpt ends between characters");
    property(round_trips, 5000, "any bytes survive a round trip, in steps of any size");
    property(unquotes_as_jansson_does, 5000, "escapes mean what they mean to jansson");
    return done_testing();
}
