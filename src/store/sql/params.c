/* The `params` of a call, as text for the types that the server expects. */

#include "store/sql/sql.h"

#include "json/quote.h"
#include "json/walk.h"

#include <stdlib.h>

/* A string stands for its text, whatever the type; anything else for its JSON. */
static void
add_text(struct buffer *out, struct span value)
{
    if (jtext_type_of(value) == JTEXT_STRING)
        jtext_add_unquoted(out, value);
    else
        buffer_add(out, value);
}

static void
add_element(struct buffer *out, struct span value)
{
    AUTO_BUFFER struct buffer text = {0};

    add_text(&text, value);
    buffer_add_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, text.data[i]);
    }
    buffer_add_byte(out, '"');
    out->failed |= text.failed;
}

static void
add_array(struct buffer *out, const struct sql_type *type, struct span array)
{
    struct jtext_cursor cursor = jtext_enter(array);
    struct span value;

    buffer_add_byte(out, '{');
    for (bool first = true; jtext_next_element(&cursor, &value); first = false) {
        if (!first)
            buffer_add_byte(out, type->delimiter);

        if (jtext_type_of(value) == JTEXT_NULL)
            buffer_add_string(out, "NULL");
        else if (jtext_type_of(value) == JTEXT_ARRAY && type->kind != SQL_JSON)
            add_array(out, type, value);
        else
            add_element(out, value);
    }
    buffer_add_byte(out, '}');
}

/* Adds the text and a NUL. False if the text holds one too. */
static bool
add_param(struct buffer *out, const struct sql_type *type, struct span value)
{
    size_t start = out->size;

    if (type->delimiter && jtext_type_of(value) == JTEXT_ARRAY)
        add_array(out, type, value);
    else
        add_text(out, value);
    buffer_add_byte(out, '\0');
    return out->failed || start + strlen(out->data + start) + 1 == out->size;
}

static int
count_elements(struct span array)
{
    struct jtext_cursor cursor = jtext_enter(array);
    int count = 0;

    for (struct span value; jtext_next_element(&cursor, &value);)
        count++;
    return count;
}

/* Only now that the texts have stopped moving. Each value that is not null has one, in order. */
static void
point_at_texts(struct sql_params *params, int count)
{
    const char *text = params->texts.data;

    for (int i = 0; i < count; i++) {
        if (params->values[i]) {
            params->values[i] = text;
            text += strlen(text) + 1;
        }
    }
}

bool
sql_params_bind(struct sql_params *params, struct tool_call *call, const struct sql_type *types,
                int count)
{
    struct span array = jtext_member(call->arguments, "params"), value;

    array = array.size > 0 ? array : span_of("[]");
    int given = count_elements(array);
    if (given != count)
        return tool_call_fail(call, "The statement takes %d parameter%s, but params holds %d.",
                              count, count == 1 ? "" : "s", given);

    struct jtext_cursor cursor = jtext_enter(array);
    params->values = calloc((size_t)count + 1, sizeof *params->values);
    for (int i = 0; params->values && jtext_next_element(&cursor, &value); i++) {
        if (jtext_type_of(value) == JTEXT_NULL)
            continue;
        if (!add_param(&params->texts, &types[i], value))
            return tool_call_fail(call, "The value of $%d in params holds a NUL character.", i + 1);
        params->values[i] = "";
    }

    if (!params->values || params->texts.failed)
        return tool_call_fail(call, "The tool ran out of memory.");
    point_at_texts(params, count);
    return true;
}

void
sql_params_free(struct sql_params *params)
{
    buffer_free(&params->texts);
    free(params->values);
}
