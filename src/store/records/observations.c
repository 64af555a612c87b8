/*
 * observation_query. PostgreSQL fails a whole statement over one malformed JSON text, so SQL only
 * picks the rows whose scope_ids might match, and the test itself is made here.
 */

#include "protocol/tool_call.h"
#include "store/records/listing.h"
#include "store/records/query.h"
#include "json/quote.h"
#include "json/walk.h"

#include <inttypes.h>
#include <math.h>

#define DEFAULT_LIMIT 50

#define COLUMNS "id, type, source, message, details, data, scope_ids, created_at"
enum {
    ID,
    TYPE,
    SOURCE,
    MESSAGE,
    DETAILS,
    DATA,
    SCOPE_IDS,
    CREATED_AT
};

struct mode {
    const char *name;
    void (*summarise)(struct buffer *out, const struct span *cells);
};

struct search {
    struct listing listing; /* first, so that a writer finds the rest */
    const struct mode *mode;
    struct span scopes; /* an array that is not empty, or absent */
    int64_t limit;
    int64_t rows_passed; /* the OFFSET of the next statement */
    int64_t matches_to_skip;
    bool has_more;
};

static struct span
scopes_of(const struct span *cells)
{
    struct span cell = cells[SCOPE_IDS];

    return cell_is_json(cell) && jtext_type_of(cell) == JTEXT_ARRAY ? cell : span_of("[]");
}

static void
summarise_short(struct buffer *out, const struct span *cells)
{
    buffer_add_byte(out, '[');
    cell_add_time(out, cells[CREATED_AT]);
    buffer_add_string(out, "] [");
    cell_add_inline(out, cells[TYPE]);
    buffer_add_string(out, "] ");
    cell_add_inline(out, cells[MESSAGE]);
}

static void
summarise_json(struct buffer *out, const struct span *cells)
{
    cell_add_json(out, cells[DATA]);
}

static void
add_field(struct buffer *out, const char *label, struct span cell,
          void (*add)(struct buffer *, struct span))
{
    if (!cell.data)
        return;
    buffer_printf(out, "\n  %s: ", label);
    add(out, cell);
}

static void
summarise_full(struct buffer *out, const struct span *cells)
{
    summarise_short(out, cells);
    add_field(out, "id", cells[ID], cell_add_inline);
    add_field(out, "source", cells[SOURCE], cell_add_inline);
    add_field(out, "details", cells[DETAILS], cell_add_inline);
    add_field(out, "data", cells[DATA], cell_add_json);
    add_field(out, "scopeIds", scopes_of(cells), cell_add_json);
}

static const struct mode modes[] = {
    {"short", summarise_short},
    {"json", summarise_json},
    {"full", summarise_full},
};

static void
write_observation(struct listing *listing, const struct span *cells)
{
    const struct search *search = (const struct search *)listing;
    struct buffer *answer = listing->call->answer;
    int64_t time;

    buffer_add_byte(answer, '{');
    member_add_text(answer, "id", cells[ID]);
    member_add_text(answer, "type", cells[TYPE]);
    member_add_text(answer, "source", cells[SOURCE]);
    member_add_text(answer, "message", cells[MESSAGE]);
    member_add_text(answer, "details", cells[DETAILS]);
    member_add_json(answer, "data", cells[DATA]);
    member_add_json(answer, "scopeIds", scopes_of(cells));
    if (db_cell_integer(cells[CREATED_AT], &time))
        buffer_printf(answer, "\"createdAt\":%" PRId64 "},", time);
    else
        buffer_add_string(answer, "\"createdAt\":null},");

    if (listing->count > 0)
        buffer_add_byte(&listing->call->message, '\n');
    search->mode->summarise(&listing->call->message, cells);
}

/* A row may have a number where the argument has its digits. */
static bool
is_wanted(struct span wanted_scopes, struct span scope)
{
    AUTO_BUFFER struct buffer text = {0};
    struct jtext_cursor cursor = jtext_enter(wanted_scopes);
    struct span wanted;

    if (jtext_type_of(scope) == JTEXT_STRING)
        jtext_add_unquoted(&text, scope);
    else if (jtext_type_of(scope) == JTEXT_NUMBER)
        buffer_add(&text, scope);
    else
        return false;

    while (jtext_next_element(&cursor, &wanted)) {
        if (jtext_string_equals(wanted, buffer_span(&text)))
            return true;
    }
    return false;
}

static bool
is_in_scope(const struct search *search, const struct span *cells)
{
    struct span scope;

    if (!search->scopes.data)
        return true;

    for (struct jtext_cursor cursor = jtext_enter(scopes_of(cells));
         jtext_next_element(&cursor, &scope);) {
        if (is_wanted(search->scopes, scope))
            return true;
    }
    return false;
}

