/* Writes records into a tool's answer and its summary, for as long as both fit. */

#ifndef MINIAPP_STORE_RECORDS_LISTING_H
#define MINIAPP_STORE_RECORDS_LISTING_H

#include "protocol/tool_call.h"
#include "store/db/db.h"

struct listing {
    struct tool_call *call;
    size_t count;
    size_t summary_size; /* as JSON */
    bool truncated;
};

typedef void listing_writer(struct listing *listing, const struct span *cells);

/* False if the record does not fit. The first always does, since its longest cells are cut. */
bool listing_add(struct listing *listing, const struct span cells[DB_MAX_COLUMNS],
                 listing_writer *write);

/* Adds the member `truncated`. With `note`, a cut is also told at the end of the summary. */
void listing_end(struct listing *listing, const char *note);

/* Members, each followed by a comma. A cell that is NULL gives null. */
void member_add_text(struct buffer *out, const char *name, struct span cell);
void member_add_json(struct buffer *out, const char *name, struct span cell);

/* Ends an object or array whose items are each followed by a comma, and adds one after it. */
void member_close(struct buffer *out, char bracket);

/* Whether a cell is JSON that an answer can hold. */
bool cell_is_json(struct span cell);

/* Compact JSON, or the text as a string if it is not JSON. */
void cell_add_json(struct buffer *out, struct span cell);

/* Text that cannot end its line. */
void cell_add_inline(struct buffer *out, struct span cell);

/* Unix milliseconds in ISO 8601; nothing for NULL or for what is not a number. */
void cell_add_time(struct buffer *out, struct span cell);

#endif
