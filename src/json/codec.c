#include "json/codec.h"

#include <stdlib.h>

typedef ARRAY_OF(char) any_array;

static any_array
array_at(const void *field)
{
    any_array array;

    memcpy(&array, field, sizeof array);
    return array;
}

static json_t *
encode_array(const struct member *member, any_array array)
{
    json_auto_t *tree = json_array();

    for (size_t i = 0; i < array.count; i++) {
        if (json_array_append_new(
                tree, codec_encode(member->members, array.items + i * member->item_size)) != 0)
            return NULL;
    }
    return json_incref(tree);
}

/* JSON's null stands for a value that is left out. */
static json_t *
encode_member(const struct member *member, const void *field)
{
    switch (member->type) {
    case MEMBER_TEXT:
        return *(char *const *)field ? json_of_span(span_of(*(char *const *)field)) : json_null();

    case MEMBER_NUMBER:
        return *(const uint64_t *)field ? json_integer(*(const uint64_t *)field) : json_null();

    case MEMBER_ENUM:
        return *(const unsigned *)field ? json_integer(*(const unsigned *)field) : json_null();

    case MEMBER_FLAG:
        return *(const bool *)field ? json_true() : json_null();

    case MEMBER_TREE:
        return *(json_t *const *)field ? json_incref(*(json_t *const *)field) : json_null();

    case MEMBER_ARRAY:
        return array_at(field).count ? encode_array(member, array_at(field)) : json_null();

    default: {
        json_auto_t *nested = codec_encode(member->members, field);

        return nested && json_object_size(nested) == 0 ? json_null() : json_incref(nested);
    }
    }
}

json_t *
codec_encode(const struct member *members, const void *value)
{
    json_auto_t *tree = json_object();

    for (const struct member *member = members; member->key; member++) {
        json_t *encoded = encode_member(member, (const char *)value + member->offset);

        if (!json_is_null(encoded) && json_object_set_new_nocheck(tree, member->key, encoded) != 0)
            return NULL;
    }
    return json_incref(tree);
}

static bool
decode_array(const struct member *member, void *field, json_t *tree)
{
    size_t count = json_array_size(tree);
    any_array array = {count > 0 ? calloc(count, member->item_size) : NULL, count};

    if (!array.items)
        return count == 0 && json_is_array(tree);

    memcpy(field, &array, sizeof array);
    for (size_t i = 0; i < count; i++) {
        if (!codec_decode(member->members, array.items + i * member->item_size,
                          json_array_get(tree, i)))
            return false;
    }
    return true;
}

static bool
decode_member(const struct member *member, void *field, json_t *tree)
{
    json_int_t number = json_is_integer(tree) ? json_integer_value(tree) : -1;

    switch (member->type) {
    case MEMBER_TEXT:
        *(const char **)field = json_string_value(tree);
        return json_is_string(tree);

    case MEMBER_NUMBER:
        *(uint64_t *)field = (uint64_t)number;
        return number >= 0;

    case MEMBER_ENUM:
        *(unsigned *)field = (unsigned)number;
        return number >= 0;

    case MEMBER_FLAG:
        *(bool *)field = json_is_true(tree);
        return json_is_boolean(tree);

    case MEMBER_TREE:
        *(json_t **)field = tree;
        return true;

    case MEMBER_ARRAY:
        return decode_array(member, field, tree);

    default:
        return codec_decode(member->members, field, tree);
    }
}

bool
codec_decode(const struct member *members, void *value, json_t *tree)
{
    for (const struct member *member = members; member->key; member++) {
        json_t *given = json_object_get(tree, member->key);

        if (given ? !decode_member(member, (char *)value + member->offset, given)
                  : member->is_required)
            return false;
    }
    return json_is_object(tree);
}

void
codec_free(const struct member *members, void *value)
{
    for (const struct member *member = members; member->key; member++) {
        char *field = (char *)value + member->offset;

        if (member->type == MEMBER_STRUCT)
            codec_free(member->members, field);
        if (member->type != MEMBER_ARRAY)
            continue;

        any_array array = array_at(field);
        for (size_t i = 0; i < array.count; i++)
            codec_free(member->members, array.items + i * member->item_size);
        free(array.items);
        memset(field, 0, sizeof array);
    }
}
