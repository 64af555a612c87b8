/*
 * Checks JSON text (RFC 8259, UTF-8) in linear time and constant memory, in pieces of any size.
 *
 * jansson builds a tree, which is too slow and too large for bulk values, and it rewrites
 * numbers. The jtext_ functions work on the text itself.
 */

#ifndef MINIAPP_JSON_SCAN_H
#define MINIAPP_JSON_SCAN_H

#include "base/utf8.h"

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
    size_t offset;      /* how many bytes it has taken */
    size_t token_start; /* the offset of the latest token */
    unsigned depth;     /* how many arrays and objects are open */

    /* Private. */
    uint8_t expects;
    uint8_t inside;
    uint8_t matched; /* bytes of a word, or digits of a \u escape */
    const char *word;
    struct utf8_tail tail;
    size_t line_breaks;
    size_t line_start; /* its offset, plus the bytes since that are no column of their own */
    uint8_t objects[JTEXT_MAX_DEPTH / 8]; /* a bit for each open container */
};

enum jtext_token {
    JTEXT_TOKEN_NONE, /* the piece is used up */
    JTEXT_TOKEN_ERROR,
    JTEXT_TOKEN_OPEN,
    JTEXT_TOKEN_CLOSE,
    JTEXT_TOKEN_SEPARATOR,
    JTEXT_TOKEN_KEY,
    JTEXT_TOKEN_SCALAR,
};

/*
 * Takes bytes from `piece` up to the end of a token, which then lies between token_start and
 * offset. A number ends only when the byte after it is seen.
 */
enum jtext_token jtext_scan_token(struct jtext_scanner *scanner, struct span *piece);

/* The same, but passes over tokens until one leaves fewer than `depth` containers open. */
enum jtext_token jtext_scan_below(struct jtext_scanner *scanner, struct span *piece,
                                  unsigned depth);

/* False once the text cannot be JSON; scanner->error says why. */
bool jtext_scan(struct jtext_scanner *scanner, struct span piece);

/* Whether the pieces so far are exactly one value. */
bool jtext_scan_end(struct jtext_scanner *scanner);

/* Both at once. `error` may be NULL. */
bool jtext_valid(struct span text, struct jtext_error *error);

#endif
