/* What the module and the helper read from one another: a job's spec, and a refusal. */

#include "fuzz.h"

#include "protocol/refusal.h"
#include "protocol/spec.h"

/* What is accepted has its required members, and is the same after another trip. */
static void
check_spec(struct span input)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer text_again = {0};
    struct job_spec spec;
    struct job_spec again;

    if (spec_decode(&spec, input)) {
        REQUIRE(spec.id && spec.surface && spec.scope && spec.user && spec.workspace && spec.app);
        for (size_t i = 0; i < spec.files.count; i++)
            REQUIRE(spec.files.items[i].name);
        for (size_t i = 0; i < spec.mounts.count; i++)
            REQUIRE(spec.mounts.items[i].base && spec.mounts.items[i].beneath);

        struct span params = slice_at(input, spec.params);
        REQUIRE(params.size == 0 || (params.data >= input.data &&
                                     params.data + params.size <= input.data + input.size));

        spec_encode(&spec, &text);
        REQUIRE(spec_decode(&again, buffer_span(&text)));
        spec_encode(&again, &text_again);
        REQUIRE(same_bytes(&text, &text_again));
        spec_free(&again);
    }
    spec_free(&spec);
}

/* What is accepted has one encoding, and prints as JSON. */
static void
check_refusal(struct span input, uint32_t status)
{
    AUTO_BUFFER struct buffer payload = {0};
    AUTO_BUFFER struct buffer printed = {0};
    struct frame frame = {.id = status, .payload = {(char *)input.data, input.size, input.size}};
    struct refusal refusal;

    if (!refusal_decode(&refusal, &frame))
        return;

    REQUIRE(refusal.status == status && status >= 400 && status < 600);
    refusal_encode(&refusal, &payload);
    REQUIRE(span_equals(buffer_span(&payload), input));
    refusal_add_json(&printed, &refusal);
    REQUIRE(is_json(buffer_span(&printed)));
}

void
fuzz(struct span input)
{
    check_spec(input);
    check_refusal(input, 400);
    check_refusal(input, span_hash(input) % 1000);
}
