/* The table of built-in tools, and those that run in the jail. */

#include "jailer/tools/tools.h"
#include "generate.h"
#include "protocol/frame.h"
#include "protocol/tool.h"
#include "schema/schema.h"
#include "json/scan.h"
#include "json/walk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Calls a tool as the helper does. The answer is empty unless it has the form that it should. */
static struct buffer
call(const char *name, const char *arguments)
{
    const struct builtin_tool *tool = builtin_tool_find(span_of(name));
    json_auto_t *schema = json_loads(tool->schema, 0, NULL);
    AUTO_BUFFER struct buffer checked = {0};
    struct buffer answer = {0};

    if (!schema_check_arguments(schema, span_of(arguments), &checked))
        return buffer_take(&checked);

    bool succeeded = jail_tool_run(span_of(name), buffer_span(&checked), &answer);
    struct span text = buffer_span(&answer);
    if (!jtext_valid(text, NULL) ||
        jtext_type_of(jtext_member(text, succeeded ? "summary" : "message")) != JTEXT_STRING)
        buffer_free(&answer);
    return answer;
}

static void
answers(const char *name, const char *arguments, const char *part)
{
    AUTO_BUFFER struct buffer answer = call(name, arguments);

    contains(buffer_span(&answer), part, part);
}

/* The file "f": a hole of `offset` bytes, then `content`. */
static void
write_file(off_t offset, struct span content)
{
    int fd = open("f", O_WRONLY | O_CREAT | O_TRUNC, 0600);

    need(pwrite(fd, content.data, content.size, offset) == (ssize_t)content.size, "write");
    close(fd);
}

static void
test_table(void)
{
    for (const struct builtin_tool *tool = builtin_tools; tool->name; tool++) {
        AUTO_BUFFER struct buffer problem = {0};
        json_auto_t *schema = json_loads(tool->schema, JSON_REJECT_DUPLICATES, NULL);

        ok(schema_supported(schema, &problem) && strlen(tool->name) <= TOOL_MAX_NAME, tool->name);
    }
    ok(!builtin_tool_find(BYTES("read\0")), "a name is matched whole");
}

static void
test_read(void)
{
    write_file(0, BYTES("one\r\n\0\xFF\n\nfour"));
    answers("read", "{\"path\":\"f\"}",
            "{\"content\":\"one\\r\\n\\u0000\uFFFD\\n\\nfour\",\"path\":\"f\",\"size\":13,"
            "\"summary\":\"Read 4 lines of \\\"f\\\", from line 1.\"}");
    answers("read", "{\"path\":\"f\",\"limit\":1}", "\"one\\r\\n\",\"path\":\"f\",\"size\":13,");
    answers("read", "{\"path\":\"f\",\"offset\":3,\"limit\":null}", "\"content\":\"\\nfour\"");
    answers("read", "{\"path\":\"f\",\"offset\":4.0,\"limit\":1e30}", "\"content\":\"four\"");
    answers("read", "{\"path\":\"f\",\"offset\":5}", "Read 0 lines");
    answers("read", "{\"path\":\"f\",\"offset\":1e999}", "\"content\":\"\"");
    answers("read", "{\"path\":\"f\",\"limit\":0}", "\"content\":\"\"");
    answers("read", "{\"path\":\"f\",\"offset\":0}", "Argument \"offset\" must be at least 1.");
    answers("read", "{\"path\":\"/proc/self/status\",\"limit\":1}", "\"content\":\"Name:");
}

static void
test_unreadable(void)
{
    need(mkfifo("fifo", 0600) == 0, "mkfifo");
    answers("read", "{\"path\":\"gone\"}", "Cannot read \\\"gone\\\": No such file or directory.");
    answers("read", "{\"path\":\".\"}", "it is a directory");
    answers("read", "{\"path\":\"fifo\"}", "it is a FIFO");
    answers("read_json", "{\"path\":\"/dev/zero\"}", "it is a device");
    answers("read", "{\"path\":\"f\\u0000x\"}", "the path has a NUL character");
    unlink("fifo");
}

