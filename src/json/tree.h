/* Between jansson's trees and our own text. */

#ifndef MINIAPP_JSON_TREE_H
#define MINIAPP_JSON_TREE_H

#include "base/buffer.h"

#include <jansson.h>

/* A string member, or "". */
const char *text_in(const json_t *object, const char *key);

/* NO_BYTES unless it is a string. */
struct span span_of_json(const json_t *string);

/* A new string, in which invalid UTF-8 has become U+FFFD. */
json_t *json_of_span(struct span text);

/* Appends compact text. A NULL tree, which is what jansson gives without memory, fails `out`. */
void buffer_add_json(struct buffer *out, const json_t *tree);

/* The same, and releases the tree. */
void buffer_add_json_new(struct buffer *out, json_t *tree);

#endif
