/*
 * From R values to JSON. This knows bare vectors and lists; plain_value() in values.R turns
 * everything else into those, and marks with a class what they cannot say themselves.
 */

#include "guest/r/runner.h"

#include "base/base64.h"
#include "json/quote.h"
#include "json/scan.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Whole numbers up to here are exact in a double. */
#define MAX_EXACT 0x1p53

struct encoder {
    SEXP value;
    struct buffer out;
    size_t limit;
    unsigned depth;
    int whole; /* how many elements of the outermost container fit */
    bool too_deep;
};

static void add_value(struct encoder *encoder, SEXP value);
static void add_element(struct encoder *encoder, SEXP vector, ptrdiff_t index);

static bool
is_cut(const struct encoder *encoder)
{
    return encoder->out.size > encoder->limit || encoder->too_deep || encoder->out.failed;
}

static size_t
room(const struct encoder *encoder)
{
    return is_cut(encoder) ? 0 : encoder->limit - encoder->out.size;
}

static void
add_integer(struct buffer *out, int64_t number, bool missing)
{
    if (missing)
        buffer_add_string(out, "null");
    else
        buffer_printf(out, "%" PRId64, number);
}

static void
add_double(struct buffer *out, double number)
{
    char text[40];

    if (!isfinite(number) || (fabs(number) <= MAX_EXACT && number == trunc(number))) {
        add_integer(out, isfinite(number) ? (int64_t)number : 0, !isfinite(number));
        return;
    }
    for (int digits = isnormal(number) ? DBL_DIG : 1; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }

    char *comma = strchr(text, ','); /* the program may have set LC_NUMERIC */
    if (comma)
        *comma = '.';
    buffer_add_string(out, text);
}

/* bit64 keeps the bits of an integer in a double, and takes the lowest for NA. */
static void
add_integer64(struct buffer *out, double bits)
{
    int64_t number;

    memcpy(&number, &bits, sizeof number);
    add_integer(out, number, number == INT64_MIN);
}

static void
add_text(struct encoder *encoder, SEXP text)
{
    const char *bytes = Rf_getCharCE(text) == CE_LATIN1 ? Rf_translateCharUTF8(text) : R_CHAR(text);
    size_t size = strnlen(bytes, room(encoder) + UTF8_MAX_SIZE);

    jtext_add_quoted(&encoder->out, (struct span){bytes, size});
}

static void
add_base64(struct encoder *encoder, struct span bytes)
{
    buffer_add_byte(&encoder->out, '"');
    base64_encode(&encoder->out, span_first(bytes, room(encoder) + 1));
    buffer_add_byte(&encoder->out, '"');
}

/* The elements of `vector`; or, if `row` is not negative, that element of each of them. */
static void
add_container(struct encoder *encoder, SEXP vector, ptrdiff_t count, SEXP names, ptrdiff_t row)
{
    const char *brackets = names == R_NilValue ? "[]" : "{}";

    if (encoder->depth++ == JTEXT_MAX_DEPTH)
        encoder->too_deep = true;
    else
        buffer_add_byte(&encoder->out, brackets[0]);

    for (ptrdiff_t i = 0; i < count && !is_cut(encoder); i++) {
        if (i > 0)
            buffer_add_byte(&encoder->out, ',');
        if (names != R_NilValue) {
            add_text(encoder, STRING_ELT(names, i));
            buffer_add_byte(&encoder->out, ':');
        }
        add_element(encoder, row < 0 ? vector : VECTOR_ELT(vector, i), row < 0 ? i : row);
        encoder->whole += encoder->depth == 1 && !is_cut(encoder);
    }

    if (!is_cut(encoder))
        buffer_add_byte(&encoder->out, brackets[1]);
    encoder->depth--;
}

static void
add_element(struct encoder *encoder, SEXP vector, ptrdiff_t index)
{
    struct buffer *out = &encoder->out;
    int type = TYPEOF(vector);

    if (type == LGLSXP) {
        int truth = LOGICAL_ELT(vector, index);
        buffer_add_string(out, truth == R_NaInt ? "null" : truth ? "true" : "false");
    } else if (type == INTSXP) {
        add_integer(out, INTEGER_ELT(vector, index), INTEGER_ELT(vector, index) == R_NaInt);
    } else if (type == REALSXP && Rf_inherits(vector, "integer64")) {
        add_integer64(out, REAL_ELT(vector, index));
    } else if (type == REALSXP) {
        add_double(out, REAL_ELT(vector, index));
    } else if (type == STRSXP && STRING_ELT(vector, index) == R_NaString) {
        buffer_add_string(out, "null");
    } else if (type == STRSXP) {
        add_text(encoder, STRING_ELT(vector, index));
    } else if (type == RAWSXP) {
        add_base64(encoder, span_first(span_after(span_of_raw(vector), index), 1));
    } else if (Rf_inherits(vector, "rows")) {
        add_container(encoder, vector, Rf_xlength(vector), Rf_getAttrib(vector, R_NamesSymbol),
                      index);
    } else {
        add_value(encoder, VECTOR_ELT(vector, index));
    }
}

static bool
is_plain(SEXP value)
{
    int type = TYPEOF(value);

    return (type == NILSXP || type == LGLSXP || type == INTSXP || type == REALSXP ||
            type == STRSXP || type == VECSXP || type == RAWSXP) &&
           !Rf_isObject(value) && Rf_getAttrib(value, R_DimSymbol) == R_NilValue;
}

static void
add_plain(struct encoder *encoder, SEXP value)
{
    ptrdiff_t count = Rf_xlength(value);
    SEXP names = Rf_getAttrib(value, R_NamesSymbol);

    if (value == R_NilValue) {
        buffer_add_string(&encoder->out, "null");
    } else if (TYPEOF(value) == RAWSXP) {
        add_base64(encoder, span_of_raw(value));
    } else if (Rf_inherits(value, "rows")) {
        count = Rf_asInteger(Rf_getAttrib(value, Rf_install("count")));
        add_container(encoder, value, count, R_NilValue, -1);
    } else if (count == 1 && TYPEOF(value) != VECSXP && !Rf_inherits(value, "AsIs")) {
        add_element(encoder, value, 0);
    } else {
        if (names != R_NilValue && count > 0)
            names = call_runner("distinct_names", names, NULL);
        add_container(encoder, value, count, Rf_protect(names), -1);
        Rf_unprotect(1);
    }
}

static void
add_value(struct encoder *encoder, SEXP value)
{
    if (is_cut(encoder))
        return;

    if (!is_plain(value))
        value = call_runner("plain_value", value, Rf_ScalarInteger((int)room(encoder)));
    add_plain(encoder, Rf_protect(value));
    Rf_unprotect(1);
}

static SEXP
encode(void *data)
{
    struct encoder *encoder = data;

    add_value(encoder, encoder->value);
    if (encoder->out.failed)
        Rf_error("cannot allocate memory for JSON text");

    SEXP json = Rf_protect(raw_of(span_first(buffer_span(&encoder->out), encoder->limit)));
    if (is_cut(encoder))
        Rf_setAttrib(json, Rf_install("cut"), Rf_ScalarInteger(encoder->whole));
    Rf_unprotect(1);
    return json;
}

static void
release(void *out)
{
    buffer_free(out);
}

/* Returns at most `limit` bytes. If they are only the start, "cut" counts the whole elements. */
NATIVE
miniapp_encode(SEXP value, SEXP limit)
{
    struct encoder encoder = {.value = value, .limit = (size_t)fmin(Rf_asReal(limit), INT32_MAX)};

    return R_ExecWithCleanup(encode, &encoder, release, &encoder.out);
}
