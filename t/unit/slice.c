#include "json/slice.h"

#include "generate.h"

#define AUTO_SLICER __attribute__((cleanup(jtext_slicer_free)))

static const char *const paths[] = {"/params", "/files/#/content", NULL};

static enum jtext_progress
slice(struct jtext_slicer *slicer, struct span text, const char *const *bulk_paths)
{
    enum jtext_progress progress;

    jtext_slicer_init(slicer, text, bulk_paths);
    do {
        progress = jtext_slicer_step(slicer, 1 + random_below(20));
    } while (progress == JTEXT_MORE);
    return progress;
}

static void
leaves(const char *text, const char *envelope, const char *name)
{
    AUTO_SLICER struct jtext_slicer slicer;

    slice(&slicer, span_of(text), paths);
    char *got = json_dumps(slicer.envelope, JSON_COMPACT | JSON_ENCODE_ANY);
    is(span_of(got ? got : slicer.error.message), envelope, name);
    free(got);
}

static void
refuses(const char *text, enum jtext_progress progress, const char *expected)
{
    AUTO_SLICER struct jtext_slicer slicer;
    AUTO_BUFFER struct buffer got = {0};

    if (slice(&slicer, span_of(text), paths) == progress)
        buffer_printf(&got, "%zu:%zu %s", slicer.error.line, slicer.error.column,
                      slicer.error.message);
    contains(buffer_span(&got), expected, expected);
}

static void
test_paths(void)
{
    leaves("{\"params\": [true], \"a\": \"b\"}", "{\"params\":0,\"a\":\"b\"}", "a placeholder");
    leaves("{\"params\": null}", "{\"params\":null}", "null stays");
    leaves("{\"p\\u0061rams\": \"x\"}", "{\"params\":0}", "an escaped key matches");
    leaves("{\"a\": {\"params\": \"x\"}}", "{\"a\":{\"params\":\"x\"}}", "a deeper key does not");
    leaves("{\"files\": {\"#\": {\"content\": \"x\"}}}", "{\"files\":{\"#\":{\"content\":\"x\"}}}",
           "nor a key for an index");
    leaves("{\"files/#/content\": \"x\"}", "{\"files/#/content\":\"x\"}", "nor a key for a path");
    leaves("{\"params\": {\"\\u0000\": 1e999, \"\\u0000\": \"\\ud800\"}}", "{\"params\":0}",
           "jansson never sees a bulk value");
    leaves("12", "12", "a number alone");
    leaves("[9223372036854775807,-9223372036854775808,100000000000000000000]",
           "[9223372036854775807,-9223372036854775808,1e20]", "a huge integer becomes a real");
    leaves("[[[[[[[[[[{\"a\":1}]]]]]]]]]]", "[[[[[[[[[[{\"a\":1}]]]]]]]]]]", "a deep envelope");
}

static void
test_refusals(void)
{
    refuses("", JTEXT_INVALID, "1:1 unexpected end of input");
    refuses("{\"params\": [1,\n 2,]}", JTEXT_INVALID, "2:4 expected a value");
    refuses("{\"params\": 1, \"p\\u0061rams\": 2}", JTEXT_INVALID, "0:0 repeated key \"params\"");
    refuses("{\"\": 1, \"\": 2}", JTEXT_INVALID, "0:0 repeated key \"\"");
    refuses("{\"a\\\"b\\\\\": 1, \"a\\\"b\\\\\": 2}", JTEXT_INVALID, "key \"a\\\"b\\\\\"");
    refuses("{\"a\\u0000\": 1}", JTEXT_INVALID, "0:0 NUL character in the key \"a\\u0000\"");
    refuses("{\"a\": \"\\ud800\"}", JTEXT_INVALID, "0:0 a string has half of a surrogate pair");
    refuses("{\"a\": 1e999}", JTEXT_INVALID, "0:0 a number is too large");
}

