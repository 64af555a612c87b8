#include "store/sandboxes/operation.h"

#include "store/db/db.h"
#include "json/quote.h"
#include "json/walk.h"

bool
refuse(struct operation *operation, unsigned status, const char *code, const char *format, ...)
{
    va_list arguments;

    buffer_free(&operation->answer);
    va_start(arguments, format);
    buffer_vprintf(&operation->answer, format, arguments);
    va_end(arguments);

    operation->refusal = (struct refusal){status, code, buffer_span(&operation->answer)};
    return false;
}

/* The store's, so that the machines that share it agree. */
static bool
read_clock(int64_t *now)
{
    return db_select_integer(
        db_dialect()->is_sqlite
            ? "SELECT CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"
            : "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
        DB_NO_PARAMS, now);
}

bool
transact(struct operation *operation, bool (*step)(struct operation *))
{
    if (db_begin() && read_clock(&operation->now) && step(operation) && db_commit())
        return true;

    db_rollback();
    return false;
}

bool
member_is(struct span object, const char *name, const char *string)
{
    struct span value = jtext_member(object, name);

    return jtext_type_of(value) == JTEXT_STRING && jtext_string_is(value, string);
}

void
member_read(struct buffer *out, struct span object, const char *name)
{
    AUTO_BUFFER struct buffer text = {0};
    struct span value =
        jtext_type_of(object) == JTEXT_OBJECT ? jtext_member(object, name) : NO_BYTES;

    if (jtext_type_of(value) == JTEXT_STRING)
        jtext_add_unquoted(&text, value);

    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\0')
            buffer_add_string(out, "\ufffd");
        else
            buffer_add_byte(out, text.data[i]);
    }
    out->failed |= text.failed;
}

void
add_member(struct buffer *out, const char *name, struct span text)
{
    buffer_printf(out, ",\"%s\":", name);
    if (text.data)
        jtext_add_quoted(out, text);
    else
        buffer_add_string(out, "null");
}

void
add_hexadecimal(struct buffer *out, const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_printf(out, "%02x", bytes[i]);
}
