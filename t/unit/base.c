/* Buffers and UTF-8. */

#include "base/utf8.h"
#include "generate.h"

#define FFFD "\xEF\xBF\xBD"

static void
test_buffer(void)
{
    AUTO_BUFFER struct buffer buffer = {0};

    is(span_of(buffer_string(&buffer)), "", "an empty buffer is an empty string");
    buffer_add(&buffer, NO_BYTES);
    buffer_printf(&buffer, "%s-%d", "a", 1);
    buffer_add_byte(&buffer, '!');
    is(span_of(buffer_string(&buffer)), "a-1!", "writes are appended");

    buffer_printf(&buffer, "%5000s", "end");
    ok(buffer.size == 5004 && strlen(buffer_string(&buffer)) == 5004, "it grows");

    ok(!buffer_reserve(&buffer, SIZE_MAX - 8) && buffer.failed, "a size that would wrap fails");
    buffer_add_byte(&buffer, 'x');
    ok(buffer.size == 5004 && !*buffer_string(&buffer), "the failure sticks");

    buffer_free(&buffer);
    buffer_add_string(&buffer, "again");
    is(buffer_span(&buffer), "again", "until the buffer is freed");
}

static void
test_repair(void)
{
    static const struct {
        const char *name, *text, *repaired;
    } cases[] = {
        {"valid text", "aé€😀", "aé€😀"},
        {"an overlong form", "\xC0\xAF\xE0\x80\xBF", FFFD FFFD FFFD FFFD FFFD},
        {"a surrogate", "\xED\xA0\x80", FFFD FFFD FFFD},
        {"beyond U+10FFFF", "\xF4\x90\x80\x80", FFFD FFFD FFFD FFFD},
        {"cut characters", "\xE2\x82x\xF0\x9F\x98", FFFD "x" FFFD},
        {"a stray byte after a word of ASCII", "12345678\x80", "12345678" FFFD},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUFFER struct buffer out = {0};

        utf8_add_repaired(&out, span_of(cases[i].text));
        is(buffer_span(&out), cases[i].repaired, cases[i].name);
    }
}

static bool
every_character_survives(void)
{
    for (uint32_t code = 0; code <= 0x10FFFF; code++) {
        char bytes[UTF8_MAX_SIZE];
        struct span text = {bytes, utf8_encode(bytes, code)};

        REQUIRE(utf8_valid(text) == (code < 0xD800 || code > 0xDFFF));
        REQUIRE(utf8_length(text) == 1 && utf8_whole(text).size == text.size);
        REQUIRE(!utf8_valid(text) || utf8_whole(span_first(text, text.size - 1)).size == 0);
    }
    return true;
}

static bool
agrees_with_jansson(void)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer repaired = {0};

    generate_bytes(&bytes);
    json_auto_t *string = json_stringn(buffer_string(&bytes), bytes.size);
    REQUIRE(utf8_valid(buffer_span(&bytes)) == (string != NULL));

    utf8_add_repaired(&repaired, buffer_span(&bytes));
    REQUIRE(utf8_valid(buffer_span(&repaired)));
    REQUIRE(span_equals(buffer_span(&repaired), buffer_span(&bytes)) == (string != NULL));
    return true;
}

int
main(void)
{
    test_buffer();
    test_repair();
    is(utf8_whole(span_of("a\xE0\x80")), "a\xE0\x80", "an invalid end is not an unfinished one");
    is(utf8_skip_bom(span_of("\xEF\xBB\xBF{}")), "{}", "a byte order mark is skipped");
    is(utf8_skip_bom(span_of("\xEF\xBB")), "\xEF\xBB", "but not part of one");
    ok(every_character_survives(), "every character is valid, and is dropped if cut");
    property(agrees_with_jansson, 20000, "validity agrees with jansson, and repair achieves it");
    return done_testing();
}
