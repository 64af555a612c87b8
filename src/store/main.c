#include "store/db/worker.h"

#include "confine/capability.h"
#include "confine/roots.h"
#include "protocol/channel.h"
#include "protocol/jail.h"
#include "store/db/schema.h"
#include "store/sandboxes/catalogue.h"
#include "store/tools.h"
#include "json/tree.h"

#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

static const struct frame_rule rules[] = {
    {FRAME_CALLER, FRAME_MAX_ENVELOPE, 0},
    {FRAME_TOOL_CALL, FRAME_MAX_TOOL_CALL, 0},
    {FRAME_SANDBOXES, FRAME_MAX_TOOL, 0},
    {FRAME_PREPARE_STORE, 0, 0},
    {0},
};

struct asker asker;
static struct channel helper;

void
worker_log(enum log_level level, const char *format, ...)
{
    AUTO_BUFFER struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    channel_send(&helper, FRAME_LOG, level, span_first(buffer_span(&line), FRAME_MAX_NOTE));
}

bool
worker_is_stopped(void)
{
    struct pollfd channel = {.fd = helper.fd};

    return poll(&channel, 1, 0) > 0;
}

static void
adopt(const json_t *context)
{
    asker = (struct asker){
        .user = text_in(context, "user"),
        .workspace = text_in(context, "workspace"),
        .store = text_in(context, "store"),
        .databases = json_object_get(context, "databases"),
    };

    roots_import(json_object_get(context, "roots"));

    /* libpq would look up the uid that the helper's namespace shows, which is somebody else's. */
    setenv("PGUSER", text_in(context, "login"), 0);
    setenv("HOME", text_in(context, "home"), 0);
}

static bool
call_tool(struct frame *call)
{
    AUTO_BUFFER struct buffer answer = {0};
    struct span name = span_of(buffer_string(&call->payload));
    bool ok = store_tool_run(name, span_after(buffer_span(&call->payload), name.size + 1), &answer);

    return channel_send(&helper, ok ? FRAME_TOOL_JSON : FRAME_TOOL_ERROR, 0, buffer_span(&answer));
}

static bool
consult_catalogue(const struct frame *question)
{
    AUTO_BUFFER struct buffer answer = {0};
    unsigned status = catalogue_answer(buffer_span(&question->payload), &answer);

    return status && channel_send(&helper, status == 200 ? FRAME_REPLY : FRAME_REFUSAL, status,
                                  buffer_span(&answer));
}

/* A failure is logged, and the next question tries again. */
static bool
prepare_store(void)
{
    store_open();
    return channel_send(&helper, FRAME_REPLY, 200, span_of("{}"));
}

static bool
answer_one(void)
{
    AUTO_FRAME struct frame envelope = {0};
    AUTO_FRAME struct frame question = {0};

    if (!channel_await(&helper, &envelope) || !channel_await(&helper, &question))
        return false;

    json_auto_t *context = json_loadb(envelope.payload.data, envelope.payload.size, 0, NULL);
    if (!context)
        return false;

    adopt(context);
    if (question.type == FRAME_SANDBOXES)
        return consult_catalogue(&question);
    return question.type == FRAME_TOOL_CALL ? call_tool(&question) : prepare_store();
}

int
main(void)
{
    if (!capability_drop_all())
        err(1, "cannot drop capabilities");

    signal(SIGPIPE, SIG_IGN);
    channel_init(&helper, INHERITED_FD, rules);
    while (answer_one())
        continue;
    return 0;
}
