#include "store/sandboxes/fields.h"

#include "base/utf8.h"
#include "store/db/db.h"
#include "store/sandboxes/dependencies.h"
#include "store/sandboxes/text.h"
#include "json/quote.h"
#include "json/walk.h"

#define MAX_NAME  64 /* characters */
#define MAX_SHOWN 64 /* bytes of a wrong word */

enum field {
    NAME,
    LANGUAGE,
    DEPENDENCIES,
    FIELD_COUNT
};

static const char *const field_names[FIELD_COUNT] = {"name", "language", "dependencies"};

static bool
refuse_word(struct operation *operation, const char *code, const char *fault, struct span string,
            const char *advice)
{
    AUTO_BUFFER struct buffer word = {0};
    AUTO_BUFFER struct buffer shown = {0};

    jtext_add_unquoted(&word, string);
    jtext_add_excerpt(&shown, buffer_span(&word), MAX_SHOWN);
    return refuse(operation, 400, code, "%s %s; %s.", fault, buffer_string(&shown), advice);
}

static bool
check_type(struct operation *operation, enum field field, enum jtext_type type)
{
    if (type == JTEXT_NULL || type == JTEXT_STRING ||
        (type == JTEXT_ARRAY && field == DEPENDENCIES))
        return true;
    return refuse(operation, 400, "invalid_field", "The field \"%s\" must be %s, not %s.",
                  field_names[field], field == DEPENDENCIES ? "an array of strings" : "a string",
                  jtext_type_name(type));
}

/* Leaves the JSON text of each field in `given`; null counts as absent. */
static bool
collect(struct operation *operation, struct span *given)
{
    struct span object = jtext_member(operation->text, "fields");
    bool seen[FIELD_COUNT] = {0};

    if (object.size == 0)
        return true;
    if (jtext_type_of(object) != JTEXT_OBJECT)
        return refuse(operation, 400, "invalid_field", "A sandbox is a JSON object, not %s.",
                      jtext_type_name(jtext_type_of(object)));

    struct jtext_cursor cursor = jtext_enter(object);
    for (struct span key, value; jtext_next_member(&cursor, &key, &value);) {
        enum field field = NAME;

        while (field < FIELD_COUNT && !jtext_string_is(key, field_names[field]))
            field++;
        if (field == FIELD_COUNT)
            return refuse_word(operation, "unknown_field", "Unknown field", key,
                               "a sandbox has name, language and dependencies");
        if (seen[field])
            return refuse_word(operation, "invalid_field", "Repeated field", key, "give it once");
        if (!check_type(operation, field, jtext_type_of(value)))
            return false;

        seen[field] = true;
        given[field] = jtext_type_of(value) == JTEXT_NULL ? NO_BYTES : value;
    }
    return true;
}

/* C0, DEL, C1, and the separators of lines and paragraphs. */
static bool
has_control(struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        struct span next = span_first(span_after(text, i), 3);

        if (byte < ' ' || byte == 0x7F || span_is(next, "\u2028") || span_is(next, "\u2029") ||
            (byte == 0xC2 && next.size > 1 && (unsigned char)next.data[1] < 0xA0))
            return true;
    }
    return false;
}

static bool
apply_name(struct operation *operation, struct span string)
{
    AUTO_BUFFER struct buffer text = {0};

    if (string.size == 0)
        return operation->name.size > 0 ||
               refuse(operation, 400, "invalid_name", "A name is required.");

    jtext_add_unquoted(&text, string);
    struct span name = text_trim(buffer_span(&text));
    if (name.size == 0)
        return refuse(operation, 400, "invalid_name", "A name is required, and may not be blank.");
    if (utf8_length(name) > MAX_NAME)
        return refuse(operation, 400, "invalid_name", "A name has at most %d characters.",
                      MAX_NAME);
    if (has_control(name))
        return refuse(operation, 400, "invalid_name", "A name may not hold control characters.");

    buffer_free(&operation->name);
    buffer_add(&operation->name, name);
    return !operation->name.failed || db_fail_for_memory();
}

static bool
apply_language(struct operation *operation, struct fields *fields, struct span string)
{
    AUTO_BUFFER struct buffer text = {0};

    if (string.size == 0)
        return fields->language || refuse(operation, 400, "invalid_language",
                                          "A language is required: python or javascript.");

    jtext_add_unquoted(&text, string);
    fields->language = language_find(text_trim(buffer_span(&text)));
    return (fields->language && fields->language->installer) ||
           refuse_word(operation, "invalid_language", "No sandbox can have the language", string,
                       "use python or javascript");
}

static bool
refuse_dependencies(struct operation *operation, const struct language *language,
                    struct dependencies *list)
{
    if (list->issue_count == 1)
        refuse(operation, 400, "invalid_dependencies", "Invalid %s dependency on %s",
               language->title, buffer_string(&list->summary));
    else
        refuse(operation, 400, "invalid_dependencies",
               "%zu invalid %s dependencies, the first on %s", list->issue_count, language->title,
               buffer_string(&list->summary));
    buffer_printf(&operation->issues, "[%.*s]", (int)list->issues.size, list->issues.data);
    return false;
}

/* Those that stay are checked too, since the language may be new. */
static bool
apply_dependencies(struct operation *operation, struct fields *fields, struct span given)
{
    AUTO_DEPENDENCIES struct dependencies list = {0};
    struct span json = given.size > 0 ? given : buffer_span(&fields->dependencies);

    if (json.size > 0)
        dependencies_parse(&list, fields->language, json);
    if (list.failed)
        return db_fail_for_memory();
    if (list.issue_count > 0)
        return refuse_dependencies(operation, fields->language, &list);

    buffer_free(&fields->dependencies);
    dependencies_write(&fields->dependencies, &list);
    return !fields->dependencies.failed || db_fail_for_memory();
}

bool
fields_apply(struct operation *operation, struct fields *fields)
{
    struct span given[FIELD_COUNT] = {0};
    bool is_edit = operation->name.size > 0;

    if (!collect(operation, given))
        return false;
    if (is_edit && given[NAME].size + given[LANGUAGE].size + given[DEPENDENCIES].size == 0)
        return refuse(operation, 400, "nothing_to_change",
                      "Give at least one of name, language and dependencies.");

    return apply_name(operation, given[NAME]) &&
           apply_language(operation, fields, given[LANGUAGE]) &&
           apply_dependencies(operation, fields, given[DEPENDENCIES]);
}

void
fields_free(struct fields *fields)
{
    buffer_free(&fields->dependencies);
}
