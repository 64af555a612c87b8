/* A table is a JSON array of objects. Its columns are their keys, in the order first seen. */

#ifndef MINIAPP_JSON_TABLE_H
#define MINIAPP_JSON_TABLE_H

#include "base/buffer.h"

enum table_format {
    TABLE_JSON,
    TABLE_CSV,
    TABLE_MARKDOWN,
};

/* All zeroes is an empty one. */
struct table {
    struct span rows;
    size_t row_count;
    size_t column_count;
    bool failed; /* for want of memory */

    /* Private. */
    struct column *first;
    struct column *last;
    void *index;
};

/* False if `value`, which must have passed the scanner and must outlive the table, is none. */
bool table_read(struct table *table, struct span value);

/* Adds a column, named by a JSON string, unless it is there. */
void table_add_column(struct table *table, struct span key);

/* Appends the columns' names as a JSON array. */
void table_add_names(struct buffer *out, const struct table *table);

/* Fills the empty `out` with the whole rows that fit in `max_size`. False if not all do. */
bool table_format(struct buffer *out, struct table *table, enum table_format format,
                  size_t max_size);

void table_free(struct table *table);

#define AUTO_TABLE __attribute__((cleanup(table_free)))

#endif
