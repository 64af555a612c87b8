#include "proxy/registry/rewrite.h"

#include "proxy/http/head.h"

#include <ctype.h>

#define SCHEME "https:"

/* Enough to tell whether a link is to the origin. */
#define LOOKAHEAD (sizeof SCHEME "\\/\\/.:65535" + HOST_NAME_LIMIT)

/* JSON may escape them. */
static const char *const slashes[] = {"//", "\\/\\/"};

static bool
is_in_authority(char byte)
{
    return isalnum((unsigned char)byte) || (byte != '\0' && strchr(".-_:@[]%", byte));
}

static bool
skip(struct span *text, const char *word)
{
    if (!text_is_word(span_first(*text, strlen(word)), word))
        return false;
    *text = span_after(*text, strlen(word));
    return true;
}

static bool
skip_authority(const struct origin *origin, struct span *text)
{
    struct destination named;
    size_t size = 0;

    while (size < text->size && is_in_authority(text->data[size]))
        size++;
    if (destination_parse(span_first(*text, size), &named))
        return false;

    if (named.port == 0)
        named.port = PORT_HTTPS;
    *text = span_after(*text, size);
    return origin_is_at(origin, &named);
}

/* If `text` starts with the origin, writes its other form and says how much that replaces. */
static size_t
replace_origin(const struct origin *origin, struct span text, struct buffer *out)
{
    text = span_first(text, LOOKAHEAD);

    for (size_t i = 0; i < COUNT_OF(slashes); i++) {
        struct span rest = text;

        if (skip(&rest, SCHEME) && skip(&rest, slashes[i]) && skip_authority(origin, &rest)) {
            buffer_printf(out, "http:%s%s:%u", slashes[i], origin->destination.host,
                          origin->destination.port);
            return text.size - rest.size;
        }
    }
    return 0;
}

/* Leaves up to `kept` bytes for later. */
static void
drain(struct rewrite *rewrite, size_t kept, struct buffer *out)
{
    AUTO_BUFFER struct buffer held = buffer_take(&rewrite->held);
    struct span rest = buffer_span(&held);

    while (rest.size > kept) {
        size_t size = replace_origin(rewrite->origin, rest, out);

        if (size == 0) {
            for (size = 1; size < rest.size - kept && (rest.data[size] | 0x20) != SCHEME[0];)
                size++;
            buffer_add(out, span_first(rest, size));
        }
        rest = span_after(rest, size);
    }
    buffer_add(&rewrite->held, rest);
    out->failed |= held.failed;
}

void
rewrite_pass(struct rewrite *rewrite, struct span piece, struct buffer *out)
{
    buffer_add(&rewrite->held, piece);
    drain(rewrite, LOOKAHEAD, out);
}

void
rewrite_end(struct rewrite *rewrite, struct buffer *out)
{
    drain(rewrite, 0, out);
}

void
rewrite_url(const struct origin *origin, struct span url, struct buffer *out)
{
    buffer_add(out, span_after(url, replace_origin(origin, url, out)));
}