static void
test_sizes(void)
{
    AUTO_BUFFER struct buffer filler = {0};
    AUTO_BUFFER struct buffer text = {0};

    add_repeated(&filler, "é", 1000);
    buffer_printf(&text, "{\"k%s\": 1, \"k%s\": 2}", buffer_string(&filler),
                  buffer_string(&filler));
    refuses(buffer_string(&text), JTEXT_INVALID, "repeated key \"kéééééééééééééééééééééééééééé");
    refuses(buffer_string(&text), JTEXT_INVALID, "é...\"");

    add_repeated(&filler, "x", JTEXT_MAX_ENVELOPE);
    text.size = 0;
    buffer_printf(&text, "{\"tools\": [\"%s\"]}", buffer_string(&filler));
    refuses(buffer_string(&text), JTEXT_TOO_LARGE, "64 KiB of keys and small values, at \"tools\"");

    text.size = 0;
    buffer_printf(&text, "{\"params\": \"%s\"%100000s}", buffer_string(&filler), "");
    leaves(buffer_string(&text), "{\"params\":0}", "bulk values and white space are not counted");

    AUTO_SLICER struct jtext_slicer slicer;
    jtext_slicer_init(&slicer, buffer_span(&text), paths);
    ok(jtext_slicer_step(&slicer, 1000) == JTEXT_MORE && slicer.scanner.offset == 1000,
       "a step keeps to its budget inside a string");
}

static bool
is_slice_of(const struct jtext_slicer *slicer, const json_t *placeholder, struct span original)
{
    struct span got = jtext_slice(slicer, placeholder);

    return span_is(original, "null") ? got.data == NULL : span_equals(got, original);
}

static bool
slices_are_the_original_bytes(void)
{
    AUTO_BUFFER struct buffer params = {0};
    AUTO_BUFFER struct buffer content = {0};
    AUTO_BUFFER struct buffer other = {0};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_SLICER struct jtext_slicer slicer;

    generate_value(&params, 3);
    generate_value(&content, 2);
    generate_value(&other, 2);
    buffer_printf(&text, "{\"files\":[7,{\"content\":%s}],\"other\":%s, \"params\" : %s\n}",
                  buffer_string(&content), buffer_string(&other), buffer_string(&params));
    REQUIRE(slice(&slicer, buffer_span(&text), paths) == JTEXT_DONE);

    json_t *file = json_array_get(json_object_get(slicer.envelope, "files"), 1);
    json_auto_t *expected = parse_json(buffer_span(&other), NULL);
    REQUIRE(is_slice_of(&slicer, json_object_get(slicer.envelope, "params"), buffer_span(&params)));
    REQUIRE(is_slice_of(&slicer, json_object_get(file, "content"), buffer_span(&content)));
    REQUIRE(json_equal(json_object_get(slicer.envelope, "other"), expected));
    REQUIRE(jtext_slice(&slicer, NULL).data == NULL);
    return true;
}

static bool
whole_text_can_be_bulk(void)
{
    static const char *const whole[] = {"", NULL};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_SLICER struct jtext_slicer slicer;

    generate_value(&text, 2);
    REQUIRE(slice(&slicer, buffer_span(&text), whole) == JTEXT_DONE);
    return is_slice_of(&slicer, slicer.envelope, buffer_span(&text));
}

static bool
agrees_with_the_scanner(void)
{
    AUTO_BUFFER struct buffer text = generate_suspect();
    AUTO_SLICER struct jtext_slicer slicer;
    enum jtext_progress progress = slice(&slicer, buffer_span(&text), paths);
    struct jtext_error error;

    if (jtext_valid(buffer_span(&text), &error))
        return progress == JTEXT_DONE || (progress == JTEXT_INVALID && slicer.error.line == 0);
    return progress == JTEXT_INVALID && slicer.error.column == error.column;
}

int
main(void)
{
    test_paths();
    test_refusals();
    test_sizes();
    property(slices_are_the_original_bytes, 2000, "slices are the original bytes");
    property(whole_text_can_be_bulk, 1000, "the whole text can be one");
    property(agrees_with_the_scanner, 5000, "damaged text is refused where the scanner refuses it");
    return done_testing();
}
