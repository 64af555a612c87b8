/* When keys and values are the same. Repeats are found by sorting, which no input can slow. */

#include "schema/check.h"
#include "json/decimal.h"
#include "json/quote.h"

#include <stdlib.h>

/* One entry's share of a sort. It also bounds the memory that entries can take. */
#define ENTRY_COST (16 * STEP_COST)

const struct entry *
entries_at(const struct entries *entries, size_t index)
{
    return (const struct entry *)entries->list.data + index;
}

static struct span
name_of(const struct entries *entries, const struct entry *entry)
{
    return (struct span){entries->names.data + entry->name_offset, entry->name_size};
}

struct argument
entries_member(const struct entries *entries, size_t index, const struct argument *object)
{
    const struct entry *entry = entries_at(entries, index);

    return (struct argument){entry->value, object, name_of(entries, entry), 0};
}

void
entries_free(struct entries *entries)
{
    buffer_free(&entries->names);
    buffer_free(&entries->list);
}

static int
compare_names(struct span a, struct span b)
{
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return a.size > 0 ? memcmp(a.data, b.data, a.size) : 0;
}

static int
compare_entries(const void *a, const void *b, void *entries)
{
    return compare_names(name_of(entries, a), name_of(entries, b));
}

bool
entries_have(const struct entries *entries, struct span name)
{
    size_t low = 0;
    size_t high = entries->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = compare_names(name, name_of(entries, entries_at(entries, middle)));

        if (order == 0)
            return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

/* The entry's name is what `names` has gained since its name_offset. */
static bool
add_entry(struct entries *entries, struct check *check, const struct argument *container,
          struct entry entry)
{
    entry.name_size = entries->names.size - entry.name_offset;
    buffer_add_byte(&entries->names, '\0');
    buffer_add(&entries->list, (struct span){(const char *)&entry, sizeof(entry)});
    entries->count++;

    return check_spend(check, container, ENTRY_COST + 2 * entry.name_size + entry.value.size) &&
           check_memory(check, container, entries->names.failed || entries->list.failed);
}

/* Returns the index of an entry whose name is repeated, or else 0. */
static size_t
sort_and_find_repeat(struct entries *entries)
{
    if (entries->count < 2)
        return 0;

    qsort_r(entries->list.data, entries->count, sizeof(struct entry), compare_entries, entries);
    for (size_t i = 1; i < entries->count; i++) {
        if (compare_entries(entries_at(entries, i - 1), entries_at(entries, i), entries) == 0)
            return i;
    }
    return 0;
}

bool
entries_load_members(struct entries *entries, struct check *check, const struct argument *object)
{
    struct jtext_cursor cursor = jtext_enter(object->text);
    struct entry entry = {0};

    while (jtext_next_member(&cursor, &entry.key, &entry.value)) {
        entry.name_offset = entries->names.size;
        jtext_add_unquoted(&entries->names, entry.key);
        if (!add_entry(entries, check, object, entry))
            return false;
    }

    size_t repeat = sort_and_find_repeat(entries);
    if (repeat == 0)
        return true;

    struct argument member = entries_member(entries, repeat, object);
    return check_abandon(check, &member, "is repeated");
}

/* A canonical form is the same for equal values only. It is not JSON. */
static bool add_canonical(struct buffer *out, struct check *check, const struct argument *argument);

static void
add_counted(struct buffer *out, struct span bytes)
{
    buffer_add(out, (struct span){(const char *)&bytes.size, sizeof(bytes.size)});
    buffer_add(out, bytes);
}

static void
add_canonical_number(struct buffer *out, struct span text)
{
    struct decimal decimal;

    decimal_parse(&decimal, text);
    buffer_add_byte(out, decimal.negative ? '-' : '+');
    buffer_add(out, (struct span){(const char *)&decimal.exponent, sizeof(decimal.exponent)});
    add_counted(out, (struct span){decimal.digits, decimal.count});
}

static bool
add_canonical_string(struct buffer *out, struct check *check, const struct argument *string)
{
    AUTO_BUFFER struct buffer text = {0};

    jtext_add_unquoted(&text, string->text);
    buffer_add_byte(out, '"');
    add_counted(out, buffer_span(&text));
    return check_memory(check, string, text.failed);
}

static bool
add_canonical_array(struct buffer *out, struct check *check, const struct argument *array)
{
    struct jtext_cursor cursor = jtext_enter(array->text);
    struct argument element = {.parent = array};

    buffer_add_byte(out, '[');
    for (; jtext_next_element(&cursor, &element.text); element.index++) {
        if (!add_canonical(out, check, &element))
            return false;
    }
    buffer_add_byte(out, ']');
    return true;
}

static bool
add_canonical_object(struct buffer *out, struct check *check, const struct argument *object)
{
    AUTO_ENTRIES struct entries members = {0};

    if (!entries_load_members(&members, check, object))
        return false;

    buffer_add_byte(out, '{');
    for (size_t i = 0; i < members.count; i++) {
        struct argument member = entries_member(&members, i, object);

        buffer_add_byte(out, ':');
        add_counted(out, member.name);
        if (!add_canonical(out, check, &member))
            return false;
    }
    buffer_add_byte(out, '}');
    return true;
}

static bool
add_canonical(struct buffer *out, struct check *check, const struct argument *argument)
{
    if (!check_spend(check, argument, 4 * STEP_COST + argument->text.size))
        return false;

    switch (jtext_type_of(argument->text)) {
    case JTEXT_OBJECT:
        return add_canonical_object(out, check, argument);
    case JTEXT_ARRAY:
        return add_canonical_array(out, check, argument);
    case JTEXT_STRING:
        return add_canonical_string(out, check, argument);
    case JTEXT_NUMBER:
        add_canonical_number(out, argument->text);
        return true;
    default:
        buffer_add(out, argument->text);
        return true;
    }
}

bool
check_unique(struct check *check, const struct argument *array)
{
    AUTO_ENTRIES struct entries elements = {0};
    struct jtext_cursor cursor = jtext_enter(array->text);
    struct argument element = {.parent = array};

    for (; jtext_next_element(&cursor, &element.text); element.index++) {
        struct entry entry = {.name_offset = elements.names.size};

        if (!add_canonical(&elements.names, check, &element) ||
            !add_entry(&elements, check, array, entry))
            return false;
    }
    return sort_and_find_repeat(&elements) == 0 ||
           check_fail(check, array, "must not have the same item twice");
}

static bool
equals_array(struct check *check, const json_t *expected, const struct argument *array)
{
    struct jtext_cursor cursor = jtext_enter(array->text);
    struct argument element = {.parent = array};

    if (!check_spend(check, array, array->text.size))
        return false;

    for (; jtext_next_element(&cursor, &element.text); element.index++) {
        if (!check_equals(check, json_array_get(expected, element.index), &element))
            return false;
    }
    return element.index == json_array_size(expected);
}

static bool
equals_object(struct check *check, const json_t *expected, const struct argument *object)
{
    AUTO_ENTRIES struct entries members = {0};

    if (!entries_load_members(&members, check, object))
        return false;

    for (size_t i = 0; i < members.count; i++) {
        struct argument member = entries_member(&members, i, object);

        if (!check_equals(check, member_named(expected, member.name), &member))
            return false;
    }
    return members.count == json_object_size(expected);
}

bool
check_equals(struct check *check, const json_t *expected, const struct argument *argument)
{
    struct span text = argument->text;

    if (!check_spend(check, argument, STEP_COST + json_string_length(expected)))
        return false;

    switch (jtext_type_of(text)) {
    case JTEXT_OBJECT:
        return json_is_object(expected) && equals_object(check, expected, argument);
    case JTEXT_ARRAY:
        return json_is_array(expected) && equals_array(check, expected, argument);
    case JTEXT_STRING:
        return json_is_string(expected) && jtext_string_equals(text, span_of_json(expected));
    case JTEXT_NUMBER:
        return json_is_number(expected) && check_spend(check, argument, STEP_COST * text.size) &&
               number_compare(text, expected) == 0;
    case JTEXT_BOOLEAN:
        return json_is_boolean(expected) && json_is_true(expected) == span_is(text, "true");
    default:
        return json_is_null(expected);
    }
}
