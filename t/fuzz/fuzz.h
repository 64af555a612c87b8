/* What the targets share. Each defines fuzz(), which aborts when a property does not hold. */

#ifndef MINIAPP_FUZZ_H
#define MINIAPP_FUZZ_H

#include "base/buffer.h"

#include <jansson.h>

void fuzz(struct span input);

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

_Noreturn void fail(const char *file, int line, const char *condition);

/* Takes the text up to `separator`, as a copy that ends with its allocation and lasts one input. */
struct span take_part(struct span *input, char separator);

/* A text in one piece, or in many, whose sizes depend on nothing but the text. */
struct pieces {
    struct span rest;
    uint64_t random; /* 0 for one piece */
};

struct pieces whole(struct span text);
struct pieces split(struct span text);

/* No piece is empty, and each is a copy like those of take_part(). */
bool next_piece(struct pieces *pieces, struct span *piece);

bool same_bytes(const struct buffer *a, const struct buffer *b);
bool holds_any(struct span text, const char *bytes);

/* As jansson reads it, with every number a real; NULL if it refuses. */
json_t *load(struct span text);

/* By jansson, unless the text holds what RFC 8259 allows and jansson does not. */
bool is_json(struct span text);

struct span string_of(const json_t *string);

#endif