/* Appends `sql`, then where in `column` a JSON string's text starts: from 1, or 0 for nowhere. */
static void
add_position(struct query *query, const char *sql, const char *column, struct span string)
{
    buffer_printf(&query->sql, "%s%s", sql, db_dialect()->position);
    query_add_key(query, "(", column);
    query_add_string(query, ", ", string);
    buffer_add_byte(&query->sql, ')');
}

/* A match has the scope's text in it, unless that is written with a backslash. */
static void
filter_by_scopes(struct query *query, struct span scopes)
{
    struct jtext_cursor cursor = jtext_enter(scopes);
    struct span scope;

    add_position(query, " AND (0 < ", "scope_ids", span_of("\"\\\\\""));
    while (jtext_next_element(&cursor, &scope))
        add_position(query, " OR 0 < ", "scope_ids", scope);
    buffer_add_byte(&query->sql, ')');
}

static void
filter(struct query *query, const struct search *search)
{
    struct span arguments = search->listing.call->arguments;
    struct span type = jtext_member(arguments, "type");
    struct span source = jtext_member(arguments, "source");
    struct span after = jtext_member(arguments, "afterDate");
    struct span before = jtext_member(arguments, "beforeDate");

    if (type.data) {
        query_add_key(query, " AND ", "type");
        query_add_string(query, " = ", type);
    }
    if (source.data) {
        add_position(query, " AND " TEST_BEGIN "1 = ", "source", source);
        buffer_add_string(&query->sql, TEST_END);
    }
    if (after.data)
        query_add_integer(query, " AND created_at >= ", query_whole_number(after, ceil));
    if (before.data)
        query_add_integer(query, " AND created_at < ", query_whole_number(before, ceil));
    if (search->scopes.data)
        filter_by_scopes(query, search->scopes);
}

static void
consider(struct search *search, const struct span *cells)
{
    search->rows_passed++;
    if (!is_in_scope(search, cells))
        return;

    if (search->matches_to_skip > 0)
        search->matches_to_skip--;
    else
        search->has_more = (int64_t)search->listing.count == search->limit ||
                           !listing_add(&search->listing, cells, write_observation);
}

static bool
read_batch(struct search *search, int64_t size)
{
    AUTO_QUERY struct query query = {0};

    query_begin(&query, COLUMNS, "miniapp_observations");
    filter(&query, search);
    query_order_by_time(&query);
    query_add_integer(&query, " LIMIT ", size);
    query_add_integer(&query, " OFFSET ", search->rows_passed);

    AUTO_ROWS struct db_rows rows = query_run(&query);
    while (!search->has_more && db_next(&rows))
        consider(search, rows.cells);
    return !rows.failed;
}

/* One batch is enough, unless some of its rows only seemed to be in scope. */
static bool
read_all(struct search *search)
{
    for (int64_t size = search->matches_to_skip + search->limit + 1;; size *= 4) {
        int64_t end = search->rows_passed + size;

        if (!read_batch(search, size))
            return false;
        if (search->has_more || search->rows_passed < end)
            return true;
    }
}

static void
read_arguments(struct search *search, struct span arguments)
{
    struct span scopes = jtext_member(arguments, "scopeIds");
    struct span limit = jtext_member(arguments, "limit");
    struct span offset = jtext_member(arguments, "offset");
    struct span mode = jtext_member(arguments, "mode");
    struct span first;

    if (scopes.data) {
        struct jtext_cursor cursor = jtext_enter(scopes);

        search->scopes = jtext_next_element(&cursor, &first) ? scopes : NO_BYTES;
    }
    if (limit.data)
        search->limit = query_whole_number(limit, floor);
    if (offset.data && search->scopes.data)
        search->matches_to_skip = query_whole_number(offset, floor);
    else if (offset.data)
        search->rows_passed = query_whole_number(offset, floor);

    for (size_t i = 0; mode.data && i < COUNT_OF(modes); i++) {
        if (jtext_string_is(mode, modes[i].name))
            search->mode = &modes[i];
    }
}

bool
tool_observation_query(struct tool_call *call)
{
    struct search search = {.listing = {call}, .mode = modes, .limit = DEFAULT_LIMIT};

    if (!query_prepare(call))
        return false;

    read_arguments(&search, call->arguments);
    buffer_add_string(call->answer, "\"observations\":[");
    if (!read_all(&search))
        return query_fail(call);

    member_close(call->answer, ']');
    buffer_printf(call->answer, "\"count\":%zu,\"mode\":\"%s\",\"hasMore\":%s,",
                  search.listing.count, search.mode->name, search.has_more ? "true" : "false");
    if (search.listing.count == 0)
        buffer_add_string(&call->message, "No observations found.");
    listing_end(&search.listing, "the rest is too large for one answer. Go on with offset.");
    return true;
}
