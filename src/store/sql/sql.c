/* psql_db_list and psql_query. */

#include "store/sql/sql.h"

#include "protocol/tool_call.h"
#include "store/db/worker.h"
#include "json/quote.h"
#include "json/walk.h"

#define MAX_QUOTED_ID 80

static struct span
text_of(const json_t *database, const char *key)
{
    const json_t *text = json_object_get(database, key);

    return (struct span){json_string_value(text), json_string_length(text)};
}

bool
tool_psql_db_list(struct tool_call *call)
{
    const json_t *database;
    size_t i;

    buffer_add_string(call->answer, "\"databases\":[");
    json_array_foreach (asker.databases, i, database) {
        struct span id = text_of(database, "id"), name = text_of(database, "name");

        name = name.size > 0 ? name : id;
        buffer_add_string(call->answer, i > 0 ? ",{\"id\":" : "{\"id\":");
        jtext_add_quoted(call->answer, id);
        buffer_add_string(call->answer, ",\"name\":");
        jtext_add_quoted(call->answer, name);
        buffer_add_byte(call->answer, '}');
        buffer_printf(&call->message, "%s%s: %s", i > 0 ? "\n" : "", id.data, name.data);
    }
    buffer_add_string(call->answer, "],");
    return i > 0 || tool_call_succeed(call, "There are no databases.");
}

static const json_t *
find_database(struct tool_call *call)
{
    AUTO_BUFFER struct buffer id = {0};
    const json_t *database;
    size_t i;

    jtext_add_unquoted(&id, jtext_member(call->arguments, "dbId"));
    json_array_foreach (asker.databases, i, database) {
        if (span_equals(buffer_span(&id), text_of(database, "id")))
            return database;
    }

    tool_call_fail(call, "Unknown database: dbId is ");
    jtext_add_excerpt(&call->message, buffer_span(&id), MAX_QUOTED_ID);
    json_array_foreach (asker.databases, i, database)
        buffer_printf(&call->message, "%s\"%s\"", i > 0 ? ", " : ", and must be one of ",
                      text_of(database, "id").data);
    buffer_add_string(&call->message, i > 0 ? "." : ", and there are no databases.");
    return NULL;
}

bool
tool_psql_query(struct tool_call *call)
{
    AUTO_BUFFER struct buffer sql = {0};
    const json_t *database = find_database(call);

    if (!database)
        return false;

    /* libpq would put a default in place of the empty value, and so log in as somebody else. */
    if (json_is_true(json_object_get(database, "unavailable")))
        return tool_call_fail(call, "The database \"%s\" is not available to this caller.",
                              text_of(database, "id").data);

    jtext_add_unquoted(&sql, jtext_member(call->arguments, "sql"));
    const char *text = buffer_string(&sql);
    if (sql.failed)
        return tool_call_fail(call, "The tool ran out of memory.");
    if (strlen(text) != sql.size)
        return tool_call_fail(call, "sql holds a NUL character.");
    if (text[strspn(text, " \t\r\n\f;")] == '\0')
        return tool_call_fail(call, "sql holds no statement.");
    return sql_query(call, database, text);
}
