/*
 * todo_list. The tree is read a level at a time, so a cut keeps its top. An id is taken once, which
 * ends any cycle. Ranks are sorted here, since they may be numbers or text in any type of column.
 */

#include "protocol/tool_call.h"
#include "store/records/listing.h"
#include "store/records/query.h"
#include "json/quote.h"
#include "json/walk.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#define DEFAULT_DEPTH 2
#define MAX_TODOS     10000
#define MAX_BYTES     ((size_t)FRAME_MAX_TOOL)
#define MAX_INDENT    64

#define COLUMNS "id, parent_id, title, status, rank"
enum {
    ID,
    PARENT_ID,
    TITLE,
    STATUS,
    RANK,
    COLUMN_COUNT
};

struct todo {
    struct span cells[COLUMN_COUNT];
    enum {
        RANK_NUMBER,
        RANK_TEXT,
        RANK_NONE
    } rank_type;
    double rank;
    int depth;
    struct todo *parent, *first_child, *last_child, *next;
    size_t size;
    char text[];
};

struct pile {
    struct todo **todos;
    size_t count;
    size_t bytes;
};

struct tree {
    struct listing listing; /* first, so that a writer finds the rest */
    struct todo *top;       /* above the roots */
    struct pile taken;      /* level by level */
    struct pile fetched;    /* by the current statement */
    void *by_id;            /* for tsearch(3) */
    const struct todo *writing;
};

static int
compare_bytes(struct span a, struct span b)
{
    int order = a.size > 0 && b.size > 0 ? memcmp(a.data, b.data, MIN(a.size, b.size)) : 0;

    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static int
compare_ids(const void *a, const void *b)
{
    return compare_bytes(((const struct todo *)a)->cells[ID], ((const struct todo *)b)->cells[ID]);
}

static int
compare_ranks(const void *first, const void *second)
{
    const struct todo *a = *(struct todo *const *)first;
    const struct todo *b = *(struct todo *const *)second;
    int order = (int)a->rank_type - (int)b->rank_type;

    if (order == 0 && a->rank_type == RANK_NUMBER)
        order = (a->rank > b->rank) - (a->rank < b->rank);
    else if (order == 0)
        order = compare_bytes(a->cells[RANK], b->cells[RANK]);

    for (size_t i = 0; order == 0 && i < COLUMN_COUNT; i++)
        order = compare_bytes(a->cells[i], b->cells[i]);
    return order;
}

/* As JSON writes one, with no white space around it. */
static bool
is_number(struct span cell)
{
    return cell_is_json(cell) && jtext_type_of(cell) == JTEXT_NUMBER && cell.data[0] > ' ' &&
           cell.data[cell.size - 1] > ' ';
}

static struct todo *
todo_new(const struct span *cells)
{
    size_t size = 0;

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        size += MIN(cells[i].size, MAX_BYTES);

    struct todo *todo = calloc(1, sizeof *todo + size);
    if (!todo)
        return NULL;

    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        if (!cells[i].data)
            continue;
        todo->cells[i] = (struct span){todo->text + todo->size, MIN(cells[i].size, MAX_BYTES)};
        memcpy(todo->text + todo->size, cells[i].data, todo->cells[i].size);
        todo->size += todo->cells[i].size;
    }

    struct span rank = todo->cells[RANK];
    todo->rank_type = rank.data ? RANK_TEXT : RANK_NONE;
    if (is_number(rank)) {
        todo->rank_type = RANK_NUMBER;
        todo->rank = jtext_number(rank);
    }
    return todo;
}

static void
push(struct pile *pile, struct todo *todo)
{
    pile->todos[pile->count++] = todo;
    pile->bytes += todo->size;
}

static void
drop_last(struct pile *pile)
{
    struct todo *todo = pile->todos[--pile->count];

    pile->bytes -= todo->size;
    free(todo);
}

/* Sorts what was fetched, and keeps the start of it, so that a level of any width fits in memory.
 */
static void
prune(struct tree *tree)
{
    struct pile *fetched = &tree->fetched;

    qsort(fetched->todos, fetched->count, sizeof(struct todo *), compare_ranks);
    while (fetched->count > MAX_TODOS || (fetched->count > 1 && fetched->bytes > MAX_BYTES)) {
        drop_last(fetched);
        tree->listing.truncated = true;
    }
}

static struct todo *
find(const struct tree *tree, struct span id)
{
    struct todo key = {.cells[ID] = id};
    struct todo **found = tfind(&key, &tree->by_id, compare_ids);

    return found ? *found : NULL;
}

/* Whether the tree now owns the todo. */
static bool
take(struct tree *tree, struct todo *todo, bool is_root)
{
    struct todo *parent = is_root ? tree->top : find(tree, todo->cells[PARENT_ID]);

    if (!parent || find(tree, todo->cells[ID]))
        return false;
    if (tree->taken.count == MAX_TODOS || tree->taken.bytes > MAX_BYTES ||
        (todo->cells[ID].size > 0 && !tsearch(todo, &tree->by_id, compare_ids))) {
        tree->listing.truncated = true;
        return false;
    }

    todo->parent = parent;
    todo->depth = parent->depth + 1;
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = todo;
    parent->last_child = todo;
    push(&tree->taken, todo);
    return true;
}

