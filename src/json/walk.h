/* Reads JSON text in place. The text must have passed the scanner. */

#ifndef MINIAPP_JSON_WALK_H
#define MINIAPP_JSON_WALK_H

#include "base/buffer.h"

enum jtext_type {
    JTEXT_ABSENT, /* no bytes */
    JTEXT_NULL,
    JTEXT_BOOLEAN,
    JTEXT_NUMBER,
    JTEXT_STRING,
    JTEXT_ARRAY,
    JTEXT_OBJECT,
};

enum jtext_type jtext_type_of(struct span value);

/* For messages: "a string", "an array", "null". */
const char *jtext_type_name(enum jtext_type type);

struct jtext_cursor {
    struct span rest;
};

/* A cursor before the first element of an array, or the first member of an object. */
struct jtext_cursor jtext_enter(struct span container);

/* Keys and values come as JSON text, strings with their quotes. */
bool jtext_next_element(struct jtext_cursor *cursor, struct span *value);
bool jtext_next_member(struct jtext_cursor *cursor, struct span *key, struct span *value);

/* The last member of that name; NO_BYTES if there is none, or it is `null`. */
struct span jtext_member(struct span object, const char *name);

/* Whether a JSON string, once unquoted, is `plain`. */
bool jtext_string_is(struct span string, const char *plain);
bool jtext_string_equals(struct span string, struct span plain);

/* The nearest double, or an infinity. */
double jtext_number(struct span number);

/* Appends `value` with its tokens unchanged: compact if `indent` is 0, else one item a line. */
void jtext_add_formatted(struct buffer *out, struct span value, unsigned indent);

/* The same, but gives up once `out` holds over `max_size` bytes: indents can multiply a text. */
bool jtext_add_formatted_within(struct buffer *out, struct span value, unsigned indent,
                                size_t max_size);

#endif
