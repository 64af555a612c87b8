/* The Test Anything Protocol, and seeded properties. TEST_SEED in the environment varies them. */

#ifndef MINIAPP_UNIT_TAP_H
#define MINIAPP_UNIT_TAP_H

#include "base/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* A string literal, NULs included. */
#define BYTES(literal) ((struct span){literal, sizeof(literal) - 1})

/* In a property: ends it as failed unless the condition holds. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "# %s:%d: %s\n", __FILE__, __LINE__, #condition);                      \
            return false;                                                                          \
        }                                                                                          \
    } while (0)

static unsigned tap_count;
static unsigned tap_failures;
static uint64_t tap_random;

static inline void
tap_print(FILE *stream, struct span text)
{
    text = span_first(text, 300);
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        fprintf(stream, byte < ' ' || byte > '~' || byte == '#' ? "\\x%02x" : "%c", byte);
    }
    fputc('\n', stream);
}

static inline void
show(const char *label, struct span text)
{
    fprintf(stderr, "# %8s: ", label);
    tap_print(stderr, text);
}

static inline bool
ok(bool passed, const char *name)
{
    tap_failures += !passed;
    printf("%sok %u - ", passed ? "" : "not ", ++tap_count);
    tap_print(stdout, span_of(name));
    fflush(stdout);
    return passed;
}

static inline void
is(struct span got, const char *expected, const char *name)
{
    if (!ok(span_is(got, expected), name)) {
        show("got", got);
        show("expected", span_of(expected));
    }
}

static inline void
contains(struct span got, const char *part, const char *name)
{
    if (!ok(got.size > 0 && memmem(got.data, got.size, part, strlen(part)), name)) {
        show("got", got);
        show("lacks", span_of(part));
    }
}

/* For set-up that a test cannot go on without. */
static inline void
need(bool done, const char *what)
{
    if (!done) {
        perror(what);
        exit(1);
    }
}

static inline int
done_testing(void)
{
    printf("1..%u\n", tap_count);
    return tap_failures > 0;
}

/* SplitMix64, which any seed suits. */
static inline size_t
random_below(size_t limit)
{
    uint64_t bits = tap_random += UINT64_C(0x9E3779B97F4A7C15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return limit ? (size_t)((bits ^ bits >> 31) % limit) : 0;
}

#define PICK(array) ((array)[random_below(COUNT_OF(array))])

static inline void
property(bool (*holds)(void), unsigned rounds, const char *name)
{
    const char *chosen = getenv("TEST_SEED");
    unsigned long long seed = chosen ? strtoull(chosen, NULL, 10) : 1;
    unsigned round = 0;

    for (tap_random = seed; round < rounds && holds();)
        round++;
    if (!ok(round == rounds, name))
        fprintf(stderr, "# in round %u with TEST_SEED=%llu\n", round, seed);
}

static inline void
add_repeated(struct buffer *out, const char *text, size_t times)
{
    while (times-- > 0)
        buffer_add_string(out, text);
}

#endif
