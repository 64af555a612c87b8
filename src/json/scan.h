/*
 * Checks JSON text (RFC 8259, UTF-8) in linear time and constant memory, in pieces of any size.
 *
 * jansson builds a tree, which is too slow and too large for bulk values, and it rewrites
 * numbers. The jtext_ functions work on the text itself.
 */

#ifndef MINIAPP_JSON_SCAN_H
#define MINIAPP_JSON_SCAN_H

#include "base/span.h"

#include <stdint.h>

#define JTEXT_MAX_DEPTH 256

struct jtext_error {
    char message[160]; /* lower case, no full stop: "expected ':' after a key" */
    size_t line;       /* from 1; 0 when the fault has no one place */
    size_t column;     /* from 1, in characters */
};

/* All zeroes is a scanner at the start of a text. */
struct jtext_scanner {
    struct jtext_error error;
};

/* False once the text cannot be JSON; scanner->error says why. */
bool jtext_scan(struct jtext_scanner *scanner, struct span piece);

/* Whether the pieces so far are exactly one value. */
bool jtext_scan_end(struct jtext_scanner *scanner);

/* Both at once. `error` may be NULL. */
bool jtext_valid(struct span text, struct jtext_error *error);

#endif
