/* Fails each allocation of ours in turn. The outcome must be right, or say that memory ran out. */

#include "protocol/channel.h"
#include "schema/schema.h"
#include "tap.h"
#include "json/slice.h"

#include <sys/socket.h>
#include <unistd.h>

/* auto/unit.mk has the linker put the wrappers in place. */
void *__real_malloc(size_t size);
void *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_realloc(void *old, size_t size);

static long allocations_left = -1;

void *
__wrap_malloc(size_t size)
{
    return allocations_left-- == 0 ? NULL : __real_malloc(size);
}

void *
__wrap_realloc(void *old, size_t size)
{
    return allocations_left-- == 0 ? NULL : __real_realloc(old, size);
}

static bool
has_failed(void)
{
    return allocations_left < 0;
}

static bool
survives_each_failure(bool (*behaves)(void))
{
    for (long successes = 0;; successes++) {
        allocations_left = successes;
        REQUIRE(behaves());
        if (!has_failed()) {
            allocations_left = -1;
            return successes > 0;
        }
    }
}

static bool
slices(void)
{
    static const char *const paths[] = {"/a", NULL};
    struct jtext_slicer slicer;

    jtext_slicer_init(&slicer, span_of("{\"a\":[1],\"b\":2}"), paths);
    enum jtext_progress progress = jtext_slicer_step(&slicer, 100);
    bool right = span_is(jtext_slice(&slicer, json_object_get(slicer.envelope, "a")), "[1]");

    jtext_slicer_free(&slicer);
    return has_failed() ? progress == JTEXT_NO_MEMORY : right;
}

/* Under "not", a failure that was taken for a mismatch would let the arguments through. */
static bool
refuses_arguments(void)
{
    AUTO_BUFFER struct buffer out = {0};
    json_auto_t *schema = json_loads("{\"not\":{\"properties\":{\"a\":{\"uniqueItems\":true,"
                                     "\"items\":{\"$ref\":\"#/$defs/s\"}}}},"
                                     "\"$defs\":{\"s\":{\"pattern\":\"x\",\"minLength\":1}}}",
                                     0, NULL);
    struct span arguments = span_of("{\"a\":[\"x\",\"xy\",{\"k\":1}],\"b\":null}");

    return !schema_check_arguments(schema, arguments, &out) && (out.failed || out.size > 0);
}

static bool
carries_frames(void)
{
    static const struct frame_rule rules[] = {{FRAME_CODE, 100, 0}, {0}};
    AUTO_FRAME struct frame frame = {0};
    struct channel ends[2];
    int fds[2];

    need(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds) == 0, "socketpair");
    channel_init(&ends[0], fds[0], rules);
    channel_init(&ends[1], fds[1], rules);
    channel_queue(&ends[0], FRAME_CODE, 0, span_of("one"));
    channel_queue(&ends[0], FRAME_CODE, 0, span_of("two"));

    enum channel_status status = channel_flush(&ends[0]);
    if (status == CHANNEL_OK)
        status = channel_receive(&ends[1], &frame);

    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        channel_free(&ends[i]);
        close(fds[i]);
    }
    return has_failed() ? status == CHANNEL_BROKEN : span_is(buffer_span(&frame.payload), "one");
}

int
main(void)
{
    ok(survives_each_failure(slices), "the slicer");
    ok(survives_each_failure(refuses_arguments), "the schema check");
    ok(survives_each_failure(carries_frames), "a channel");
    return done_testing();
}
