#include "protocol/refusal.h"

#include "json/quote.h"
#include "json/scan.h"

/* Only the message can hold a NUL, so it comes last. */
void
refusal_encode(const struct refusal *refusal, struct buffer *payload)
{
    buffer_add_string(payload, refusal->code);
    buffer_add_byte(payload, '\0');
    buffer_add(payload, refusal->issues);
    buffer_add_byte(payload, '\0');
    buffer_add(payload, refusal->message);
}

static bool
take_part(struct span *rest, struct span *part)
{
    const char *end = rest->size > 0 ? memchr(rest->data, '\0', rest->size) : NULL;

    *part = span_first(*rest, end ? (size_t)(end - rest->data) : 0);
    *rest = span_after(*rest, part->size + 1);
    return end != NULL;
}

bool
refusal_decode(struct refusal *refusal, const struct frame *frame)
{
    struct span rest = buffer_span(&frame->payload);
    struct span code;
    struct span issues;

    if (frame->id < 400 || frame->id > 599 || !take_part(&rest, &code) ||
        !take_part(&rest, &issues) || (issues.size > 0 && !jtext_valid(issues, NULL)))
        return false;

    *refusal = (struct refusal){frame->id, code.data, rest, issues};
    return true;
}

void
refusal_add_json(struct buffer *out, const struct refusal *refusal)
{
    buffer_add_string(out, "{\"ok\":false,\"errorCode\":");
    jtext_add_quoted(out, span_of(refusal->code));
    buffer_add_string(out, ",\"error\":");
    jtext_add_quoted(out, refusal->message);
    if (refusal->issues.size > 0) {
        buffer_add_string(out, ",\"issues\":");
        buffer_add(out, refusal->issues);
    }
    buffer_add_byte(out, '}');
}
