/* signal_events_csv. */

#include "base/cells.h"
#include "protocol/tool_call.h"
#include "store/records/listing.h"
#include "store/records/query.h"
#include "json/walk.h"

#include <inttypes.h>
#include <math.h>

#define MAX_SIGNALS 100000

enum {
    TYPE,
    DATA,
    CREATED_AT
};

static void
filter_by_types(struct query *query, struct span types)
{
    struct jtext_cursor cursor = jtext_enter(types);
    struct span type;
    size_t count = 0;

    for (; jtext_next_element(&cursor, &type); count++) {
        if (count == 0)
            query_add_key(query, " AND ", "type");
        query_add_string(query, count == 0 ? " IN (" : ", ", type);
    }
    if (count > 0)
        buffer_add_byte(&query->sql, ')');
}

static void
build_query(struct query *query, struct span arguments)
{
    struct span from = jtext_member(arguments, "fromAt");
    struct span to = jtext_member(arguments, "toAt");
    struct span types = jtext_member(arguments, "types");

    query_begin(query, "type, data, created_at", "miniapp_signals");
    if (from.data)
        query_add_integer(query, " AND created_at >= ", query_whole_number(from, ceil));
    if (to.data)
        query_add_integer(query, " AND created_at <= ", query_whole_number(to, floor));
    if (types.data)
        filter_by_types(query, types);
    query_order_by_time(query);
    query_add_integer(query, " LIMIT ", MAX_SIGNALS + 1);
}

/* A negative number is no formula, and an apostrophe would spoil it as JSON. */
static void
add_args(struct buffer *csv, struct span data)
{
    if (data.size > 0 && data.data[0] == '-' && cell_is_json(data))
        cell_add_json(csv, data);
    else
        csv_add_text(csv, data);
}

static void
write_signal(struct listing *listing, const struct span *cells)
{
    struct buffer *csv = &listing->call->message;
    int64_t time;

    csv_add_text(csv, cells[TYPE]);
    buffer_add_byte(csv, ',');
    add_args(csv, cells[DATA]);
    buffer_add_byte(csv, ',');
    if (db_cell_integer(cells[CREATED_AT], &time))
        buffer_printf(csv, "%" PRId64, time);
    buffer_add_byte(csv, ',');
    cell_add_time(csv, cells[CREATED_AT]);
    buffer_add_string(csv, CSV_LINE_END);
}

bool
tool_signal_events_csv(struct tool_call *call)
{
    AUTO_QUERY struct query query = {0};
    struct listing listing = {call};

    if (!query_prepare(call))
        return false;

    build_query(&query, call->arguments);
    buffer_add_string(&call->message, "event_type,args,unix_time,ai_friendly_time" CSV_LINE_END);

    AUTO_ROWS struct db_rows rows = query_run(&query);
    while (!listing.truncated && db_next(&rows)) {
        if (listing.count < MAX_SIGNALS)
            listing_add(&listing, rows.cells, write_signal);
        else
            listing.truncated = true;
    }
    if (rows.failed)
        return query_fail(call);

    buffer_printf(call->answer, "\"recordCount\":%zu,", listing.count);
    listing_end(&listing, NULL);
    return true;
}
