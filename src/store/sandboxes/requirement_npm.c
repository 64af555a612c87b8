/* name@range and @scope/name@range, where the range is node-semver's, or a tag. */

#include "store/sandboxes/requirement.h"
#include "store/sandboxes/text.h"

#define PART   "([0-9]+|[x*])"
#define LABELS "[a-z0-9-]+(\\.[a-z0-9-]+)*"

static struct pattern package = {"^(@[a-z0-9][a-z0-9._-]*/[a-z0-9_]|[a-z0-9])[a-z0-9._-]*$"};
static struct pattern tag = {"^[a-z][a-z0-9._-]*$"};
static struct pattern comparison = {"^([<>]=?|[=^~]|~>)?$"};
static struct pattern version = {
    "^v?" PART "(\\." PART "(\\." PART "(-" LABELS ")?(\\+" LABELS ")?)?)?$",
};

static bool
take_version(struct buffer *out, const char **rest)
{
    struct span text = text_take_all(rest, TEXT_ALPHANUMERIC "-.*+");

    buffer_add(out, text);
    return text_matches(text, &version);
}

/* Comparisons that must all hold, or "1 - 2". */
static bool
take_alternative(struct buffer *out, const char **rest)
{
    for (bool is_first = true;; is_first = false) {
        struct span sign = text_take_all(rest, "<>=^~");

        buffer_add(out, sign);
        if (!text_matches(sign, &comparison) || !take_version(out, rest))
            return false;

        if (is_first && sign.size == 0 && text_take(rest, "- ")) {
            buffer_add_string(out, " - ");
            return take_version(out, rest);
        }

        text_take(rest, "");
        if (**rest == '\0' || **rest == '|')
            return true;
        buffer_add_byte(out, ' ');
    }
}

static bool
take_range(struct buffer *out, const char *rest)
{
    text_take(&rest, "");
    if (text_matches(span_of(rest), &tag)) {
        buffer_add_string(out, rest);
        return true;
    }

    while (take_alternative(out, &rest)) {
        if (!text_take(&rest, "||"))
            return *rest == '\0';
        buffer_add_string(out, " || ");
    }
    return false;
}

const char *
requirement_for_npm(struct buffer *out, const char *line)
{
    size_t at = *line == '@' ? 1 : 0;
    struct span name = {line, at + strspn(line + at, TEXT_ALPHANUMERIC "-_./")};
    const char *rest = line + name.size;

    if (!text_matches(name, &package))
        return "A package is name or @scope/name, of letters, digits and -_. and starts with a"
               " letter or digit.";

    /* Letter case stays: the registry has both JSONStream and jsonstream. */
    buffer_add(out, name);
    if (*rest == '\0')
        return NULL;

    buffer_add_byte(out, '@');
    if (text_take(&rest, "@") && take_range(out, rest))
        return NULL;
    return "Write one package on a line, as in name, name@1.2.3 or @scope/name@^1.2.";
}
