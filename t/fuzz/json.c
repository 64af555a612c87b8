/* Scanning, walking, formatting, slicing and quoting, with jansson as the judge. */

#include "fuzz.h"

#include "json/quote.h"
#include "json/slice.h"
#include "json/walk.h"

static bool
scan(struct pieces pieces, struct jtext_scanner *scanner)
{
    for (struct span piece; next_piece(&pieces, &piece);) {
        if (!jtext_scan(scanner, piece))
            return false;
    }
    return jtext_scan_end(scanner);
}

static bool
check_scanning(struct span text)
{
    struct jtext_scanner at_once = {0}, in_pieces = {0};
    bool is_valid = scan(whole(text), &at_once);

    REQUIRE(scan(split(text), &in_pieces) == is_valid);
    REQUIRE(strcmp(at_once.error.message, in_pieces.error.message) == 0);
    REQUIRE(at_once.error.line == in_pieces.error.line);
    REQUIRE(at_once.error.column == in_pieces.error.column);
    REQUIRE(is_valid == is_json(text) || at_once.depth == JTEXT_MAX_DEPTH);
    REQUIRE(is_valid == (at_once.error.message[0] == '\0'));
    return is_valid;
}

static json_t *
build_string(struct span string)
{
    AUTO_BUFFER struct buffer plain = {0};
    AUTO_BUFFER struct buffer in_steps = {0};

    jtext_add_unquoted(&plain, string);
    for (struct span rest = jtext_string_inside(string); rest.size > 0;)
        jtext_unquote_step(&in_steps, &rest, 1 + rest.size % 7);

    REQUIRE(same_bytes(&plain, &in_steps));
    REQUIRE(jtext_string_equals(string, buffer_span(&plain)));

    json_t *built = json_stringn(buffer_string(&plain), plain.size);
    REQUIRE(built);
    return built;
}

static json_t *build(struct span value);

static json_t *
build_container(struct span container)
{
    bool is_array = jtext_type_of(container) == JTEXT_ARRAY;
    json_t *built = is_array ? json_array() : json_object();
    struct jtext_cursor cursor = jtext_enter(container);
    struct span key, value;

    while (is_array && jtext_next_element(&cursor, &value))
        json_array_append_new(built, build(value));

    while (!is_array && jtext_next_member(&cursor, &key, &value)) {
        json_auto_t *name = build_string(key);

        json_object_setn_new(built, json_string_value(name), json_string_length(name),
                             build(value));
    }
    return built;
}

/* The tree that a walk finds. */
static json_t *
build(struct span value)
{
    switch (jtext_type_of(value)) {
    case JTEXT_NULL:
        return json_null();
    case JTEXT_BOOLEAN:
        return json_boolean(holds_any(value, "t"));
    case JTEXT_NUMBER:
        return json_real(jtext_number(value));
    case JTEXT_STRING:
        return build_string(value);
    default:
        return build_container(value);
    }
}

static void
check_walking(struct span text, json_t *tree)
{
    json_auto_t *built = build(text);

    REQUIRE(!tree || json_equal(built, tree));

    void *first = json_object_iter(tree);
    if (first) {
        json_auto_t *member = load(jtext_member(text, json_object_iter_key(first)));

        REQUIRE(json_equal(member ? member : json_null(), json_object_iter_value(first)));
    }
}

static void
check_formatting(struct span text, const json_t *tree)
{
    AUTO_BUFFER struct buffer compact = {0};
    AUTO_BUFFER struct buffer indented = {0};
    AUTO_BUFFER struct buffer again = {0};

    jtext_add_formatted(&compact, text, 0);
    json_auto_t *read = load(buffer_span(&compact));
    REQUIRE(!tree || json_equal(read, tree));
    REQUIRE(!holds_any(buffer_span(&compact), "\r\n\t"));

    if (jtext_add_formatted_within(&indented, text, 2, 4 * text.size)) {
        REQUIRE(jtext_valid(buffer_span(&indented), NULL));
        jtext_add_formatted(&again, buffer_span(&indented), 0);
        REQUIRE(same_bytes(&again, &compact));
    }
}

static const char *const bulk_paths[] = {"/a", "/b/#", NULL};

static json_t *
bulk_value(const struct jtext_slicer *slicer, const json_t *placeholder)
{
    return json_is_null(placeholder) ? json_null() : load(jtext_slice(slicer, placeholder));
}

/* The envelope with its bulk values put back. */
static json_t *
reassemble(const struct jtext_slicer *slicer)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t size = json_dumpb(slicer->envelope, NULL, 0, JSON_ENCODE_ANY);
    size_t index;
    json_t *element;

    json_t *a = json_object_get(slicer->envelope, "a");
    json_t *b = json_object_get(slicer->envelope, "b");

    text.size = json_dumpb(slicer->envelope, buffer_reserve(&text, size), size, JSON_ENCODE_ANY);
    json_t *tree = load(buffer_span(&text));

    if (a)
        json_object_set_new(tree, "a", bulk_value(slicer, a));
    json_array_foreach (b, index, element)
        json_array_set_new(json_object_get(tree, "b"), index, bulk_value(slicer, element));
    return tree;
}

static void
check_slicing(struct span text, bool is_valid, const json_t *tree)
{
    struct jtext_slicer at_once, in_steps;

    jtext_slicer_init(&at_once, text, bulk_paths);
    jtext_slicer_init(&in_steps, text, bulk_paths);
    enum jtext_progress progress = jtext_slicer_step(&at_once, SIZE_MAX);
    while (jtext_slicer_step(&in_steps, 1 + text.size % 7) == JTEXT_MORE)
        continue;

    REQUIRE(progress != JTEXT_MORE && progress != JTEXT_NO_MEMORY);
    REQUIRE(progress == in_steps.progress);
    REQUIRE(strcmp(at_once.error.message, in_steps.error.message) == 0);
    REQUIRE(utf8_valid(span_of(at_once.error.message)));
    REQUIRE(is_valid || progress != JTEXT_DONE);

    if (tree && progress == JTEXT_DONE) {
        json_auto_t *joined = reassemble(&in_steps);

        REQUIRE(json_equal(joined, tree));
    }
    if (tree && progress == JTEXT_INVALID)
        REQUIRE(strstr(at_once.error.message, "repeated key"));

    jtext_slicer_free(&at_once);
    jtext_slicer_free(&in_steps);
}

static void
check_quoting(struct span text)
{
    AUTO_BUFFER struct buffer quoted = {0};
    AUTO_BUFFER struct buffer repaired = {0};
    AUTO_BUFFER struct buffer excerpt = {0};
    json_auto_t *if_valid = json_stringn(text.data, text.size);

    utf8_add_repaired(&repaired, text);
    REQUIRE(utf8_valid(text) == (if_valid != NULL));
    REQUIRE(utf8_valid(text) == span_equals(buffer_span(&repaired), text));

    jtext_add_quoted(&quoted, text);
    json_auto_t *string = load(buffer_span(&quoted));
    REQUIRE(string && span_equals(string_of(string), buffer_span(&repaired)));

    jtext_add_excerpt(&excerpt, text, text.size / 2);
    REQUIRE(is_json(buffer_span(&excerpt)));
}

void
fuzz(struct span input)
{
    bool is_valid = check_scanning(input);
    json_auto_t *tree = is_valid ? load(input) : NULL;

    if (is_valid) {
        check_walking(input, tree);
        check_formatting(input, tree);
    }
    check_slicing(input, is_valid, tree);
    check_quoting(input);
}
