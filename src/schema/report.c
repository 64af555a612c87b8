/* The sentence that a failed check leaves, and the bounds that can end one. */

#include "schema/check.h"
#include "json/quote.h"

#include <stdlib.h>

#define MAX_EXCERPT 200

/* As in `filter.tags[2]`. */
static void
add_path(struct buffer *path, const struct argument *argument)
{
    if (!argument->parent)
        return;

    add_path(path, argument->parent);
    if (!argument->name.data) {
        buffer_printf(path, "[%zu]", argument->index);
        return;
    }
    if (argument->parent->parent)
        buffer_add_byte(path, '.');
    buffer_add(path, span_first(argument->name, MAX_EXCERPT + 1));
}

static void
add_name(struct check *check, const char *preface, const struct argument *argument)
{
    AUTO_BUFFER struct buffer path = {0};

    if (!argument->parent) {
        buffer_add_string(&check->problem, "The arguments");
        return;
    }
    add_path(&path, argument);
    buffer_add_string(&check->problem, preface);
    jtext_add_excerpt(&check->problem, buffer_span(&path), MAX_EXCERPT);
}

static bool
wants_report(const struct check *check)
{
    return check->trials == 0 && check->problem.size == 0;
}

bool
check_fail(struct check *check, const struct argument *argument, const char *format, ...)
{
    va_list arguments;

    if (!wants_report(check))
        return false;

    add_name(check, "Argument ", argument);
    buffer_add_byte(&check->problem, ' ');
    va_start(arguments, format);
    buffer_vprintf(&check->problem, format, arguments);
    va_end(arguments);
    buffer_add_byte(&check->problem, '.');
    return false;
}

bool
check_fail_with(struct check *check, const struct argument *argument, const char *phrase,
                const json_t *value)
{
    if (!wants_report(check))
        return false;

    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    if (!text)
        return check_memory(check, argument, true);

    const char *more = strlen(text) > MAX_EXCERPT ? ".." : "";
    check_fail(check, argument, "%s %.*s%s", phrase, MAX_EXCERPT, text, more);
    free(text);
    return false;
}

bool
check_fail_unknown(struct check *check, const struct argument *argument)
{
    if (wants_report(check)) {
        add_name(check, "Unknown argument ", argument);
        buffer_add_byte(&check->problem, '.');
    }
    return false;
}

bool
check_abandon(struct check *check, const struct argument *argument, const char *phrase)
{
    unsigned trials = check->trials;

    check->trials = 0;
    check_fail(check, argument, "%s", phrase);
    check->trials = trials;
    check->abandoned = true;
    return false;
}

bool
check_spend(struct check *check, const struct argument *argument, size_t work)
{
    if (work > check->budget)
        return check_abandon(check, argument, "would take too long to check against the schema");

    check->budget -= work;
    return !check->abandoned;
}

bool
check_memory(struct check *check, const struct argument *argument, bool failed)
{
    return !failed || check_abandon(check, argument, "could not be checked: out of memory");
}

bool
check_count(struct check *check, const struct argument *argument, size_t count, const json_t *min,
            const json_t *max, const char *const nouns[2])
{
    bool too_few = min && (json_int_t)count < json_integer_value(min);
    bool too_many = max && (json_int_t)count > json_integer_value(max);
    json_int_t bound = json_integer_value(too_few ? min : max);

    if (!too_few && !too_many)
        return true;
    return check_fail(check, argument, "must have at %s %" JSON_INTEGER_FORMAT " %s",
                      too_few ? "least" : "most", bound, nouns[bound != 1]);
}
