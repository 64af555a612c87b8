/* Reads jansson's trees. */

#ifndef MINIAPP_JSON_TREE_H
#define MINIAPP_JSON_TREE_H

#include <jansson.h>

/* A string member, or "". */
static inline const char *
text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

#endif
