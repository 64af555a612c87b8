#include "generate.h"

#include "store/sandboxes/dependencies.h"
#include "json/quote.h"

#define PYTHON     language_find(span_of("python"))
#define JAVASCRIPT language_find(span_of("javascript"))

static void
parse_text(struct dependencies *list, const struct language *language, struct span text)
{
    AUTO_BUFFER struct buffer json = {0};

    jtext_add_quoted(&json, text);
    dependencies_parse(list, language, buffer_span(&json));
}

static void
accepts(const struct language *language, const char *line, const char *normal)
{
    AUTO_DEPENDENCIES struct dependencies list = {0};

    parse_text(&list, language, span_of(line));
    is(list.count == 1 ? span_of(list.lines[0]) : buffer_span(&list.issues), normal, line);
}

static void
refuses(const struct language *language, const char *line, const char *reason)
{
    AUTO_DEPENDENCIES struct dependencies list = {0};

    parse_text(&list, language, span_of(line));
    contains(list.count == 0 ? buffer_span(&list.summary) : NO_BYTES, reason, line);
}

static void
test_python(void)
{
    static const char *const good[][2] = {
        {"Foo__Bar.baz", "foo-bar-baz"},
        {"pandas >= 2.0 , < 3  # why", "pandas>=2.0,<3"},
        {"a [ Sec_urity, socks ] ~= 1.4.2", "a[sec-urity,socks]~=1.4.2"},
        {"a[]", "a"},
        {"a (!=1.*)", "a!=1.*"},
        {"torch==1!2.0RC1.post2.dev3+cpu.1", "torch==1!2.0rc1.post2.dev3+cpu.1"},
        {"a===odd", "a===odd"},
        {"backports.tarfile", "backports-tarfile"},
    };
    static const char *const bad[][2] = {
        {"-r other.txt", "flags"},
        {"a==1 --hash=sha256:00", "flags"},
        {"--index-url=https://x.example", "flags"},
        {"a @ https://x.example/a.whl", "URLs"},
        {"a (===b.zip)", "Archive"},
        {"git+https://x.example/a", "Version control"},
        {"a; python_version < '3.9'", "markers"},
        {".", "Paths"},
        {"src/a", "Paths"},
        {"a.WHL", "Archive"},
        {"a-1.tar.gz[x]", "Archive"},
        {"a==1+b.zip", "Archive"},
        {"a; id", "Shell"},
        {"$(id)", "Shell"},
        {"a | b", "Shell"},
        {"a > out", "one package"},
        {"a b", "one package"},
        {"a#b", "one package"},
        {"a=1", "one package"},
        {"a@1", "one package"},
        {"a~=1", "one package"},
        {"a>=1.*", "one package"},
        {"a>=1,", "one package"},
        {"a[b", "Extras"},
        {"a_", "package name"},
        {"pand\u0430s", "ASCII"},
    };

    for (size_t i = 0; i < COUNT_OF(good); i++)
        accepts(PYTHON, good[i][0], good[i][1]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        refuses(PYTHON, bad[i][0], bad[i][1]);
}

static void
test_javascript(void)
{
    static const char *const good[][2] = {
        {"JSONStream", "JSONStream"},
        {"chart.js @ ^ 4.1 # why", "chart.js@^4.1"},
        {"@types/node@>= 18  < 21||22.x", "@types/node@>=18 <21 || 22.x"},
        {"a@1.2.3-beta.1+b  -  2", "a@1.2.3-beta.1+b - 2"},
        {"a@latest", "a@latest"},
        {"a@*", "a@*"},
    };
    static const char *const bad[][2] = {
        {"-g", "flags"},
        {"a@https://x.example/a", "URLs"},
        {"a@github:b/c", "Version control"},
        {"git@x.example:a/b.git", "Version control"},
        {"a@npm:b@1", "Aliases"},
        {"a@file:b", "Paths"},
        {"a@..", "Paths"},
        {"a@~/b", "Paths"},
        {"user/repo", "GitHub shorthand"},
        {"@a/b@user/repo", "GitHub shorthand"},
        {"a.tgz", "Archive"},
        {"a@b.tar.gz", "Archive"},
        {"a@1.0.0-b.tgz", "Archive"},
        {"a && b", "Shell"},
        {"a@1 | b", "Shell"},
        {"a@1 || b", "one package"},
        {"a@", "one package"},
        {"a==1", "one package"},
        {"@a", "@scope/name"},
        {"@a/..", "@scope/name"},
    };

    for (size_t i = 0; i < COUNT_OF(good); i++)
        accepts(JAVASCRIPT, good[i][0], good[i][1]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        refuses(JAVASCRIPT, bad[i][0], bad[i][1]);
}

static void
test_lists(void)
{
    AUTO_DEPENDENCIES struct dependencies list = {0};
    AUTO_BUFFER struct buffer out = {0};

    dependencies_parse(&list, PYTHON,
                       span_of("[\"\\ufeffb\\r\\n\\r\\n# c\\r\\n\",\"\",7,\"B\\ra\\n -e . \"]"));
    dependencies_write(&out, &list);
    is(buffer_span(&out), "[\"a\",\"b\"]", "a pasted file is de-duplicated and sorted");
    is(buffer_span(&list.issues),
       "{\"line\":5,\"value\":\"7\",\"reason\":\"A dependency is a string.\"},"
       "{\"line\":8,\"value\":\"-e .\",\"reason\":\"Installer flags are not allowed.\"}",
       "lines are numbered through all elements");
}

static void
test_limits(void)
{
    AUTO_DEPENDENCIES struct dependencies list = {0};
    AUTO_BUFFER struct buffer text = {0};

    add_repeated(&text, "a", DEPENDENCY_MAX_SIZE);
    accepts(PYTHON, buffer_string(&text), buffer_string(&text));
    buffer_add_byte(&text, 'a');
    refuses(PYTHON, buffer_string(&text), "200 characters");

    text.size = 0;
    for (int i = 0; i <= DEPENDENCIES_MAX; i++)
        buffer_printf(&text, "p%d\nP%d\n", i, i);
    parse_text(&list, PYTHON, buffer_span(&text));
    is(buffer_span(&list.summary), "line 101: A sandbox has at most 50 dependencies.",
       "only distinct lines count");
}

static void
generate_line(struct buffer *out)
{
    static const char *const starts[] = {"a", "B_c", "d.e", "@s/n", " a", ""};
    static const char *const parts[] = {
        "==1",  ">= 2.0", ",<3", "[x]", "@^1", "@1", " || 2", "||3", " - 4", " ",  ".tgz",
        ".whl", "/",      ":",   "-",   " #",  "@",  ";",     "$",   ".0",   "\t", "a",
    };

    buffer_add_string(out, PICK(starts));
    for (size_t count = random_below(4); count > 0; count--)
        buffer_add_string(out, PICK(parts));
    if (random_below(4) == 0)
        mutate(out);
}

static bool
normal_form_is_stable_and_inert(void)
{
    const struct language *language = random_below(2) ? PYTHON : JAVASCRIPT;
    AUTO_DEPENDENCIES struct dependencies list = {0};
    AUTO_DEPENDENCIES struct dependencies again = {0};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer normal = {0};

    for (size_t count = random_below(8); count > 0; count--) {
        generate_line(&text);
        buffer_add_byte(&text, '\n');
    }
    parse_text(&list, language, buffer_span(&text));
    dependencies_write(&normal, &list);
    dependencies_parse(&again, language, buffer_span(&normal));

    REQUIRE(again.issue_count == 0 && again.count == list.count);
    for (size_t i = 0; i < list.count; i++) {
        const char *line = list.lines[i];

        REQUIRE(strcmp(line, again.lines[i]) == 0);
        REQUIRE(i == 0 || strcmp(list.lines[i - 1], line) < 0);
        REQUIRE(!strchr("-./~", line[0]) && !strpbrk(line, ":;&$`#\\\"'(){}\t\n"));
        REQUIRE(line[0] == '@' ? strchr(line, '/') == strrchr(line, '/') : !strchr(line, '/'));
    }
    return true;
}

static bool
any_json_gives_valid_issues(void)
{
    AUTO_DEPENDENCIES struct dependencies list = {0};
    AUTO_BUFFER struct buffer json = {0};
    AUTO_BUFFER struct buffer issues = {0};

    generate_value(&json, 2);
    dependencies_parse(&list, random_below(2) ? PYTHON : JAVASCRIPT, buffer_span(&json));
    buffer_printf(&issues, "[%s]", buffer_string(&list.issues));

    json_auto_t *parsed = parse_json(buffer_span(&issues), NULL);
    REQUIRE(parsed && json_array_size(parsed) == list.issue_count);
    return true;
}

int
main(void)
{
    test_python();
    test_javascript();
    test_lists();
    test_limits();
    property(normal_form_is_stable_and_inert, 3000, "a normal form is stable, and inert");
    property(any_json_gives_valid_issues, 3000, "any JSON gives valid issues");
    return done_testing();
}
