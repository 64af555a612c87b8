#include "json/walk.h"

#include "generate.h"

#include <math.h>

static bool mirrors(struct span text, const json_t *tree);

static bool
mirrors_array(struct span text, const json_t *tree)
{
    struct jtext_cursor cursor = jtext_enter(text);
    struct span value;
    size_t count = 0;

    while (jtext_next_element(&cursor, &value))
        REQUIRE(mirrors(value, json_array_get(tree, count++)));
    return json_is_array(tree) && count == json_array_size(tree);
}

static bool
mirrors_object(struct span text, const json_t *tree)
{
    struct jtext_cursor cursor = jtext_enter(text);
    struct span key;
    struct span value;
    size_t count = 0;

    for (; jtext_next_member(&cursor, &key, &value); count++) {
        json_auto_t *name = parse_json(key, NULL);
        const json_t *expected = json_object_get(tree, json_string_value(name));

        REQUIRE(mirrors(value, expected));
        REQUIRE(jtext_member(text, json_string_value(name)).data ==
                (json_is_null(expected) ? NULL : value.data));
    }
    return json_is_object(tree) && count == json_object_size(tree);
}

static bool
mirrors(struct span text, const json_t *tree)
{
    switch (jtext_type_of(text)) {
    case JTEXT_ARRAY:
        return mirrors_array(text, tree);
    case JTEXT_OBJECT:
        return mirrors_object(text, tree);
    case JTEXT_STRING:
        return json_is_string(tree) && jtext_string_equals(text, string_of(tree));
    case JTEXT_NUMBER:
        return json_is_number(tree) && jtext_number(text) == json_number_value(tree);
    case JTEXT_BOOLEAN:
        return json_is_boolean(tree);
    default:
        return json_is_null(tree);
    }
}

static bool
sees_what_jansson_sees(void)
{
    AUTO_BUFFER struct buffer generated = {0};

    generate_space(&generated);
    generate_value(&generated, 3);
    generate_space(&generated);

    AUTO_BUFFER struct buffer text = exact_copy(buffer_span(&generated));
    json_auto_t *tree = parse_json(buffer_span(&text), NULL);
    return mirrors(buffer_span(&text), tree);
}

static bool
formats_as(struct span text, unsigned indent, const json_t *tree, size_t flags)
{
    AUTO_BUFFER struct buffer out = {0};
    char *expected = json_dumps(tree, JSON_ENCODE_ANY | flags);

    jtext_add_formatted(&out, text, indent);
    bool same = expected && span_is(buffer_span(&out), expected);
    free(expected);
    return same;
}

static bool
formats_as_jansson_does(void)
{
    AUTO_BUFFER struct buffer text = {0};

    generate_value(&text, 3);
    json_auto_t *tree = parse_json(buffer_span(&text), NULL);
    char *spaced = json_dumps(tree, JSON_ENCODE_ANY | JSON_INDENT(3));
    bool same = spaced && formats_as(span_of(spaced), 0, tree, JSON_COMPACT) &&
                formats_as(span_of(spaced), 2, tree, JSON_INDENT(2));

    free(spaced);
    return same;
}

static void
add_digits(struct buffer *out)
{
    static const size_t lengths[] = {1, 2, 8, 15, 17, 30, 900};

    for (size_t count = 1 + random_below(PICK(lengths)); count > 0; count--)
        buffer_add_byte(out, (char)(random_below(3) ? '0' + random_below(10) : '0'));
}

static bool
rounds_as_strtod_does(void)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_printf(&text, "%s%zu", random_below(2) ? "-" : "", random_below(10));
    if (text.data[text.size - 1] != '0')
        add_digits(&text);
    if (random_below(2)) {
        buffer_add_byte(&text, '.');
        add_digits(&text);
    }
    if (random_below(2))
        buffer_printf(&text, "e%+d", (int)random_below(700) - 350);
    return jtext_number(buffer_span(&text)) == strtod(buffer_string(&text), NULL);
}

static void
test_formatting(void)
{
    AUTO_BUFFER struct buffer out = {0};

    jtext_add_formatted(&out, span_of(" [ 0.10 , 1E400 , \"\\u0041 \" ] "), 0);
    is(buffer_span(&out), "[0.10,1E400,\"\\u0041 \"]", "formatting leaves tokens as they are");

    out.size = 0;
    ok(!jtext_add_formatted_within(&out, span_of("[1,2,3,4,5,6,7,8]"), 100, 150) && out.size < 300,
       "it stops at a given size");
}

int
main(void)
{
    is(jtext_member(span_of("{\"a\":1,\"\\u0061\":2,\"ab\":3}"), "a"), "2", "the last member wins");
    ok(!jtext_member(span_of("[\"a\",1]"), "a").data, "an array has no members");
    ok(!jtext_member(NO_BYTES, "a").data, "nor has an absent value");
    ok(!jtext_string_is(span_of("\"a\\u0000\""), "a"), "a NUL does not end a string");
    ok(!jtext_string_is(span_of("\"a\""), "ab"), "a prefix is not the string");
    ok(isinf(jtext_number(span_of("1e99999999999999999999999"))), "an exponent cannot overflow");
    test_formatting();
    property(sees_what_jansson_sees, 3000, "a walk sees what jansson sees");
    property(formats_as_jansson_does, 2000, "layout is the same as jansson's");
    property(rounds_as_strtod_does, 10000, "numbers round as strtod() rounds them");
    return done_testing();
}
