#include "store/sandboxes/dependencies.h"

#include "store/sandboxes/requirement.h"
#include "store/sandboxes/text.h"
#include "json/quote.h"
#include "json/walk.h"

#include <ctype.h>
#include <stdio.h>

#define TOO_LONG "A dependency has at most 200 characters."
#define TOO_MANY "A sandbox has at most 50 dependencies."

/* Of a bad line, in bytes. */
#define MAX_SHOWN 1000

static void
add_issue(struct dependencies *list, struct span value, const char *reason)
{
    if (++list->issue_count > DEPENDENCIES_MAX_ISSUES)
        return;

    if (list->issue_count == 1)
        buffer_printf(&list->summary, "line %zu: %s", list->lines_read, reason);
    else
        buffer_add_byte(&list->issues, ',');

    buffer_printf(&list->issues, "{\"line\":%zu,\"value\":", list->lines_read);
    jtext_add_excerpt(&list->issues, value, MAX_SHOWN);
    buffer_add_string(&list->issues, ",\"reason\":");
    jtext_add_quoted(&list->issues, span_of(reason));
    buffer_add_byte(&list->issues, '}');
}

static const char *
insert(struct dependencies *list, const char *line)
{
    size_t at = 0;

    while (at < list->count && strcmp(list->lines[at], line) < 0)
        at++;
    if (at < list->count && strcmp(list->lines[at], line) == 0)
        return NULL;
    if (list->count == DEPENDENCIES_MAX)
        return TOO_MANY;

    memmove(list->lines + at + 1, list->lines + at, (list->count++ - at) * sizeof *list->lines);
    snprintf(list->lines[at], sizeof *list->lines, "%s", line);
    return NULL;
}

/* Returns the reason if it cannot. */
static const char *
add_requirement(struct dependencies *list, const struct language *language, struct span text)
{
    AUTO_BUFFER struct buffer normal = {0};
    char line[DEPENDENCY_MAX_SIZE + 1];

    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        if ((byte < ' ' && byte != '\t') || byte > '~')
            return "A dependency has only printable ASCII characters.";
    }
    if (text.size > DEPENDENCY_MAX_SIZE)
        return TOO_LONG;

    snprintf(line, sizeof line, "%.*s", (int)text.size, text.data);
    const char *reason = requirement_normalise(&normal, language, line);
    if (!reason)
        reason =
            normal.size > DEPENDENCY_MAX_SIZE ? TOO_LONG : insert(list, buffer_string(&normal));
    list->failed |= normal.failed;
    return reason;
}

/* As for pip, a # within a word starts no comment. */
static struct span
without_comment(struct span line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] == '#' && (i == 0 || isblank((unsigned char)line.data[i - 1])))
            return text_trim(span_first(line, i));
    }
    return line;
}

static struct span
take_line(struct span *rest)
{
    size_t size = 0;

    while (size < rest->size && rest->data[size] != '\n' && rest->data[size] != '\r')
        size++;

    struct span line = span_first(*rest, size);
    bool is_crlf = span_is(span_first(span_after(*rest, size), 2), "\r\n");
    *rest = span_after(*rest, size + (is_crlf ? 2 : 1));
    return line;
}

static void
add_element(struct dependencies *list, const struct language *language, struct span json)
{
    AUTO_BUFFER struct buffer text = {0};

    if (jtext_type_of(json) != JTEXT_STRING) {
        list->lines_read++;
        add_issue(list, json, "A dependency is a string.");
        return;
    }

    jtext_add_unquoted(&text, json);
    list->failed |= text.failed;

    struct span rest = buffer_span(&text);
    do {
        struct span line = text_trim(take_line(&rest));
        struct span requirement = without_comment(line);
        const char *reason =
            requirement.size > 0 ? add_requirement(list, language, requirement) : NULL;

        list->lines_read++;
        if (reason)
            add_issue(list, line, reason);
    } while (rest.size > 0);
}

void
dependencies_parse(struct dependencies *list, const struct language *language, struct span json)
{
    if (jtext_type_of(json) == JTEXT_ARRAY) {
        struct jtext_cursor cursor = jtext_enter(json);

        for (struct span element; jtext_next_element(&cursor, &element);)
            add_element(list, language, element);
    } else {
        add_element(list, language, json);
    }
    list->failed |= list->issues.failed || list->summary.failed;
}

void
dependencies_write(struct buffer *out, const struct dependencies *list)
{
    buffer_add_byte(out, '[');
    for (size_t i = 0; i < list->count; i++) {
        buffer_add_string(out, i > 0 ? "," : "");
        jtext_add_quoted(out, span_of(list->lines[i]));
    }
    buffer_add_byte(out, ']');
}

void
dependencies_free(struct dependencies *list)
{
    buffer_free(&list->issues);
    buffer_free(&list->summary);
}