static bool
fetch(struct tree *tree, struct query *query, bool are_roots)
{
    AUTO_ROWS struct db_rows rows = query_run(query);
    struct pile *fetched = &tree->fetched;

    while (db_next(&rows)) {
        struct todo *todo = todo_new(rows.cells);

        if (!todo)
            return db_fail_for_memory();
        push(fetched, todo);
        if (fetched->count == 2 * MAX_TODOS || fetched->bytes > 2 * MAX_BYTES)
            prune(tree);
    }

    prune(tree);
    for (size_t i = 0; i < fetched->count; i++) {
        if (!take(tree, fetched->todos[i], are_roots))
            free(fetched->todos[i]);
    }
    fetched->count = fetched->bytes = 0;
    return !rows.failed;
}

static bool
fetch_roots(struct tree *tree, struct span root_id)
{
    AUTO_QUERY struct query query = {0};
    AUTO_BUFFER struct buffer key = {0};

    if (root_id.data)
        jtext_add_unquoted(&key, root_id);
    query_begin(&query, COLUMNS, "miniapp_todos");
    query_match(&query, root_id.data ? "id" : "parent_id", buffer_span(&key));
    return fetch(tree, &query, true);
}

/* Of the todos from `*next` on, as many as one statement can name. */
static bool
fetch_children(struct tree *tree, size_t *next, int64_t depth)
{
    AUTO_QUERY struct query query = {0};
    size_t count = 0;

    query_begin(&query, COLUMNS, "miniapp_todos");
    query_add_key(&query, " AND ", "parent_id");
    for (; *next < tree->taken.count && count < QUERY_MAX_LIST; ++*next) {
        const struct todo *todo = tree->taken.todos[*next];
        struct span id = todo->cells[ID];

        if (todo->depth + 1 < depth && id.size > 0 && !memchr(id.data, '\0', id.size))
            query_add_text(&query, count++ > 0 ? ", " : " IN (", id);
    }
    buffer_add_byte(&query.sql, ')');
    return count == 0 || fetch(tree, &query, false);
}

static bool
grow(struct tree *tree, struct span root_id, int64_t depth)
{
    if (!fetch_roots(tree, root_id))
        return false;

    for (size_t next = 0; next < tree->taken.count && !tree->listing.truncated;) {
        if (!fetch_children(tree, &next, depth))
            return false;
    }
    return true;
}

static void
write_todo(struct listing *listing, const struct span *cells)
{
    const struct todo *todo = ((const struct tree *)listing)->writing;
    struct buffer *answer = listing->call->answer;
    struct buffer *summary = &listing->call->message;

    buffer_add_byte(answer, '{');
    member_add_text(answer, "id", cells[ID]);
    member_add_text(answer, "parentId", cells[PARENT_ID]);
    member_add_text(answer, "title", cells[TITLE]);
    member_add_text(answer, "status", cells[STATUS]);
    (todo->rank_type == RANK_NUMBER ? member_add_json : member_add_text)(answer, "rank",
                                                                         cells[RANK]);
    buffer_printf(answer, "\"depth\":%d},", todo->depth);

    buffer_printf(summary, "%s%*s- [", listing->count > 0 ? "\n" : "",
                  2 * MIN(todo->depth, MAX_INDENT), "");
    cell_add_inline(summary, cells[STATUS]);
    buffer_add_string(summary, "] ");
    cell_add_inline(summary, cells[TITLE]);
    buffer_add_string(summary, " (id: ");
    cell_add_inline(summary, cells[ID]);
    if (todo->depth > MAX_INDENT)
        buffer_printf(summary, ", depth: %d", todo->depth);
    buffer_add_byte(summary, ')');
}

static const struct todo *
successor(const struct todo *todo)
{
    if (todo->first_child)
        return todo->first_child;
    while (todo && !todo->next)
        todo = todo->parent;
    return todo ? todo->next : NULL;
}

static void
write_tree(struct tree *tree)
{
    struct buffer *answer = tree->listing.call->answer;
    struct span cells[DB_MAX_COLUMNS] = {0};

    buffer_add_string(answer, "\"todos\":[");
    for (tree->writing = tree->top; (tree->writing = successor(tree->writing));) {
        memcpy(cells, tree->writing->cells, sizeof tree->writing->cells);
        if (!listing_add(&tree->listing, cells, write_todo))
            break;
    }
    member_close(answer, ']');
    buffer_printf(answer, "\"todoCount\":%zu,", tree->listing.count);
}

static void
leave_to_pile(void *todo)
{
    (void)todo;
}

static void
tree_free(struct tree *tree)
{
    tdestroy(tree->by_id, leave_to_pile);
    while (tree->taken.count > 0)
        drop_last(&tree->taken);
    while (tree->fetched.count > 0)
        drop_last(&tree->fetched);
}

bool
tool_todo_list(struct tool_call *call)
{
    static struct todo *taken[MAX_TODOS];
    static struct todo *fetched[2 * MAX_TODOS];
    struct todo top = {.depth = -1};
    __attribute__((cleanup(tree_free))) struct tree tree = {{call}, &top, {taken}, {fetched}};
    struct span root_id = jtext_member(call->arguments, "rootId");
    struct span depth = jtext_member(call->arguments, "depth");
    int64_t usual_depth = root_id.data ? INT64_MAX : DEFAULT_DEPTH;

    if (!query_prepare(call))
        return false;
    if (!grow(&tree, root_id, depth.data ? query_whole_number(depth, floor) : usual_depth))
        return query_fail(call);

    write_tree(&tree);
    if (tree.listing.count == 0)
        buffer_add_string(&call->message, root_id.data ? "Todo not found." : "No todos.");
    listing_end(&tree.listing, "there is too much for one answer. Ask for a part with rootId.");
    return true;
}
