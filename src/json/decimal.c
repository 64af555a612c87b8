#include "json/decimal.h"

#include "json/bytes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* Beyond the length of any text, so that no run of zeroes brings it back into range. */
#define MAX_EXPONENT INT64_C(1000000000000000)

#define MAX_EXACT_DIGITS 15

/* `text` is what follows the "e". */
static int64_t
parse_exponent(struct span text)
{
    int64_t exponent = 0;

    for (size_t i = 0; i < text.size && exponent < MAX_EXPONENT; i++) {
        if (is_digit(text.data[i]))
            exponent = exponent * 10 + (text.data[i] - '0');
    }
    return text.size > 0 && text.data[0] == '-' ? -exponent : exponent;
}

static void
add_digit(struct decimal *decimal, char digit)
{
    if (decimal->count == DECIMAL_MAX_DIGITS) {
        decimal->exponent++;
        if (digit != '0')
            decimal->digits[DECIMAL_MAX_DIGITS - 1] = '1';
    } else if (decimal->count > 0 || digit != '0') {
        decimal->digits[decimal->count++] = digit;
    }
}

void
decimal_parse(struct decimal *decimal, struct span number)
{
    bool in_fraction = false;
    size_t i = 0;

    decimal->negative = false;
    decimal->exponent = 0;
    decimal->count = 0;

    for (; i < number.size && number.data[i] != 'e' && number.data[i] != 'E'; i++) {
        decimal->negative |= number.data[i] == '-';
        in_fraction |= number.data[i] == '.';
        if (is_digit(number.data[i])) {
            add_digit(decimal, number.data[i]);
            decimal->exponent -= in_fraction;
        }
    }
    decimal->exponent += parse_exponent(span_after(number, i + 1));

    for (; decimal->count > 0 && decimal->digits[decimal->count - 1] == '0'; decimal->count--)
        decimal->exponent++;

    if (decimal->count == 0) {
        decimal->negative = false;
        decimal->exponent = 0;
    }
}

static uint64_t
digits_value(const struct decimal *decimal)
{
    uint64_t value = 0;

    for (size_t i = 0; i < decimal->count; i++)
        value = value * 10 + (uint64_t)(decimal->digits[i] - '0');
    return value;
}

static double
magnitude(const struct decimal *decimal)
{
    /* Both operands are then exact, so the one operation rounds correctly. */
    if (decimal->count <= MAX_EXACT_DIGITS && imaxabs(decimal->exponent) <= MAX_EXACT_DIGITS) {
        double digits = (double)digits_value(decimal);
        double scale = 1;

        for (intmax_t i = imaxabs(decimal->exponent); i > 0; i--)
            scale *= 10;
        return decimal->exponent < 0 ? digits / scale : digits * scale;
    }

    /* Without a decimal point, the locale does not matter. */
    char text[DECIMAL_MAX_DIGITS + sizeof("e-9223372036854775808")];
    (void)snprintf(text, sizeof(text), "%.*se%" PRId64, (int)decimal->count, decimal->digits,
                   decimal->exponent);
    return strtod(text, NULL);
}

double
decimal_to_double(const struct decimal *decimal)
{
    return decimal->negative ? -magnitude(decimal) : magnitude(decimal);
}

static int
compare_magnitudes(const struct decimal *a, const struct decimal *b)
{
    int64_t a_scale = a->exponent + (int64_t)a->count;
    int64_t b_scale = b->exponent + (int64_t)b->count;

    if (a->count > 0 && b->count > 0 && a_scale != b_scale)
        return a_scale < b_scale ? -1 : 1;

    int order = memcmp(a->digits, b->digits, MIN(a->count, b->count));
    return order ? order : (a->count > b->count) - (a->count < b->count);
}

int
decimal_compare(const struct decimal *a, const struct decimal *b)
{
    if (a->negative != b->negative)
        return a->negative ? -1 : 1;
    return a->negative ? compare_magnitudes(b, a) : compare_magnitudes(a, b);
}

bool
decimal_is_multiple(const struct decimal *decimal, const struct decimal *divisor)
{
    uint64_t modulus = digits_value(divisor);
    int64_t zeroes = decimal->exponent - divisor->exponent;
    uint64_t remainder = 0;

    if (decimal->count == 0)
        return true;
    if (zeroes < 0 || modulus == 0)
        return false;

    for (size_t i = 0; i < decimal->count; i++)
        remainder = (remainder * 10 + (uint64_t)(decimal->digits[i] - '0')) % modulus;

    /* Zeroes only bring factors of 2 and 5, and the modulus has fewer than 64 of either. */
    for (zeroes = MIN(zeroes, 64); zeroes > 0 && remainder > 0; zeroes--)
        remainder = remainder * 10 % modulus;
    return remainder == 0;
}
