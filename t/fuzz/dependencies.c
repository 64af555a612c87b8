/* A sandbox's dependencies, for pip and for npm. An input is JSON, or else the text of a string. */

#include "fuzz.h"

#include "store/sandboxes/dependencies.h"
#include "json/quote.h"
#include "json/scan.h"

#include <ctype.h>

/* Nothing that an installer would take for a flag, a path, a URL or a marker. */
static void
check_line(const char *line, bool is_for_pip)
{
    bool is_scoped = !is_for_pip && line[0] == '@';
    const char *slash = strchr(line, '/');

    REQUIRE(isalnum((unsigned char)line[is_scoped]));
    REQUIRE(!strpbrk(line, ":;&`$\\'\"#%?{}\t\r\n"));
    REQUIRE(is_scoped ? slash && slash == strrchr(line, '/') && slash[1] != '.' : !slash);
    REQUIRE(!is_for_pip || !strpbrk(line, " @|"));
    REQUIRE(!strstr(line, "@."));
}

static void
check_issues(const struct dependencies *list)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_add_byte(&text, '[');
    buffer_add(&text, buffer_span(&list->issues));
    buffer_add_byte(&text, ']');

    json_auto_t *issues = load(buffer_span(&text));
    REQUIRE(issues);
    REQUIRE(json_array_size(issues) == list->issue_count ||
            json_array_size(issues) == DEPENDENCIES_MAX_ISSUES);
}

static void
check_normal_form_stays(const struct dependencies *list, const struct language *language)
{
    AUTO_DEPENDENCIES struct dependencies again = {0};
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};

    dependencies_write(&first, list);
    REQUIRE(is_json(buffer_span(&first)));

    dependencies_parse(&again, language, buffer_span(&first));
    dependencies_write(&second, &again);
    REQUIRE(again.issue_count == 0 && same_bytes(&first, &second));
}

static void
check_list(struct span json, const char *name)
{
    const struct language *language = language_find(span_of(name));
    AUTO_DEPENDENCIES struct dependencies list = {0};

    dependencies_parse(&list, language, json);
    REQUIRE(!list.failed && list.count <= DEPENDENCIES_MAX);

    for (size_t i = 0; i < list.count; i++) {
        check_line(list.lines[i], strcmp(name, "python") == 0);
        REQUIRE(i == 0 || strcmp(list.lines[i - 1], list.lines[i]) < 0);
    }
    check_issues(&list);
    check_normal_form_stays(&list, language);
}

void
fuzz(struct span input)
{
    AUTO_BUFFER struct buffer quoted = {0};

    if (!jtext_valid(input, NULL)) {
        jtext_add_quoted(&quoted, input);
        input = buffer_span(&quoted);
    }
    check_list(input, "python");
    check_list(input, "javascript");
}
