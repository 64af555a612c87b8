#include "fuzz.h"

#include "json/scan.h"

#include <stdio.h>
#include <stdlib.h>

#define LOAD_FLAGS (JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)

struct copy {
    struct copy *next;
    char bytes[];
};

static struct copy *copies;

_Noreturn void
fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

static struct span
copy_of(struct span text)
{
    struct copy *copy = malloc(sizeof *copy + text.size);

    REQUIRE(copy);
    copy->next = copies;
    copies = copy;
    if (text.size > 0)
        memcpy(copy->bytes, text.data, text.size);
    return (struct span){copy->bytes, text.size};
}

struct span
take_part(struct span *input, char separator)
{
    const char *end = input->size > 0 ? memchr(input->data, separator, input->size) : NULL;
    struct span part = end ? span_first(*input, (size_t)(end - input->data)) : *input;

    *input = span_after(*input, part.size + 1);
    return copy_of(part);
}

struct pieces
whole(struct span text)
{
    return (struct pieces){text, 0};
}

struct pieces
split(struct span text)
{
    return (struct pieces){text, span_hash(text) | 1};
}

bool
next_piece(struct pieces *pieces, struct span *piece)
{
    size_t size = pieces->rest.size;

    if (size == 0)
        return false;

    /* Mostly a few bytes, and now and then up to half of what is left. */
    if (pieces->random) {
        pieces->random *= UINT64_C(0xd1342543de82ef95);
        size = 1 + (pieces->random >> 32) % (pieces->random >> 61 ? 4 : size / 2 + 1);
    }
    *piece = copy_of(span_first(pieces->rest, size));
    pieces->rest = span_after(pieces->rest, size);
    return true;
}

bool
same_bytes(const struct buffer *a, const struct buffer *b)
{
    return span_equals(buffer_span(a), buffer_span(b));
}

bool
holds_any(struct span text, const char *bytes)
{
    for (; *bytes && text.size > 0; bytes++) {
        if (memchr(text.data, *bytes, text.size))
            return true;
    }
    return false;
}

json_t *
load(struct span text)
{
    return text.size > 0 ? json_loadb(text.data, text.size, LOAD_FLAGS, NULL) : NULL;
}

/* A number beyond a double, a NUL in a key, or half of a surrogate pair. */
static bool
is_beyond_jansson(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key ||
           span_is(span_first(span_of(error->text), strlen("invalid Unicode")), "invalid Unicode");
}

bool
is_json(struct span text)
{
    json_error_t error;

    /* jansson passes over a NUL that follows a number or a word. */
    if (text.size == 0 || memchr(text.data, '\0', text.size))
        return false;

    json_auto_t *tree = json_loadb(text.data, text.size, LOAD_FLAGS, &error);
    if (tree || !is_beyond_jansson(&error))
        return tree != NULL;

    struct jtext_error reason;
    return jtext_valid(text, &reason) || strstr(reason.message, "deep");
}

struct span
string_of(const json_t *string)
{
    return (struct span){json_string_value(string), json_string_length(string)};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz((struct span){(const char *)data, size});

    while (copies) {
        struct copy *copy = copies;

        copies = copy->next;
        free(copy);
    }
    return 0;
}
