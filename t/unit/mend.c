#include "json/mend.h"

#include "generate.h"
#include "json/scan.h"

static void
mends(const char *start, const char *expected)
{
    AUTO_BUFFER struct buffer out = {0};

    jtext_add_mended(&out, span_of(start));
    is(buffer_span(&out), expected, start);
}

static json_t *
mend_cut(struct span text, size_t size)
{
    AUTO_BUFFER struct buffer start = exact_copy(span_first(text, size));
    AUTO_BUFFER struct buffer out = {0};

    jtext_add_mended(&out, buffer_span(&start));
    return parse_json(buffer_span(&out), NULL);
}

static bool
string_keeps_its_start(void)
{
    AUTO_BUFFER struct buffer text = {0};

    generate_string(&text);
    json_auto_t *whole = parse_json(buffer_span(&text), NULL);

    for (size_t size = 1; size <= text.size; size++) {
        json_auto_t *mended = mend_cut(buffer_span(&text), size);
        struct span kept = string_of(mended);

        REQUIRE(json_is_string(mended));
        REQUIRE(span_equals(kept, span_first(string_of(whole), kept.size)));
        REQUIRE(size + 1 < text.size || json_equal(mended, whole));
    }
    return true;
}

static bool
table_keeps_its_whole_rows(void)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t ends[3];

    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        buffer_add_byte(&text, i ? ',' : '[');
        generate_container(&text, 1, true);
        ends[i] = text.size;
        generate_space(&text);
    }
    buffer_add_byte(&text, ']');
    json_auto_t *whole = parse_json(buffer_span(&text), NULL);

    for (size_t size = 2, rows = 0; size <= text.size; size++) {
        json_auto_t *mended = mend_cut(buffer_span(&text), size);

        rows += rows < COUNT_OF(ends) && size == ends[rows];
        REQUIRE(json_is_array(mended) && json_array_size(mended) == rows);
        for (size_t i = 0; i < rows; i++)
            REQUIRE(json_equal(json_array_get(mended, i), json_array_get(whole, i)));
    }
    return true;
}

static bool
anything_becomes_json(void)
{
    AUTO_BUFFER struct buffer text = generate_suspect();

    for (size_t size = 0; size <= text.size; size++) {
        AUTO_BUFFER struct buffer out = {0};

        jtext_add_mended(&out, span_first(buffer_span(&text), size));
        REQUIRE(jtext_valid(buffer_span(&out), NULL));
    }
    return true;
}

int
main(void)
{
    mends("\"abc", "\"abc\"");
    mends("\"a\xE2\x82", "\"a\"");
    mends("\"a\\\\", "\"a\\\\\"");
    mends("\"a\\ud83d\\ude0", "\"a\"");
    mends("\"a\\ud83db", "\"a\\ud83db\"");
    mends("\"a\"b", "null");
    mends("[{\"a\":1},{\"a\":[{}", "[{\"a\":1}]");
    mends("[{\"a", "[]");
    mends("[{} ", "[{}]");
    mends("[{},1", "null");
    mends("[{},[{}", "null");
    mends("[{},{]", "null");
    mends("[1,2", "null");
    mends("{\"a\":1,", "null");
    mends("12", "null");
    mends("", "null");
    property(string_keeps_its_start, 1000, "a string keeps its start, at every cut");
    property(table_keeps_its_whole_rows, 60, "a table keeps its whole rows, at every cut");
    property(anything_becomes_json, 500, "anything becomes JSON, at every cut");
    return done_testing();
}
