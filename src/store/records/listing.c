#include "store/records/listing.h"

#include "json/quote.h"
#include "json/scan.h"
#include "json/walk.h"

#include <time.h>

/* Leaves room for what follows the last record. */
#define MAX_LISTING (FRAME_MAX_TOOL - 64 * 1024)

/* The levels that an answer puts around a record's value: itself, a list, and the record. */
#define ANSWER_DEPTH 3

static bool
write_if_fits(struct listing *listing, const struct span *cells, listing_writer *write)
{
    AUTO_BUFFER struct buffer escaped = {0};
    struct buffer *answer = listing->call->answer;
    struct buffer *summary = &listing->call->message;
    size_t answer_start = answer->size;
    size_t summary_start = summary->size;

    write(listing, cells);
    jtext_add_escaped(&escaped, span_after(buffer_span(summary), summary_start));
    if (answer->size + listing->summary_size + escaped.size <= MAX_LISTING) {
        listing->summary_size += escaped.size;
        return true;
    }
    answer->size = answer_start;
    summary->size = summary_start;
    return false;
}

static bool
halve_longest(struct span cells[DB_MAX_COLUMNS])
{
    struct span *longest = cells;

    for (size_t i = 1; i < DB_MAX_COLUMNS; i++) {
        if (cells[i].size > longest->size)
            longest = &cells[i];
    }
    if (longest->size == 0)
        return false;

    *longest = utf8_whole(span_first(*longest, longest->size / 2));
    return true;
}

bool
listing_add(struct listing *listing, const struct span cells[DB_MAX_COLUMNS], listing_writer *write)
{
    struct span kept[DB_MAX_COLUMNS];

    for (size_t i = 0; i < DB_MAX_COLUMNS; i++) {
        kept[i] = span_first(cells[i], FRAME_MAX_TOOL);
        listing->truncated |= kept[i].size < cells[i].size;
    }

    while (!write_if_fits(listing, kept, write)) {
        listing->truncated = true;
        if (listing->count > 0 || !halve_longest(kept))
            return false;
    }
    listing->count++;
    return true;
}

void
listing_end(struct listing *listing, const char *note)
{
    struct buffer *summary = &listing->call->message;

    buffer_printf(listing->call->answer, "\"truncated\":%s,",
                  listing->truncated ? "true" : "false");
    if (listing->truncated && note)
        buffer_printf(summary, "\n(Truncated: %s)", note);
}

void
member_add_text(struct buffer *out, const char *name, struct span cell)
{
    buffer_printf(out, "\"%s\":", name);
    if (cell.data)
        jtext_add_quoted(out, cell);
    else
        buffer_add_string(out, "null");
    buffer_add_byte(out, ',');
}

void
member_add_json(struct buffer *out, const char *name, struct span cell)
{
    buffer_printf(out, "\"%s\":", name);
    cell_add_json(out, cell);
    buffer_add_byte(out, ',');
}

void
member_close(struct buffer *out, char bracket)
{
    if (out->size > 0 && out->data[out->size - 1] == ',')
        out->size--;
    buffer_printf(out, "%c,", bracket);
}

bool
cell_is_json(struct span cell)
{
    struct jtext_scanner scanner = {0};

    while (cell.size > 0) {
        if (jtext_scan_token(&scanner, &cell) == JTEXT_TOKEN_ERROR ||
            scanner.depth > JTEXT_MAX_DEPTH - ANSWER_DEPTH)
            return false;
    }
    return jtext_scan_end(&scanner);
}

void
cell_add_json(struct buffer *out, struct span cell)
{
    if (!cell.data)
        buffer_add_string(out, "null");
    else if (cell_is_json(cell))
        jtext_add_formatted(out, cell, 0);
    else
        jtext_add_quoted(out, cell);
}

void
cell_add_inline(struct buffer *out, struct span cell)
{
    for (size_t i = 0; i < cell.size; i++) {
        char byte = cell.data[i];

        if (byte == '\n')
            buffer_add_string(out, "\\n");
        else if (byte == '\r')
            buffer_add_string(out, "\\r");
        else
            buffer_add_byte(out, (unsigned char)byte < ' ' && byte != '\t' ? ' ' : byte);
    }
}

void
cell_add_time(struct buffer *out, struct span cell)
{
    int64_t unix_ms;
    struct tm date;

    if (!db_cell_integer(cell, &unix_ms))
        return;

    int milliseconds = (int)((unix_ms % 1000 + 1000) % 1000);
    time_t seconds = unix_ms / 1000 - (unix_ms % 1000 < 0);
    if (!gmtime_r(&seconds, &date))
        return;

    /* Beyond four digits a year takes a sign, as in JavaScript. */
    int year = date.tm_year + 1900;
    buffer_printf(out, year >= 0 && year <= 9999 ? "%04d" : "%+07d", year);
    buffer_printf(out, "-%02d-%02dT%02d:%02d:%02d.%03dZ", date.tm_mon + 1, date.tm_mday,
                  date.tm_hour, date.tm_min, date.tm_sec, milliseconds);
}
