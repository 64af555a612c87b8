/* From JSON, which the helper has checked, to R values. */

#include "guest/r/runner.h"

#include "json/quote.h"
#include "json/walk.h"

/* Not on the stack, where an R error would leak it. */
static struct buffer unquoted;

static SEXP decode(struct span json);

static SEXP
decode_string(struct span json)
{
    struct span inside = jtext_string_inside(json);

    if (inside.size == 0 || !memchr(inside.data, '\\', inside.size))
        return text_of(inside);

    buffer_free(&unquoted);
    jtext_add_unquoted(&unquoted, json);
    if (unquoted.failed)
        Rf_error("cannot allocate memory for a string");

    SEXP text = text_of(buffer_span(&unquoted));
    buffer_free(&unquoted);
    return text;
}

static unsigned
vector_type(enum jtext_type type)
{
    switch (type) {
    case JTEXT_NULL:
    case JTEXT_BOOLEAN:
        return LGLSXP;
    case JTEXT_NUMBER:
        return REALSXP;
    case JTEXT_STRING:
        return STRSXP;
    default:
        return VECSXP;
    }
}

static void
set_element(SEXP vector, ptrdiff_t index, struct span json)
{
    bool missing = jtext_type_of(json) == JTEXT_NULL;

    switch (TYPEOF(vector)) {
    case LGLSXP:
        LOGICAL(vector)[index] = missing ? R_NaInt : span_is(json, "true");
        break;
    case REALSXP:
        REAL(vector)[index] = missing ? R_NaReal : jtext_number(json);
        break;
    case STRSXP:
        SET_STRING_ELT(vector, index, missing ? R_NaString : decode_string(json));
        break;
    default:
        SET_VECTOR_ELT(vector, index, decode(json));
    }
}

/* Scalars of one type, and nulls among them, make an atomic vector. Anything else is a list. */
static SEXP
allocate_array(struct span json)
{
    enum jtext_type common = JTEXT_ABSENT;
    ptrdiff_t count = 0;
    struct span element;

    for (struct jtext_cursor at = jtext_enter(json); jtext_next_element(&at, &element); count++) {
        enum jtext_type type = jtext_type_of(element);

        if (common == JTEXT_ABSENT || common == JTEXT_NULL)
            common = type;
        else if (type != common && type != JTEXT_NULL)
            common = JTEXT_ARRAY;
    }
    return Rf_allocVector(vector_type(common), count);
}

static SEXP
decode_array(struct span json)
{
    SEXP vector = Rf_protect(allocate_array(json));
    struct jtext_cursor at = jtext_enter(json);
    struct span element;

    for (ptrdiff_t i = 0; jtext_next_element(&at, &element); i++)
        set_element(vector, i, element);
    Rf_unprotect(1);
    return vector;
}

static SEXP
decode_object(struct span json)
{
    ptrdiff_t count = 0;
    struct span key;
    struct span value;

    for (struct jtext_cursor at = jtext_enter(json); jtext_next_member(&at, &key, &value);)
        count++;

    SEXP list = Rf_protect(Rf_allocVector(VECSXP, count));
    SEXP names = Rf_protect(Rf_allocVector(STRSXP, count));
    struct jtext_cursor at = jtext_enter(json);

    for (ptrdiff_t i = 0; jtext_next_member(&at, &key, &value); i++) {
        set_element(names, i, key);
        set_element(list, i, value);
    }
    Rf_setAttrib(list, R_NamesSymbol, names);
    Rf_unprotect(2);
    return list;
}

static SEXP
decode(struct span json)
{
    enum jtext_type type = jtext_type_of(json);

    if (type == JTEXT_ABSENT || type == JTEXT_NULL)
        return R_NilValue;
    if (type == JTEXT_ARRAY)
        return decode_array(json);
    if (type == JTEXT_OBJECT)
        return decode_object(json);

    SEXP scalar = Rf_protect(Rf_allocVector(vector_type(type), 1));
    set_element(scalar, 0, json);
    Rf_unprotect(1);
    return scalar;
}

static struct span
trimmed(struct span text)
{
    while (text.size > 0 && strchr(" \t\r\n", text.data[0]))
        text = span_after(text, 1);
    while (text.size > 0 && strchr(" \t\r\n", text.data[text.size - 1]))
        text.size--;
    return text;
}

NATIVE
miniapp_decode(SEXP bytes)
{
    return bytes == R_NilValue ? R_NilValue : decode(trimmed(span_of_raw(bytes)));
}
