/* The keywords for numbers and strings. */

#include "base/utf8.h"
#include "schema/check.h"
#include "json/decimal.h"
#include "json/quote.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#define MATCH_HEAP_KIB (16 * 1024)
#define PRINT_COST     (32 * STEP_COST)

struct compiled_pattern {
    struct compiled_pattern *next;
    const char *source; /* in the schema, so its address identifies it */
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
};

struct match_meter {
    struct check *check;
    const struct argument *argument;
    size_t position;
};

/* For a real, the shortest decimal that reads back as it. */
static void
decimal_of_json(struct decimal *decimal, const json_t *number)
{
    char text[32];

    if (json_is_integer(number)) {
        (void)snprintf(text, sizeof(text), "%" JSON_INTEGER_FORMAT, json_integer_value(number));
        decimal_parse(decimal, span_of(text));
        return;
    }

    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(text, sizeof(text), "%.*g", digits, json_real_value(number));
        decimal_parse(decimal, span_of(text));
        if (decimal_to_double(decimal) == json_real_value(number))
            return;
    }
}

int
number_compare(struct span text, const json_t *number)
{
    struct decimal ours;
    struct decimal theirs;

    decimal_parse(&ours, text);

    /* Doubles settle all but a near tie, and short decimals that tie as doubles are equal. */
    double value = decimal_to_double(&ours);
    if (value != json_number_value(number))
        return value < json_number_value(number) ? -1 : 1;
    if (ours.count <= DBL_DIG && ours.exponent <= 0 && ours.exponent > DBL_MIN_10_EXP)
        return 0;

    decimal_of_json(&theirs, number);
    return decimal_compare(&ours, &theirs);
}

bool
number_is_whole(struct span text)
{
    struct decimal decimal;

    decimal_parse(&decimal, text);
    return decimal.exponent >= 0;
}

static bool
check_multiple(struct check *check, const json_t *number, const struct argument *argument)
{
    struct decimal value;
    struct decimal divisor;

    if (!check_spend(check, argument, PRINT_COST))
        return false;

    decimal_parse(&value, argument->text);
    decimal_of_json(&divisor, number);
    return decimal_is_multiple(&value, &divisor) ||
           check_fail_with(check, argument, "must be a multiple of", number);
}

bool
check_number(struct check *check, const struct rules *rules, const struct argument *argument)
{
    static const struct {
        enum keyword keyword;
        bool upper;
        bool exclusive;
        const char *phrase;
    } bounds[] = {
        {KEYWORD_MINIMUM, false, false, "must be at least"},
        {KEYWORD_MAXIMUM, true, false, "must be at most"},
        {KEYWORD_EXCLUSIVE_MINIMUM, false, true, "must be greater than"},
        {KEYWORD_EXCLUSIVE_MAXIMUM, true, true, "must be less than"},
    };

    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        const json_t *bound = rules->of[bounds[i].keyword];

        if (!bound)
            continue;
        if (!check_spend(check, argument, STEP_COST * argument->text.size))
            return false;

        int order = number_compare(argument->text, bound);
        if (order == 0 ? bounds[i].exclusive : (order > 0) == bounds[i].upper)
            return check_fail_with(check, argument, bounds[i].phrase, bound);
    }

    const json_t *divisor = rules->of[KEYWORD_MULTIPLE_OF];
    return !divisor || check_multiple(check, divisor, argument);
}

/*
 * PCRE2's own match limit starts afresh at each position of the subject, and misses the length of
 * a repeat, so a match can be quadratic within it. This is called before each item of the pattern.
 */
static int
meter_match(pcre2_callout_block *block, void *data)
{
    struct match_meter *meter = data;
    size_t now = block->current_position;
    size_t moved = now > meter->position ? now - meter->position : meter->position - now;

    meter->position = now;
    return check_spend(meter->check, meter->argument, STEP_COST + moved) ? 0 : PCRE2_ERROR_CALLOUT;
}

static struct compiled_pattern *
find_pattern(struct check *check, const char *source)
{
    struct compiled_pattern *pattern = check->patterns;

    while (pattern && pattern->source != source)
        pattern = pattern->next;

    if (!pattern && (pattern = malloc(sizeof(*pattern)))) {
        *pattern = (struct compiled_pattern){
            .next = check->patterns,
            .source = source,
            .code = schema_compile_pattern(source),
            .match = pcre2_match_data_create(1, NULL),
            .context = pcre2_match_context_create(NULL),
        };
        check->patterns = pattern;
    }
    return pattern && pattern->code && pattern->match && pattern->context ? pattern : NULL;
}

bool
check_matches(struct check *check, const struct argument *argument, const char *pattern,
              struct span text)
{
    struct compiled_pattern *compiled = find_pattern(check, pattern);
    struct match_meter meter = {check, argument, 0};

    if (!compiled)
        return check_abandon(check, argument, "could not be checked: a pattern did not compile");
    if (!check_spend(check, argument, 4 * STEP_COST + text.size))
        return false;

    pcre2_set_callout(compiled->context, meter_match, &meter);
    pcre2_set_heap_limit(compiled->context, MATCH_HEAP_KIB);

    int outcome = pcre2_match(compiled->code, (PCRE2_SPTR)(text.data ? text.data : ""), text.size,
                              0, 0, compiled->match, compiled->context);
    if (outcome < 0 && outcome != PCRE2_ERROR_NOMATCH)
        return check_abandon(check, argument, "would take too long to check against the schema");
    return outcome >= 0;
}

void
check_free_patterns(struct check *check)
{
    while (check->patterns) {
        struct compiled_pattern *pattern = check->patterns;

        check->patterns = pattern->next;
        pcre2_match_context_free(pattern->context);
        pcre2_match_data_free(pattern->match);
        pcre2_code_free(pattern->code);
        free(pattern);
    }
}

bool
check_string(struct check *check, const struct rules *rules, const struct argument *argument)
{
    static const char *const nouns[] = {"character", "characters"};
    const json_t *min = rules->of[KEYWORD_MIN_LENGTH];
    const json_t *max = rules->of[KEYWORD_MAX_LENGTH];
    const json_t *pattern = rules->of[KEYWORD_PATTERN];
    AUTO_BUFFER struct buffer text = {0};

    if (!min && !max && !pattern)
        return true;
    if (!check_spend(check, argument, 2 * STEP_COST + 2 * argument->text.size))
        return false;

    jtext_add_unquoted(&text, argument->text);
    if (!check_memory(check, argument, text.failed) ||
        !check_count(check, argument, utf8_length(buffer_span(&text)), min, max, nouns))
        return false;

    return !json_is_string(pattern) ||
           check_matches(check, argument, json_string_value(pattern), buffer_span(&text)) ||
           check_fail_with(check, argument, "must match the pattern", pattern);
}
