/* One check of a value against a schema, as its parts share it. Private to src/schema. */

#ifndef MINIAPP_SCHEMA_CHECK_H
#define MINIAPP_SCHEMA_CHECK_H

#include "schema/keywords.h"

/* Work is counted in bytes read. A look-up or a step of a match costs about this many. */
#define STEP_COST ((size_t)16)

struct check {
    const json_t *root;
    struct buffer problem;
    size_t budget;
    unsigned depth;
    unsigned trials; /* open subschemas whose failure is not the value's */
    bool abandoned;  /* the value is refused, whatever an enclosing "not" would make of it */
    struct compiled_pattern *patterns;
};

/* A value, and the way to it. */
struct argument {
    struct span text;
    const struct argument *parent; /* NULL for the arguments as a whole */
    struct span name;              /* unquoted; no data for an element of an array */
    size_t index;
};

/* schema_report.c. The functions that report a fault return false. */

/* `format` continues a sentence that starts with the argument's name. */
bool check_fail(struct check *check, const struct argument *argument, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool check_fail_with(struct check *check, const struct argument *argument, const char *phrase,
                     const json_t *value);
bool check_fail_unknown(struct check *check, const struct argument *argument);
bool check_abandon(struct check *check, const struct argument *argument, const char *phrase);

bool check_spend(struct check *check, const struct argument *argument, size_t work);
bool check_memory(struct check *check, const struct argument *argument, bool failed);

/* `nouns` are the singular and the plural. */
bool check_count(struct check *check, const struct argument *argument, size_t count,
                 const json_t *min, const json_t *max, const char *const nouns[2]);

/* schema.c */

bool check_value(struct check *check, const json_t *schema, const struct argument *argument);

/* The same without a report. */
bool check_trial(struct check *check, const json_t *schema, const struct argument *argument);

/* schema_scalar.c */

bool check_number(struct check *check, const struct rules *rules, const struct argument *argument);
bool check_string(struct check *check, const struct rules *rules, const struct argument *argument);
bool check_matches(struct check *check, const struct argument *argument, const char *pattern,
                   struct span text);
void check_free_patterns(struct check *check);

/* As strcmp(3), and exact: a real in a schema counts as the decimal that was written. */
int number_compare(struct span text, const json_t *number);
bool number_is_whole(struct span text);

/* schema_container.c */

bool check_array(struct check *check, const struct rules *rules, const struct argument *argument);
bool check_object(struct check *check, const struct rules *rules, const struct argument *argument);

/* schema_equal.c */

/* A member with its unquoted name, or an element with its canonical form as its name. */
struct entry {
    size_t name_offset;
    size_t name_size;
    struct span key;
    struct span value;
};

/* Sorted by name. */
struct entries {
    struct buffer names; /* each followed by a NUL */
    struct buffer list;
    size_t count;
};

/* Abandons the check if a key is repeated. */
bool entries_load_members(struct entries *entries, struct check *check,
                          const struct argument *object);
const struct entry *entries_at(const struct entries *entries, size_t index);
struct argument entries_member(const struct entries *entries, size_t index,
                               const struct argument *object);
bool entries_have(const struct entries *entries, struct span name);
void entries_free(struct entries *entries);

#define AUTO_ENTRIES __attribute__((cleanup(entries_free)))

bool check_unique(struct check *check, const struct argument *array);
bool check_equals(struct check *check, const json_t *expected, const struct argument *argument);

/* The jansson value of that name; a name with a NUL in it has none. */
static inline const json_t *
member_named(const json_t *object, struct span name)
{
    return strlen(name.data) == name.size ? json_object_get(object, name.data) : NULL;
}

#endif
