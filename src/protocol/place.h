/* A bulk value travels as its place in the request body: [offset, length]. */

#ifndef MINIAPP_PROTOCOL_PLACE_H
#define MINIAPP_PROTOCOL_PLACE_H

#include "base/span.h"

#include <jansson.h>

/* Never reaches beyond `body`. Empty if `place` is NULL. */
static inline struct span
slice_at(struct span body, const json_t *place)
{
    return span_first(span_after(body, (size_t)json_integer_value(json_array_get(place, 0))),
                      (size_t)json_integer_value(json_array_get(place, 1)));
}

#endif
