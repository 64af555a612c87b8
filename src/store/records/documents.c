/* document_read. */

#include "base/cells.h"
#include "protocol/tool_call.h"
#include "store/records/listing.h"
#include "store/records/query.h"
#include "json/quote.h"
#include "json/walk.h"

#define SCHEME       "doc://"
#define MAX_CHILDREN 10000

#define CHILD_COLUMNS "id, parent_id, slug, title, description"
enum {
    ID,
    PARENT_ID,
    SLUG,
    TITLE,
    DESCRIPTION,
    BODY
};

struct reading {
    struct listing listing; /* first, so that a writer finds the rest */
    struct buffer id;       /* empty at the top, above all documents */
    bool found;
    size_t child_count;
};

static void
reading_free(struct reading *reading)
{
    buffer_free(&reading->id);
}

static struct db_rows
select_by_slug(struct query *query, int64_t limit)
{
    query_add_key(query, " ORDER BY ", "slug");
    query_add_key(query, ", ", "id");
    query_add_integer(query, " LIMIT ", limit);
    return query_run(query);
}

static void
begin_children(struct query *query, const char *columns, const struct reading *reading)
{
    query_begin(query, columns, "miniapp_documents");
    query_match(query, "parent_id", buffer_span(&reading->id));
}

static bool
descend(struct reading *reading, struct span slug)
{
    AUTO_QUERY struct query query = {0};

    begin_children(&query, "id", reading);
    query_match(&query, "slug", slug);

    AUTO_ROWS struct db_rows rows = select_by_slug(&query, 1);
    reading->found = db_next(&rows) && rows.cells[ID].size > 0;
    reading->id.size = 0;
    if (reading->found)
        buffer_add(&reading->id, rows.cells[ID]);
    return !rows.failed;
}

static bool
follow(struct reading *reading, const char *slugs)
{
    while (reading->found && *slugs != '\0') {
        size_t size = strcspn(slugs, "/");

        if (size > 0 && !descend(reading, (struct span){slugs, size}))
            return false;
        slugs += size > 0 ? size : 1;
    }
    return true;
}

/* Sets the id from the arguments. */
static bool
locate(struct reading *reading)
{
    AUTO_BUFFER struct buffer text = {0};
    struct tool_call *call = reading->listing.call;
    struct span id = jtext_member(call->arguments, "documentId");
    struct span path = jtext_member(call->arguments, "path");

    if (id.data && path.data)
        return tool_call_fail(call, "Give either \"documentId\" or \"path\", not both.");
    if (id.data)
        jtext_add_unquoted(&reading->id, id);
    if (path.data)
        jtext_add_unquoted(&text, path);
    else
        buffer_add_string(&text, SCHEME);

    if (strncmp(buffer_string(&text), SCHEME, strlen(SCHEME)) != 0)
        return tool_call_fail(call, "Argument \"path\" must start with " SCHEME ", as in " SCHEME
                                    "notes/trip.");
    return query_prepare(call) &&
           (follow(reading, buffer_string(&text) + strlen(SCHEME)) || query_fail(call));
}

/* Keeps the lines, but none of them starts a heading, a list, a code block or a link's target. */
static void
add_paragraphs(struct buffer *out, struct span text)
{
    size_t start = 0;

    if (text.size > 0)
        buffer_add_byte(out, '\n');
    while (start < text.size) {
        size_t end = start;

        while (end < text.size && text.data[end] != '\n')
            end++;
        size_t next = end + 1;
        if (end > start && text.data[end - 1] == '\r')
            end--;

        for (; start < end && text.data[start] == ' '; start++)
            buffer_add_byte(out, ' ');
        if (start < end && text.data[start] != '\0' && strchr("#-=+*_`~[", text.data[start]))
            buffer_add_byte(out, '\\');
        markdown_add_text(out, (struct span){text.data + start, end - start});
        buffer_add_byte(out, '\n');
        start = next;
    }
}

