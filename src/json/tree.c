#include "json/tree.h"

#include "base/utf8.h"

/* Fifteen digits give back any decimal that a person wrote. */
#define DUMP_FLAGS (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

const char *
text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

struct span
span_of_json(const json_t *string)
{
    return (struct span){json_string_value(string), json_string_length(string)};
}

json_t *
json_of_span(struct span text)
{
    AUTO_BUFFER struct buffer repaired = {0};

    if (text.data && utf8_valid(text))
        return json_stringn_nocheck(text.data, text.size);

    utf8_add_repaired(&repaired, text);
    return repaired.failed ? NULL : json_stringn_nocheck(buffer_string(&repaired), repaired.size);
}

static int
add_piece(const char *piece, size_t size, void *out)
{
    buffer_add(out, (struct span){piece, size});
    return 0;
}

void
buffer_add_json(struct buffer *out, const json_t *tree)
{
    if (json_dump_callback(tree, add_piece, out, DUMP_FLAGS) != 0)
        out->failed = true;
}

void
buffer_add_json_new(struct buffer *out, json_t *tree)
{
    buffer_add_json(out, tree);
    json_decref(tree);
}
