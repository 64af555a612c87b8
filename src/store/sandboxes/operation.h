/* One question to the catalogue, and its answer. */

#ifndef MINIAPP_STORE_SANDBOXES_OPERATION_H
#define MINIAPP_STORE_SANDBOXES_OPERATION_H

#include "protocol/refusal.h"

#include <stdint.h>

/*
 * A step of an operation returns false to end it: after refuse(), or else because the store failed.
 */
struct operation {
    struct span text;   /* scanned JSON */
    struct span caller; /* its member of that name */
    int64_t now;        /* Unix milliseconds, once a transaction has begun */

    struct buffer id; /* of the sandbox in question */
    struct buffer name;

    struct buffer answer; /* or the message of the refusal */
    struct refusal refusal;
    struct buffer issues; /* a JSON array, for the refusal */
};

/* Replaces the answer, and returns false. */
bool refuse(struct operation *operation, unsigned status, const char *code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Runs `step` in a transaction that writes, and commits if it succeeds. */
bool transact(struct operation *operation, bool (*step)(struct operation *));

/* Whether a member is that string. */
bool member_is(struct span object, const char *name, const char *string);

/* Appends a member's text, if it is a string. A NUL, which no store holds, becomes U+FFFD. */
void member_read(struct buffer *out, struct span object, const char *name);

/* Appends ,"name":"text", or null if `text` has no `data`. */
void add_member(struct buffer *out, const char *name, struct span text);

void add_hexadecimal(struct buffer *out, const unsigned char *bytes, size_t size);

#endif
