#include "guest.h"

#include "base/utf8.h"
#include "protocol/tool.h"
#include "schema/schema.h"

static bool
has_type(const json_t *value, const char *type)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object", [JSON_ARRAY] = "array",  [JSON_STRING] = "string",
        [JSON_REAL] = "number",   [JSON_TRUE] = "boolean", [JSON_FALSE] = "boolean",
        [JSON_NULL] = "null",     [JSON_INTEGER] = "",
    };

    return strcmp(strcmp(type, "integer") == 0 ? "number" : type, names[json_typeof(value)]) == 0;
}

/* The keywords that tools rely on most, checked again on jansson's tree. */
static void
check_conforms(const json_t *schema, json_t *value)
{
    const char *type = json_string_value(json_object_get(schema, "type"));
    const json_t *properties = json_object_get(schema, "properties");
    const json_t *required = json_is_object(value) ? json_object_get(schema, "required") : NULL;
    const char *key;
    size_t index;
    json_t *item;

    REQUIRE(!json_is_false(schema));
    REQUIRE(!type || has_type(value, type));

    json_array_foreach (required, index, item)
        REQUIRE(json_object_get(value, json_string_value(item)));

    json_object_foreach (value, key, item) {
        const json_t *own = json_object_get(properties, key);

        if (own || !json_object_get(schema, "patternProperties"))
            check_conforms(own ? own : json_object_get(schema, "additionalProperties"), item);
    }
    json_array_foreach (value, index, item) {
        const json_t *own = json_array_get(json_object_get(schema, "prefixItems"), index);

        check_conforms(own ? own : json_object_get(schema, "items"), item);
    }
}

void
check_arguments(struct span parts)
{
    AUTO_BUFFER struct buffer out = {0};
    AUTO_BUFFER struct buffer again = {0};
    struct span arguments = take_part(&parts, '\f');
    const struct builtin_tool *tool = builtin_tool_find(parts);
    struct span text = tool ? span_of(tool->schema) : parts;
    json_auto_t *schema = text.size > 0 ? json_loadb(text.data, text.size, 0, NULL) : NULL;

    if (schema && !schema_supported(schema, &out)) {
        REQUIRE(!tool && out.size > 0);
        return;
    }
    if (!schema_check_arguments(schema, arguments, &out)) {
        REQUIRE(out.size > 0 && utf8_valid(buffer_span(&out)));
        return;
    }

    REQUIRE(is_json(arguments) && is_json(buffer_span(&out)) && out.data[0] == '{');
    REQUIRE(schema_check_arguments(schema, buffer_span(&out), &again) && same_bytes(&out, &again));

    json_auto_t *tree = load(buffer_span(&out));
    if (tree)
        check_conforms(schema, tree);
}
