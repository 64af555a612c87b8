/* What a schema may say, and in what form. */

#include "schema/keywords.h"

#include "schema/supported.h"
#include "json/bytes.h"
#include "json/quote.h"

#include <stdlib.h>

#define MAX_DIVISOR 1e18
#define MAX_EXCERPT 80

/* As near to ECMAScript as PCRE2 comes. The callouts let a check count the work of a match. */
#define PATTERN_OPTIONS                                                                            \
    (PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS |                 \
     PCRE2_MATCH_UNSET_BACKREF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT)

struct review {
    const json_t *root;
    struct buffer *problem;
    struct buffer followed; /* the addresses of the schemas that references have led to */
    unsigned depth;
};

/* The form of a keyword's value. */
struct form {
    bool (*fits)(struct review *review, const json_t *value);
    const char *phrase;
};

static bool is_schema(struct review *review, const json_t *schema);

const struct schema_type *
schema_find_type(const json_t *name)
{
    static const struct schema_type types[] = {
        {"string", "a string", JTEXT_STRING, false},
        {"integer", "an integer", JTEXT_NUMBER, true},
        {"number", "a number", JTEXT_NUMBER, false},
        {"boolean", "a boolean", JTEXT_BOOLEAN, false},
        {"object", "an object", JTEXT_OBJECT, false},
        {"array", "an array", JTEXT_ARRAY, false},
        {"null", "null", JTEXT_NULL, false},
    };
    struct span text = span_of_json(name);

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (span_is(text, types[i].name))
            return &types[i];
    }
    return NULL;
}

pcre2_code *
schema_compile_pattern(const char *pattern)
{
    int error;
    PCRE2_SIZE offset;

    return pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PATTERN_OPTIONS, &error,
                         &offset, NULL);
}

/* Decodes one segment of a JSON Pointer in a URI fragment, and returns what follows it. */
static const char *
read_segment(struct buffer *segment, const char *text)
{
    for (segment->size = 0; *text && *text != '/'; text++) {
        char byte = *text;

        if (byte == '%' && hex_value(text[1]) >= 0 && hex_value(text[2]) >= 0) {
            byte = (char)(hex_value(text[1]) * 16 + hex_value(text[2]));
            text += 2;
        } else if (byte == '~' && (text[1] == '0' || text[1] == '1')) {
            byte = *++text == '0' ? '~' : '/';
        }
        buffer_add_byte(segment, byte);
    }
    return text;
}

static const json_t *
child_named(const json_t *parent, const char *name)
{
    char *end;
    unsigned long index = strtoul(name, &end, 10);

    if (json_is_array(parent) && is_digit(*name) && *end == '\0')
        return json_array_get(parent, index);
    return json_object_get(parent, name);
}

const json_t *
schema_resolve(const json_t *root, const json_t *reference)
{
    AUTO_BUFFER struct buffer segment = {0};
    const char *rest = json_string_value(reference);
    const json_t *target = root;

    if (!rest || *rest++ != '#')
        return NULL;

    while (*rest == '/') {
        rest = read_segment(&segment, rest + 1);
        target = child_named(target, buffer_string(&segment));
    }
    return *rest || segment.failed ? NULL : target;
}

/* The forms. Those that hold no schema have no use for the review. */

#define UNUSED __attribute__((unused))

static bool
is_list_of(struct review *review, const json_t *list, bool (*fits)(struct review *, const json_t *))
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!fits(review, json_array_get(list, i)))
            return false;
    }
    return json_is_array(list);
}

static bool
is_anything(UNUSED struct review *review, UNUSED const json_t *value)
{
    return true;
}

static bool
is_array(UNUSED struct review *review, const json_t *value)
{
    return json_is_array(value);
}

static bool
is_boolean(UNUSED struct review *review, const json_t *value)
{
    return json_is_boolean(value);
}

static bool
is_number(UNUSED struct review *review, const json_t *value)
{
    return json_is_number(value);
}

