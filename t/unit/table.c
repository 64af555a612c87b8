#include "generate.h"

#include "base/cells.h"
#include "json/table.h"

static void
formats(const char *rows, enum table_format format, size_t max_size, const char *expected)
{
    AUTO_TABLE struct table table = {0};
    AUTO_BUFFER struct buffer out = {0};

    if (!table_read(&table, span_of(rows)))
        buffer_add_string(&out, "(none)");
    else if (!table_format(&out, &table, format, max_size))
        buffer_add_string(&out, "(cut)");
    is(buffer_span(&out), expected, rows);
}

static void
test_formats(void)
{
    static const char *const csv[][2] = {
        {"[{\"b\":1},{\"a\":true,\"\\u0062\":-2.5},{}]", "b,a\r\n1,\r\n-2.5,true\r\n,\r\n"},
        {"[{\"a\":null},{\"a\":\"\"}]", "a\r\n\"\"\r\n\"\"\r\n"},
        {"[{\"a\":1,\"a\":2}]", "a\r\n2\r\n"},
        {"[ { \"a\" : [ 1, {\"b\": \" \"} ] } ]", "a\r\n\"[1,{\"\"b\"\":\"\" \"\"}]\"\r\n"},
        {"[{\"=a\":\"+1\",\"-\":\"@x\",\"t\":\"\\tx\",\"r\":\"\\rx\",\"\":\"a=b\"}]",
         "'=a,'-,t,r,\r\n'+1,'@x,'\tx,\"'\rx\",a=b\r\n"},
        {"[{},{}]", ""},
        {"[{},1]", "(none)"},
        {"[[1]]", "(none)"},
        {"{\"a\":{}}", "(none)"},
    };

    for (size_t i = 0; i < COUNT_OF(csv); i++)
        formats(csv[i][0], TABLE_CSV, SIZE_MAX, csv[i][1]);

    formats("[{\"a_b\":\"\\\\|\\r\\n\\n<b>&amp;\",\"c\":null},{\"c\":\"![x](y) (z)\"}]",
            TABLE_MARKDOWN, SIZE_MAX,
            "| a_b | c |\n| --- | --- |\n| \\\\\\|<br><br>&lt;b&gt;&amp;amp; |  |\n"
            "|  | ![x]\\(y) (z) |\n");

    formats("[{\"a\":1},{\"a\":2}]", TABLE_CSV, 9, "a\r\n1\r\n2\r\n");
    formats("[{\"a\":1},{\"a\":2}]", TABLE_CSV, 8, "a\r\n1\r\n(cut)");
    formats("[{\"a\":1},{\"a\":2}]", TABLE_CSV, 2, "(cut)");
}

/* Reads one field as RFC 4180 has it. */
static void
read_field(struct span *text, struct buffer *field)
{
    bool is_quoted = false;

    for (char previous = '\0'; text->size > 0; *text = span_after(*text, 1)) {
        char byte = text->data[0];

        if (!is_quoted && (byte == ',' || byte == '\r' || byte == '\n'))
            return;
        if (byte != '"' || (!is_quoted && previous == '"'))
            buffer_add_byte(field, byte);
        is_quoted ^= byte == '"';
        previous = byte;
    }
}

static bool
text_stays_in_its_cell(void)
{
    static const char *const parts[] = {"a", "é", ",", "\"", "\r", "\n", "=", "|", "\\", "<", " "};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer csv = {0};
    AUTO_BUFFER struct buffer field = {0};
    AUTO_BUFFER struct buffer markdown = {0};

    for (size_t count = random_below(8); count > 0; count--)
        buffer_add_string(&text, PICK(parts));
    csv_add_text(&csv, buffer_span(&text));
    markdown_add_text(&markdown, buffer_span(&text));

    struct span rest = buffer_span(&csv);
    bool is_formula = strspn(buffer_string(&text), "=\r") > 0;

    read_field(&rest, &field);
    REQUIRE(rest.size == 0 && (buffer_string(&field)[0] == '\'') == is_formula);
    REQUIRE(span_equals(span_after(buffer_span(&field), is_formula), buffer_span(&text)));

    for (const char *at = buffer_string(&markdown); *at; at++) {
        REQUIRE(!strchr("|\r\n", *at) && (*at != '<' || strncmp(at, "<br>", 4) == 0));
        at += *at == '\\';
        REQUIRE(*at);
    }
    return true;
}

static bool
columns_are_the_union(void)
{
    json_auto_t *rows = json_array();
    json_auto_t *seen = json_object();
    json_auto_t *expected = json_array();
    AUTO_TABLE struct table table = {0};
    AUTO_BUFFER struct buffer names = {0};

    for (size_t count = random_below(6); count > 0; count--) {
        json_t *row = json_object();

        for (size_t cells = random_below(6); cells > 0; cells--) {
            const char *key = &"abc\"é"[random_below(5)];

            json_object_set_new(row, key, json_pack("{s:i}", "inner", 1));
            if (!json_object_get(seen, key))
                json_array_append_new(expected, json_string(key));
            json_object_set_new(seen, key, json_true());
        }
        json_array_append_new(rows, row);
    }

    AUTO_BUFFER struct buffer text = {json_dumps(rows, JSON_ENSURE_ASCII)};
    REQUIRE(table_read(&table, span_of(text.data)) && table.row_count == json_array_size(rows));
    table_add_names(&names, &table);

    json_auto_t *got = parse_json(buffer_span(&names), NULL);
    REQUIRE(json_equal(got, expected));
    return true;
}

int
main(void)
{
    test_formats();
    property(text_stays_in_its_cell, 10000, "text stays in its cell");
    property(columns_are_the_union, 2000, "columns are the keys in the order first seen");
    return done_testing();
}
