#include "json/table.h"

#include "base/cells.h"
#include "json/quote.h"
#include "json/walk.h"

#include <search.h>
#include <stdlib.h>

struct column {
    struct column *next;
    struct buffer name;
    struct span key;  /* as first spelt */
    struct span cell; /* of the row being written */
};

struct style {
    const char *row_start;
    const char *separator;
    const char *row_end;
    void (*add_text)(struct buffer *out, struct span text);
};

static const struct style csv = {"", ",", CSV_LINE_END, csv_add_text};
static const struct style markdown = {"| ", " | ", " |\n", markdown_add_text};

static int
compare_names(const void *a, const void *b)
{
    const struct buffer *left = &((const struct column *)a)->name;
    const struct buffer *right = &((const struct column *)b)->name;

    if (left->size != right->size)
        return left->size < right->size ? -1 : 1;
    return left->size == 0 ? 0 : memcmp(left->data, right->data, left->size);
}

static void
free_column(void *column)
{
    buffer_free(&((struct column *)column)->name);
    free(column);
}

/* Finds or adds it. The index is a balanced tree, so no choice of keys makes this slow. */
static struct column *
column_for(struct table *table, struct span key)
{
    struct column *column = calloc(1, sizeof *column);
    struct column **found = NULL;

    if (column) {
        column->key = key;
        jtext_add_unquoted(&column->name, key);
        found = column->name.failed ? NULL : tsearch(column, &table->index, compare_names);
    }

    if (found && *found == column) {
        *(table->last ? &table->last->next : &table->first) = column;
        table->last = column;
        table->column_count++;
    } else if (column) {
        free_column(column);
    }
    table->failed |= !found;
    return found ? *found : NULL;
}

void
table_add_column(struct table *table, struct span key)
{
    column_for(table, key);
}

/* Rows mostly have the same keys in the same order, which spares the search. */
static void
spread_row(struct table *table, struct span row)
{
    struct jtext_cursor members = jtext_enter(row);
    struct column *column = table->first;
    struct span key;
    struct span value;

    while (jtext_next_member(&members, &key, &value)) {
        if (!column || !span_equals(column->key, key))
            column = column_for(table, key);
        if (column) {
            column->cell = value;
            column = column->next;
        }
    }
}

bool
table_read(struct table *table, struct span value)
{
    struct jtext_cursor rows = jtext_enter(value);

    if (jtext_type_of(value) != JTEXT_ARRAY)
        return false;

    for (struct span row; jtext_next_element(&rows, &row); table->row_count++) {
        if (jtext_type_of(row) != JTEXT_OBJECT)
            return false;
        spread_row(table, row);
    }
    table->rows = value;
    return true;
}

void
table_add_names(struct buffer *out, const struct table *table)
{
    buffer_add_byte(out, '[');
    for (const struct column *column = table->first; column; column = column->next) {
        jtext_add_quoted(out, buffer_span(&column->name));
        if (column->next)
            buffer_add_byte(out, ',');
    }
    buffer_add_byte(out, ']');
}

static void
add_cell(struct buffer *out, const struct style *style, struct span value, struct buffer *text)
{
    enum jtext_type type = jtext_type_of(value);

    text->size = 0;
    if (type == JTEXT_NUMBER || type == JTEXT_BOOLEAN)
        buffer_add(out, value);
    else if (type == JTEXT_STRING)
        jtext_add_unquoted(text, value);
    else if (type == JTEXT_ARRAY || type == JTEXT_OBJECT)
        jtext_add_formatted(text, value, 0);

    style->add_text(out, buffer_span(text));
    out->failed |= text->failed;
}

/* Writes the columns' cells, and empties them. */
static void
add_row(struct buffer *out, struct table *table, const struct style *style)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t start = out->size;

    buffer_add_string(out, style->row_start);
    for (struct column *column = table->first; column; column = column->next) {
        add_cell(out, style, column->cell, &text);
        column->cell = NO_BYTES;
        if (column->next)
            buffer_add_string(out, style->separator);
    }

    /* Readers of CSV pass over an empty line. */
    if (out->size == start)
        buffer_add_string(out, "\"\"");
    buffer_add_string(out, style->row_end);
}

static void
add_heading(struct buffer *out, struct table *table, const struct style *style)
{
    for (struct column *column = table->first; column; column = column->next)
        column->cell = column->key;
    add_row(out, table, style);

    if (style == &markdown) {
        for (size_t i = 0; i < table->column_count; i++)
            buffer_add_string(out, "| --- ");
        buffer_add_string(out, "|\n");
    }
}

bool
table_format(struct buffer *out, struct table *table, enum table_format format, size_t max_size)
{
    const struct style *style = format == TABLE_CSV ? &csv : &markdown;
    struct jtext_cursor rows = jtext_enter(table->rows);
    size_t whole = 0;

    if (table->column_count == 0)
        return true;

    add_heading(out, table, style);
    for (struct span row; out->size <= max_size && !out->failed;) {
        whole = out->size;
        if (!jtext_next_element(&rows, &row))
            return true;
        spread_row(table, row);
        add_row(out, table, style);
    }
    out->size = whole;
    return false;
}

void
table_free(struct table *table)
{
    tdestroy(table->index, free_column);
    *table = (struct table){0};
}