static bool
is_count(UNUSED struct review *review, const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static bool
is_divisor(UNUSED struct review *review, const json_t *value)
{
    return json_number_value(value) > 0 && json_number_value(value) < MAX_DIVISOR;
}

static bool
is_name(UNUSED struct review *review, const json_t *value)
{
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

static bool
is_names(struct review *review, const json_t *value)
{
    return is_list_of(review, value, is_name);
}

static bool
is_type(UNUSED struct review *review, const json_t *value)
{
    return schema_find_type(value) != NULL;
}

static bool
is_types(struct review *review, const json_t *value)
{
    return json_array_size(value) > 0 ? is_list_of(review, value, is_type) : is_type(review, value);
}

static bool
compiles(const char *pattern)
{
    pcre2_code *code = schema_compile_pattern(pattern);
    bool compiled = code != NULL;

    pcre2_code_free(code);
    return compiled;
}

static bool
is_pattern(struct review *review, const json_t *value)
{
    return is_name(review, value) && compiles(json_string_value(value));
}

static bool
is_schemas(struct review *review, const json_t *value)
{
    return json_array_size(value) > 0 && is_list_of(review, value, is_schema);
}

static bool
is_schemas_by_name(struct review *review, const json_t *value)
{
    const char *name;
    json_t *schema;

    json_object_foreach ((json_t *)value, name, schema) {
        if (!is_schema(review, schema))
            return false;
    }
    return json_is_object(value);
}

static bool
is_schemas_by_pattern(struct review *review, const json_t *value)
{
    const char *pattern;
    json_t *schema;

    json_object_foreach ((json_t *)value, pattern, schema) {
        if (!compiles(pattern))
            return false;
    }
    return is_schemas_by_name(review, value);
}

/* A target can lie anywhere, even in an annotation, so it is reviewed when it is first reached. */
static bool
is_reference(struct review *review, const json_t *value)
{
    const json_t *target = schema_resolve(review->root, value);
    uintptr_t address = (uintptr_t)target;
    struct span entry = {(const char *)&address, sizeof(address)};

    if (!json_is_object(target))
        return json_is_boolean(target);

    for (size_t offset = 0; offset < review->followed.size; offset += entry.size) {
        if (memcmp(review->followed.data + offset, entry.data, entry.size) == 0)
            return true;
    }
    buffer_add(&review->followed, entry);
    return !review->followed.failed && is_schema(review, target);
}

static const struct form any_value = {is_anything, "a value"};
static const struct form values = {is_array, "an array"};
static const struct form flag = {is_boolean, "true or false"};
static const struct form number = {is_number, "a number"};
static const struct form count = {is_count, "an integer of at least 0"};
static const struct form divisor = {is_divisor, "a number above 0 and below 1e18"};
static const struct form names = {is_names, "an array of strings"};
static const struct form type_names = {is_types, "a JSON Schema type or an array of them"};
static const struct form regex = {is_pattern, "a valid regular expression"};
static const struct form subschema = {is_schema, "a schema"};
static const struct form subschemas = {is_schemas, "a non-empty array of schemas"};
static const struct form by_name = {is_schemas_by_name, "an object of schemas"};
static const struct form by_pattern = {is_schemas_by_pattern,
                                       "an object of schemas, keyed by regular expressions"};
static const struct form pointer = {is_reference,
                                    "a pointer to a schema in the same file, like #/$defs/name"};

static const struct {
    const char *name;
    const struct form *form;
} keywords[] = {
    [KEYWORD_TYPE] = {"type", &type_names},
    [KEYWORD_ENUM] = {"enum", &values},
    [KEYWORD_CONST] = {"const", &any_value},
    [KEYWORD_MINIMUM] = {"minimum", &number},
    [KEYWORD_MAXIMUM] = {"maximum", &number},
    [KEYWORD_EXCLUSIVE_MINIMUM] = {"exclusiveMinimum", &number},
    [KEYWORD_EXCLUSIVE_MAXIMUM] = {"exclusiveMaximum", &number},
    [KEYWORD_MULTIPLE_OF] = {"multipleOf", &divisor},
    [KEYWORD_MIN_LENGTH] = {"minLength", &count},
    [KEYWORD_MAX_LENGTH] = {"maxLength", &count},
    [KEYWORD_PATTERN] = {"pattern", &regex},
    [KEYWORD_ITEMS] = {"items", &subschema},
    [KEYWORD_PREFIX_ITEMS] = {"prefixItems", &subschemas},
    [KEYWORD_MIN_ITEMS] = {"minItems", &count},
    [KEYWORD_MAX_ITEMS] = {"maxItems", &count},
    [KEYWORD_UNIQUE_ITEMS] = {"uniqueItems", &flag},
    [KEYWORD_PROPERTIES] = {"properties", &by_name},
    [KEYWORD_PATTERN_PROPERTIES] = {"patternProperties", &by_pattern},
    [KEYWORD_ADDITIONAL_PROPERTIES] = {"additionalProperties", &subschema},
    [KEYWORD_PROPERTY_NAMES] = {"propertyNames", &subschema},
    [KEYWORD_REQUIRED] = {"required", &names},
    [KEYWORD_MIN_PROPERTIES] = {"minProperties", &count},
    [KEYWORD_MAX_PROPERTIES] = {"maxProperties", &count},
    [KEYWORD_ALL_OF] = {"allOf", &subschemas},
    [KEYWORD_ANY_OF] = {"anyOf", &subschemas},
    [KEYWORD_ONE_OF] = {"oneOf", &subschemas},
    [KEYWORD_NOT] = {"not", &subschema},
    [KEYWORD_IF] = {"if", &subschema},
    [KEYWORD_THEN] = {"then", &subschema},
    [KEYWORD_ELSE] = {"else", &subschema},
    [KEYWORD_REF] = {"$ref", &pointer},
};

static enum keyword
find_keyword(const char *name)
{
    for (enum keyword keyword = 0; keyword < KEYWORD_UNKNOWN; keyword++) {
        if (keywords[keyword].name[0] == name[0] && strcmp(keywords[keyword].name, name) == 0)
            return keyword;
    }
    return KEYWORD_UNKNOWN;
}

void
schema_read_rules(struct rules *rules, const json_t *schema)
{
    const char *name;
    json_t *value;

    *rules = (struct rules){0};
    json_object_foreach ((json_t *)schema, name, value) {
        enum keyword keyword = find_keyword(name);

        if (keyword != KEYWORD_UNKNOWN)
            rules->of[keyword] = value;
    }
}

static bool
is_annotation(const char *name, bool at_root)
{
    static const char *const annotations[] = {
        "title",    "description",   "default",         "examples",         "example",
        "format",   "deprecated",    "readOnly",        "writeOnly",        "$schema",
        "$comment", "$anchor",       "$defs",           "definitions",      "externalDocs",
        "xml",      "discriminator", "contentEncoding", "contentMediaType",
    };

    for (size_t i = 0; i < COUNT_OF(annotations); i++) {
        if (strcmp(name, annotations[i]) == 0)
            return true;
    }

    /* Deeper down, an $id would change what the references beneath it mean. */
    return strncmp(name, "x-", 2) == 0 || (at_root && strcmp(name, "$id") == 0);
}

/* The innermost fault is the one that is reported. */
static bool
review_keyword(struct review *review, const json_t *schema, const char *name, const json_t *value)
{
    enum keyword keyword = find_keyword(name);
    size_t reported = review->problem->size;

    if (keyword == KEYWORD_UNKNOWN) {
        if (is_annotation(name, schema == review->root))
            return true;
        buffer_add_string(review->problem, "unsupported keyword ");
        jtext_add_excerpt(review->problem, span_of(name), MAX_EXCERPT);
        return false;
    }

    if (keywords[keyword].form->fits(review, value))
        return true;
    if (review->problem->size == reported)
        buffer_printf(review->problem, "\"%s\" must be %s", name, keywords[keyword].form->phrase);
    return false;
}

static bool
is_schema(struct review *review, const json_t *schema)
{
    const char *name;
    json_t *value;

    if (!json_is_object(schema))
        return json_is_boolean(schema);

    if (++review->depth > SCHEMA_MAX_DEPTH) {
        buffer_printf(review->problem, "schemas nested deeper than %d levels", SCHEMA_MAX_DEPTH);
        return false;
    }
    json_object_foreach ((json_t *)schema, name, value) {
        if (!review_keyword(review, schema, name, value))
            return false;
    }
    review->depth--;
    return true;
}

bool
schema_supported(const json_t *schema, struct buffer *problem)
{
    struct review review = {.root = schema, .problem = problem};
    bool supported = is_schema(&review, schema);

    if (!json_is_object(schema) && !supported)
        buffer_add_string(problem, "a schema must be an object or a boolean");

    buffer_free(&review.followed);
    return supported;
}
