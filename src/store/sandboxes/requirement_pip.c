/* name[extras]specifiers, as in PEP 508, with the names of PEP 503 and the versions of PEP 440. */

#include "store/sandboxes/requirement.h"
#include "store/sandboxes/text.h"

#include <ctype.h>

#define RELEASE "v?([0-9]+!)?[0-9]+(\\.[0-9]+)*"
#define SUFFIXES                                                                                   \
    "([-_.]?(a|alpha|b|beta|c|rc|pre|preview)[-_.]?[0-9]*)?"                                       \
    "(-[0-9]+|[-_.]?(post|rev|r)[-_.]?[0-9]*)?"                                                    \
    "([-_.]?dev[-_.]?[0-9]*)?"
#define LOCAL "(\\+[a-z0-9]+([-_.][a-z0-9]+)*)?"

static struct pattern specifier = {
    "^([=!]=" RELEASE "(\\.\\*|" SUFFIXES LOCAL ")"
    "|([<>]=?" RELEASE "|~=" RELEASE "\\.[0-9]+)" SUFFIXES "|===[a-z0-9][a-z0-9._+!-]*)$",
};

static void
add_lowered(struct buffer *out, struct span text)
{
    for (size_t i = 0; i < text.size; i++)
        buffer_add_byte(out, (char)tolower(text.data[i]));
}

static bool
take_name(struct buffer *out, const char **rest)
{
    struct span name = text_take_all(rest, TEXT_ALPHANUMERIC "-_.");

    if (name.size == 0 || !isalnum(name.data[0]) || !isalnum(name.data[name.size - 1]))
        return false;

    for (size_t i = 0; i < name.size; i++) {
        if (isalnum(name.data[i]))
            buffer_add_byte(out, (char)tolower(name.data[i]));
        else if (isalnum(name.data[i - 1]))
            buffer_add_byte(out, '-');
    }
    return true;
}

static bool
take_specifier(struct buffer *out, const char **rest)
{
    size_t start = out->size;

    buffer_add(out, text_take_all(rest, "<>=!~"));
    add_lowered(out, text_take_all(rest, TEXT_ALPHANUMERIC "-_.*+!"));
    return text_matches(span_after(buffer_span(out), start), &specifier);
}

static bool
take_list(struct buffer *out, const char **rest, bool (*take)(struct buffer *, const char **))
{
    while (take(out, rest)) {
        if (!text_take(rest, ","))
            return true;
        buffer_add_byte(out, ',');
    }
    return false;
}

static bool
take_extras(struct buffer *out, const char **rest)
{
    if (!text_take(rest, "[") || text_take(rest, "]"))
        return true;

    buffer_add_byte(out, '[');
    bool listed = take_list(out, rest, take_name);
    buffer_add_byte(out, ']');
    return listed && text_take(rest, "]");
}

const char *
requirement_for_pip(struct buffer *out, const char *line)
{
    if (!take_name(out, &line))
        return "A package name has letters, digits and -_. and starts and ends with a letter or"
               " digit.";
    if (!take_extras(out, &line))
        return "Extras are names in brackets, as in name[one,two].";
    if (*line == '\0')
        return NULL;

    bool is_enclosed = text_take(&line, "(");
    if (take_list(out, &line, take_specifier) && (!is_enclosed || text_take(&line, ")")) &&
        *line == '\0')
        return NULL;
    return "Write one package on a line, as in name, name==1.2.3 or name[extra]>=1.2,<2.";
}
