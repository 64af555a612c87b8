/* Small crossings between C and R. */

#include "guest/r/runner.h"

#include "base/utf8.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

static SEXP runner;

NATIVE
miniapp_attach(SEXP environment)
{
    runner = environment;
    R_PreserveObject(runner);
    return R_NilValue;
}

static SEXP
quoted(SEXP value)
{
    return value ? Rf_lang2(Rf_install("quote"), value) : R_NilValue;
}

SEXP
call_runner(const char *name, SEXP first, SEXP second)
{
    Rf_protect(second ? second : R_NilValue);
    SEXP one = Rf_protect(quoted(first));
    SEXP two = Rf_protect(quoted(second));
    SEXP function = Rf_install(name);
    SEXP call = second  ? Rf_lang3(function, one, two)
                : first ? Rf_lang2(function, one)
                        : Rf_lang1(function);
    SEXP value = Rf_eval(Rf_protect(call), runner);

    Rf_unprotect(4);
    return value;
}

SEXP
raw_of(struct span bytes)
{
    SEXP raw = Rf_allocVector(RAWSXP, (ptrdiff_t)bytes.size);

    if (bytes.size > 0)
        memcpy(RAW(raw), bytes.data, bytes.size);
    return raw;
}

struct span
span_of_raw(SEXP raw)
{
    return (struct span){(const char *)RAW(raw), (size_t)Rf_xlength(raw)};
}

/* Returns the size of the mended text, and writes it unless `out` is NULL. */
static size_t
mend(struct span bytes, char *out)
{
    size_t size = 0;

    while (bytes.size > 0) {
        bool valid;
        size_t taken = utf8_measure(bytes, &valid);
        struct span piece = valid && *bytes.data ? span_first(bytes, taken) : span_of("\uFFFD");

        if (out)
            memcpy(out + size, piece.data, piece.size);
        size += piece.size;
        bytes = span_after(bytes, taken);
    }
    return size;
}

SEXP
text_of(struct span bytes)
{
    if (bytes.size == 0 || (!memchr(bytes.data, 0, bytes.size) && utf8_valid(bytes)))
        return Rf_mkCharLenCE(bytes.size ? bytes.data : "", (int)bytes.size, CE_UTF8);

    size_t size = mend(bytes, NULL);
    if (size > INT_MAX)
        Rf_error("the text is too long for an R string");

    char *mended = (char *)RAW(Rf_protect(Rf_allocVector(RAWSXP, (ptrdiff_t)size)));
    mend(bytes, mended);
    SEXP text = Rf_mkCharLenCE(mended, (int)size, CE_UTF8);
    Rf_unprotect(1);
    return text;
}

NATIVE
miniapp_text(SEXP bytes)
{
    return Rf_ScalarString(text_of(span_of_raw(bytes)));
}

/* The seal refuses the call before the kernel finds that there is no such file. */
NATIVE
miniapp_may_exec(void)
{
    char *const nothing[] = {"", NULL};

    return Rf_ScalarLogical(execv("", nothing) < 0 && errno != EPERM);
}