static void
add_names(struct buffer *out, const struct span *cells)
{
    buffer_add_string(out, "slug: ");
    markdown_add_text(out, cells[SLUG]);
    buffer_add_string(out, ", id: ");
    markdown_add_text(out, cells[ID]);
}

static void
add_title(struct buffer *out, const struct span *cells)
{
    markdown_add_text(out, cells[cells[TITLE].size > 0 ? TITLE : SLUG]);
}

static void
open_object(struct buffer *answer, const struct span *cells)
{
    buffer_add_byte(answer, '{');
    member_add_text(answer, "id", cells[ID]);
    member_add_text(answer, "parentId", cells[PARENT_ID]);
    member_add_text(answer, "slug", cells[SLUG]);
    member_add_text(answer, "title", cells[TITLE]);
    member_add_text(answer, "description", cells[DESCRIPTION]);
}

static void
write_document(struct listing *listing, const struct span *cells)
{
    struct buffer *answer = listing->call->answer;
    struct buffer *summary = &listing->call->message;

    member_add_text(answer, "documentId", cells[ID]);
    buffer_add_string(answer, "\"document\":");
    open_object(answer, cells);
    member_add_text(answer, "body", cells[BODY]);
    member_close(answer, '}');

    buffer_add_string(summary, "# ");
    add_title(summary, cells);
    buffer_add_string(summary, "\n\n");
    add_names(summary, cells);
    buffer_add_byte(summary, '\n');
    add_paragraphs(summary, cells[DESCRIPTION]);
    add_paragraphs(summary, cells[BODY]);
}

static void
write_child(struct listing *listing, const struct span *cells)
{
    const struct reading *reading = (const struct reading *)listing;
    struct buffer *summary = &listing->call->message;

    open_object(listing->call->answer, cells);
    member_close(listing->call->answer, '}');

    if (reading->child_count == 0)
        buffer_add_string(summary, reading->id.size > 0 ? "\n## Children\n\n" : "# Documents\n\n");
    buffer_add_string(summary, "- **");
    add_title(summary, cells);
    buffer_add_string(summary, "** (");
    add_names(summary, cells);
    buffer_add_string(summary, cells[DESCRIPTION].size > 0 ? "): " : ")");
    markdown_add_text(summary, cells[DESCRIPTION]);
    buffer_add_byte(summary, '\n');
}

static bool
read_document(struct reading *reading)
{
    AUTO_QUERY struct query query = {0};

    query_begin(&query, CHILD_COLUMNS ", body", "miniapp_documents");
    query_match(&query, "id", buffer_span(&reading->id));

    AUTO_ROWS struct db_rows rows = select_by_slug(&query, 1);
    reading->found = db_next(&rows) && listing_add(&reading->listing, rows.cells, write_document);
    return !rows.failed;
}

static bool
read_children(struct reading *reading)
{
    AUTO_QUERY struct query query = {0};

    begin_children(&query, CHILD_COLUMNS, reading);

    AUTO_ROWS struct db_rows rows = select_by_slug(&query, MAX_CHILDREN + 1);
    for (; db_next(&rows); reading->child_count++) {
        if (reading->child_count == MAX_CHILDREN ||
            !listing_add(&reading->listing, rows.cells, write_child)) {
            reading->listing.truncated = true;
            break;
        }
    }
    return !rows.failed;
}

bool
tool_document_read(struct tool_call *call)
{
    __attribute__((cleanup(reading_free))) struct reading reading = {{call}, .found = true};

    if (!locate(&reading))
        return false;
    if (reading.id.size > 0 && !read_document(&reading))
        return query_fail(call);
    if (reading.listing.count == 0)
        buffer_add_string(call->answer, "\"documentId\":null,\"document\":null,");

    buffer_printf(call->answer, "\"found\":%s,\"children\":[", reading.found ? "true" : "false");
    if (reading.found && !read_children(&reading))
        return query_fail(call);
    member_close(call->answer, ']');

    if (reading.listing.count == 0)
        buffer_add_string(&call->message, reading.found ? "No documents." : "Document not found.");
    listing_end(&reading.listing, "there is too much for one answer.");
    return true;
}
