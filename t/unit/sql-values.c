/* Whatever a server sends as a value, the answer stays JSON. */

#include "tap.h"

#include "store/sql/sql.h"

static void
becomes(enum sql_kind kind, const char *text, const char *expected)
{
    AUTO_BUFFER struct buffer out = {0};

    sql_add_value(&out, &(struct sql_type){.kind = kind}, span_of(text));
    is(buffer_span(&out), expected, text);
}

int
main(void)
{
    becomes(SQL_FLOAT, "1", "1.0");
    becomes(SQL_FLOAT, "1e+30", "1e+30");
    becomes(SQL_FLOAT, "NaN", "null");

    becomes(SQL_FLOAT, "[\"\\u0000\"]", "null");
    becomes(SQL_FLOAT, "1E5", "1E5");
    becomes(SQL_FLOAT, " 2 ", "2.0");
    becomes(SQL_INTEGER, "{}", "null");
    return done_testing();
}
