/* JSON numbers as exact decimals, for what a double would round. */

#ifndef MINIAPP_JSON_DECIMAL_H
#define MINIAPP_JSON_DECIMAL_H

#include "base/span.h"

#include <stdint.h>

/* More than can decide how a double rounds. Any further digits are folded into the last. */
#define DECIMAL_MAX_DIGITS 780

/* digits * 10^exponent, without leading or trailing zeroes. Zero has no digits and no sign. */
struct decimal {
    bool negative;
    int64_t exponent;
    size_t count;
    char digits[DECIMAL_MAX_DIGITS];
};

void decimal_parse(struct decimal *decimal, struct span number);

double decimal_to_double(const struct decimal *decimal);

/* As strcmp(3). */
int decimal_compare(const struct decimal *a, const struct decimal *b);

/* `divisor` is not zero, and has at most 18 digits. */
bool decimal_is_multiple(const struct decimal *decimal, const struct decimal *divisor);

#endif
