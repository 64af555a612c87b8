#include "json/scan.h"

#include "generate.h"

static void
refuses(struct span text, const char *expected)
{
    AUTO_BUFFER struct buffer got = {0};
    struct jtext_error error;

    if (!jtext_valid(text, &error))
        buffer_printf(&got, "%zu:%zu %s", error.line, error.column, error.message);
    is(buffer_span(&got), expected, expected);
}

static void
test_errors(void)
{
    refuses(NO_BYTES, "1:1 unexpected end of input");
    refuses(BYTES("[1,"), "1:4 unexpected end of input");
    refuses(BYTES("\"abc"), "1:5 unexpected end of input in a string");
    refuses(BYTES("{\n  \"é😀\" 1}"), "2:8 expected ':' after a key, found '1'");
    refuses(BYTES("{'a': 1}"), "1:2 expected a key in double quotes, found a single quote");
    refuses(BYTES("[1,\r\n]"), "2:1 expected a value, found ']'");
    refuses(BYTES("[1}"), "1:3 expected ',' or ']', found '}'");
    refuses(BYTES("{} {}"), "1:4 expected nothing after the value, found '{'");
    refuses(BYTES("1\0"), "1:2 expected nothing after the value, found the byte 0x00");
    refuses(BYTES("NaN"), "1:1 expected a value, found 'N'");
    refuses(BYTES("trve"), "1:3 expected true, found 'v'");
    refuses(BYTES("012"), "1:2 leading zero in a number");
    refuses(BYTES("1.e5"), "1:3 expected a digit, found 'e'");
    refuses(BYTES("\"a\nb\""), "1:3 unescaped line break in a string");
    refuses(BYTES("\"a\tb\""), "1:3 unescaped control character 0x09 in a string");
    refuses(BYTES("\"\\x\""), "1:3 expected an escape after the backslash, found 'x'");
    refuses(BYTES("\"\\u12g4\""), "1:6 expected four hex digits after \\u, found 'g'");
    refuses(BYTES("\"a\xE2\x82\""), "1:3 invalid UTF-8");
    refuses(BYTES("\xFF\xFE{"), "1:1 invalid UTF-8");
}

static void
test_depth(void)
{
    AUTO_BUFFER struct buffer text = {0};

    add_repeated(&text, "[{\"a\":", JTEXT_MAX_DEPTH / 2);
    size_t middle = text.size;
    buffer_add_byte(&text, '1');
    add_repeated(&text, "}]", JTEXT_MAX_DEPTH / 2);
    ok(jtext_valid(buffer_span(&text), NULL), "256 levels are allowed");

    text.data[middle] = '[';
    refuses(buffer_span(&text), "1:769 nested deeper than 256 levels");
}

/* Valid JSON that jansson cannot hold says nothing about the syntax that follows it. */
static bool
is_beyond_jansson(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key ||
           strstr(error->text, "invalid Unicode");
}

static bool
agrees_with_jansson(void)
{
    AUTO_BUFFER struct buffer text = generate_suspect();
    bool valid = jtext_valid(buffer_span(&text), NULL);
    json_error_t error;
    json_auto_t *tree = parse_json(buffer_span(&text), &error);

    /* jansson overlooks a NUL after a number or a word. */
    if (memchr(text.data, '\0', text.size))
        return !valid;
    if (valid == (tree != NULL) || (!tree && is_beyond_jansson(&error)))
        return true;

    show("text", buffer_span(&text));
    return false;
}

static bool
ignores_how_text_is_split(void)
{
    AUTO_BUFFER struct buffer text = generate_suspect();
    struct jtext_scanner scanner = {0};
    struct jtext_error error;

    for (struct span rest = buffer_span(&text); rest.size > 0;) {
        AUTO_BUFFER struct buffer piece = exact_copy(span_first(rest, random_below(12)));

        jtext_scan(&scanner, buffer_span(&piece));
        rest = span_after(rest, piece.size);
    }

    REQUIRE(jtext_scan_end(&scanner) == jtext_valid(buffer_span(&text), &error));
    REQUIRE(strcmp(scanner.error.message, error.message) == 0);
    REQUIRE(scanner.error.line == error.line && scanner.error.column == error.column);
    return true;
}

/* Strings are read a word at a time, so each byte is tried at each place in a word. */
static bool
sees_every_byte_of_a_string(void)
{
    for (int byte = 0; byte < 256; byte++) {
        for (size_t at = 1; at < 20; at++) {
            char text[] = "\"zzzzzzzzzzzzzzzzzzzzzzzzzzzz\"";
            bool plain = byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';

            text[at] = (char)byte;
            REQUIRE(jtext_valid(BYTES(text), NULL) == plain);
        }
    }
    return true;
}

int
main(void)
{
    test_errors();
    test_depth();
    ok(jtext_valid(BYTES("{\"\\u0000\": [\"\\ud800\", 1e999, 123456789012345678901234]}"), NULL),
       "what jansson cannot hold is still JSON");
    ok(sees_every_byte_of_a_string(), "no byte hides in a long string");
    property(agrees_with_jansson, 20000, "it agrees with jansson");
    property(ignores_how_text_is_split, 5000, "it agrees with itself on a text in pieces");
    return done_testing();
}
