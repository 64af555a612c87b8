#include "store/sandboxes/text.h"

#include <err.h>
#include <stdio.h>

#define BLANKS " \t"

static const char *const spaces[] = {
    " ",      "\t",     "\n",     "\r",     "\f",     "\v",     "\u00a0", "\u1680", "\u2000",
    "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009",
    "\u200a", "\u200b", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000", "\ufeff",
};

static bool
trim_one(struct span *text)
{
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        struct span space = span_of(spaces[i]);

        if (space.size > text->size)
            continue;
        if (span_equals(span_first(*text, space.size), space)) {
            *text = span_after(*text, space.size);
            return true;
        }
        if (span_equals(span_after(*text, text->size - space.size), space)) {
            text->size -= space.size;
            return true;
        }
    }
    return false;
}

struct span
text_trim(struct span text)
{
    while (text.size > 0 && trim_one(&text))
        continue;
    return text;
}

bool
text_take(const char **rest, const char *word)
{
    *rest += strspn(*rest, BLANKS);
    if (strncmp(*rest, word, strlen(word)) != 0)
        return false;

    *rest += strlen(word);
    return true;
}

struct span
text_take_all(const char **rest, const char *characters)
{
    const char *start = *rest + strspn(*rest, BLANKS);
    size_t size = strspn(start, characters);

    *rest = start + size;
    return (struct span){start, size};
}

bool
text_matches(struct span text, struct pattern *pattern)
{
    char string[256];

    if (!pattern->is_compiled &&
        regcomp(&pattern->compiled, pattern->source, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        errx(1, "cannot compile the pattern %s", pattern->source);
    pattern->is_compiled = true;

    if (text.size >= sizeof string)
        return false;
    snprintf(string, sizeof string, "%.*s", (int)text.size, text.data ? text.data : "");
    return regexec(&pattern->compiled, string, 0, NULL, 0) == 0;
}
