/* Parameters on their way to PostgreSQL, and its values on their way back. */

#include "fuzz.h"

#include "store/sql/sql.h"
#include "json/scan.h"
#include "json/walk.h"

#define MAX_PARAMS 8

/* As in libpq, a NUL follows the text. */
static void
check_value(const struct sql_type *type, struct span text)
{
    AUTO_BUFFER struct buffer ended = {0};
    AUTO_BUFFER struct buffer out = {0};

    buffer_add(&ended, text);
    sql_add_value(&out, type, span_of(buffer_string(&ended)));
    REQUIRE(is_json(buffer_span(&out)));
}

static bool
is_list_of_text(const json_t *value)
{
    size_t index;
    const json_t *element;

    json_array_foreach (value, index, element) {
        if (!json_is_string(element) && !json_is_null(element))
            return false;
    }
    return json_is_array(value);
}

/* A string arrives as it is, and no element of a list can end its quotes. */
static void
check_param(const struct sql_type *type, const char *text, const json_t *given)
{
    AUTO_BUFFER struct buffer out = {0};

    REQUIRE((text == NULL) == json_is_null(given));
    if (text && json_is_string(given))
        REQUIRE(span_is(string_of(given), text));

    if (text && type->delimiter && is_list_of_text(given)) {
        sql_add_value(&out, type, span_of(text));

        json_auto_t *returned = load(buffer_span(&out));
        REQUIRE(json_equal(returned, given));
    }
}

static void
check_params(struct span array, char delimiter)
{
    AUTO_BUFFER struct buffer arguments = {0};
    json_auto_t *given = load(array);
    struct sql_type types[MAX_PARAMS];
    struct sql_params params = {0};
    int count = json_array_size(given) < MAX_PARAMS ? (int)json_array_size(given) : MAX_PARAMS;

    buffer_add_string(&arguments, "{\"params\":");
    buffer_add(&arguments, array);
    buffer_add_byte(&arguments, '}');
    if (!json_is_array(given) || !jtext_valid(buffer_span(&arguments), NULL))
        return;

    for (int i = 0; i < count; i++)
        types[i] = (struct sql_type){.kind = SQL_TEXT, .delimiter = delimiter};

    struct tool_call call = {.arguments = buffer_span(&arguments)};
    bool is_bound = sql_params_bind(&params, &call, types, count);

    REQUIRE(is_bound == (call.message.size == 0));
    for (int i = 0; is_bound && i < count; i++)
        check_param(&types[i], params.values[i], json_array_get(given, i));

    sql_params_free(&params);
    buffer_free(&call.message);
}

void
fuzz(struct span input)
{
    for (enum sql_kind kind = SQL_TEXT; kind <= SQL_TIME; kind++) {
        check_value(&(struct sql_type){.kind = kind}, input);
        check_value(&(struct sql_type){.kind = kind, .delimiter = ','}, input);
    }
    check_params(input, '\0');
    check_params(input, ',');
}