static void
test_large_files(void)
{
    write_file(2 * FRAME_MAX_TOOL, BYTES("\nlast\n"));
    answers("read", "{\"path\":\"f\",\"offset\":2}",
            "\"last\\n\",\"path\":\"f\",\"size\":33554438");
    answers("read", "{\"path\":\"f\"}", "over 16 MiB. Read fewer lines");
    answers("read_json", "{\"path\":\"f\"}", "over 16 MiB.");

    /* Small enough until its NULs are escaped. */
    write_file(FRAME_MAX_TOOL / 5, BYTES("\n"));
    answers("read", "{\"path\":\"f\"}", "over 16 MiB. Read fewer lines");
}

static void
test_json(void)
{
    write_file(0, BYTES("\xEF\xBB\xBF{\"a\": [0.1, 123456789012345678901234]}\r\n"));
    answers("read_json", "{\"path\":\"f\"}",
            "{\"value\":{\"a\":[0.1,123456789012345678901234]},\"path\":\"f\",\"summary\":");
    write_file(0, BYTES("[1,\n ]"));
    answers("read_json", "{\"path\":\"f\"}",
            "\\\"f\\\" is not valid JSON: expected a value, found ']' at line 2, column 2.");

    answers("json_parse", "{\"text\":\"\\ufeff [1.10, \\\"a\\\"]\"}", "{\"value\":[1.10,\"a\"],");
    answers("json_parse", "{\"text\":\"null\"}", "{\"value\":null,");
    answers("json_parse", "{\"text\":\"\"}", "unexpected end of input at line 1, column 1.");
    answers("json_stringify", "{\"value\":null}", "{\"value\":\"null\",");
    answers("json_stringify", "{\"value\":{\"a\": 0.1},\"pretty\":false}", "\"{\\\"a\\\":0.1}\"");
    answers("json_stringify", "{\"value\":[1,[]],\"pretty\":true}", "\"[\\n  1,\\n  []\\n]\"");
    answers("json_stringify", "{}", "Argument \"value\" is required.");
}

static void
test_deep_json(void)
{
    AUTO_BUFFER struct buffer text = {0};

    add_repeated(&text, "[", JTEXT_MAX_DEPTH);
    add_repeated(&text, "]", JTEXT_MAX_DEPTH);
    write_file(0, buffer_span(&text));
    answers("read_json", "{\"path\":\"f\"}", "is nested deeper than 255 levels.");

    text.size = 0;
    buffer_add_string(&text, "{\"pretty\":true,\"value\":");
    add_repeated(&text, "[", 250);
    add_repeated(&text, "0,", 100000);
    buffer_add_byte(&text, '0');
    add_repeated(&text, "]", 250);
    buffer_add_byte(&text, '}');
    answers("json_stringify", buffer_string(&text), "The answer would be over 16 MiB.");
}

/* The lines are long enough for characters and line ends to fall across the reads of the file. */
static bool
reads_the_lines_asked_for(void)
{
    AUTO_BUFFER struct buffer content = {0};
    AUTO_BUFFER struct buffer expected = {0};
    AUTO_BUFFER struct buffer arguments = {0};
    size_t offset = 1 + random_below(10);
    size_t limit = random_below(10);

    for (size_t line = 1; line <= 8; line++) {
        size_t start = content.size;

        add_repeated(&content, "a€😀", random_below(2) * random_below(8000));
        buffer_printf(&content, "%zu%s", line, line < 8 || random_below(2) ? "\n" : "");
        if (line >= offset && line < offset + limit)
            buffer_add(&expected, span_after(buffer_span(&content), start));
    }
    write_file(0, buffer_span(&content));

    buffer_printf(&arguments, "{\"path\":\"f\",\"offset\":%zu,\"limit\":%zu}", offset, limit);
    AUTO_BUFFER struct buffer answer = call("read", buffer_string(&arguments));
    return jtext_string_equals(jtext_member(buffer_span(&answer), "content"),
                               buffer_span(&expected));
}

int
main(void)
{
    char folder[] = "/tmp/miniapp-unit.XXXXXX";

    need(mkdtemp(folder) && chdir(folder) == 0, "mkdtemp");
    test_table();
    test_read();
    test_unreadable();
    test_large_files();
    test_json();
    test_deep_json();
    property(reads_the_lines_asked_for, 60, "read gives exactly the lines asked for");
    need(unlink("f") == 0 && rmdir(folder) == 0, "rmdir");
    return done_testing();
}
