/*
 * Structs as JSON objects. One table of members serves both directions, so they cannot disagree.
 * A member that is NULL, 0, false or empty is left out.
 */

#ifndef MINIAPP_JSON_CODEC_H
#define MINIAPP_JSON_CODEC_H

#include "json/tree.h"

enum member_type {
    MEMBER_TEXT,
    MEMBER_NUMBER, /* of 64 bits, and not negative */
    MEMBER_ENUM,
    MEMBER_FLAG,
    MEMBER_TREE,
    MEMBER_STRUCT,
    MEMBER_ARRAY,
};

/* A table of these ends with a NULL key. */
struct member {
    const char *key;
    size_t offset;
    enum member_type type;
    bool is_required;
    const struct member *members; /* of a struct, or of an array's items */
    size_t item_size;
};

#define ARRAY_OF(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }

/* clang-format off */
#define MEMBER_TYPE(value) _Generic(value,                                                         \
    const char *: MEMBER_TEXT, uint64_t: MEMBER_NUMBER, unsigned: MEMBER_ENUM, bool: MEMBER_FLAG,  \
    json_t *: MEMBER_TREE)

#define OPTIONAL(owner, field, key)                                                                \
    {key, offsetof(owner, field), MEMBER_TYPE(((owner *)0)->field)}
#define REQUIRED(owner, field, key)                                                                \
    {key, offsetof(owner, field), MEMBER_TYPE(((owner *)0)->field), true}
#define NESTED(owner, field, key, table)                                                           \
    {key, offsetof(owner, field), MEMBER_STRUCT, false, table}
#define REPEATED(owner, field, key, table)                                                         \
    {key, offsetof(owner, field), MEMBER_ARRAY, false, table, sizeof *((owner *)0)->field.items}
/* clang-format on */

/* A new tree, or NULL without memory. */
json_t *codec_encode(const struct member *members, const void *value);

/* Fills a struct of all zeroes, which then points into `tree`. False if the tree does not fit. */
bool codec_decode(const struct member *members, void *value, json_t *tree);

/* Frees the arrays that codec_decode() made, whether it succeeded or not. */
void codec_free(const struct member *members, void *value);

#endif
