#include "helper/clients/store.h"

#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/core/policy.h"
#include "helper/clients/program.h"
#include "helper/core/settings.h"
#include "confine/roots.h"

#include <errno.h>
#include <stdlib.h>

/* For each kind of question, so that a slow database leaves processes for the store. */
#define MAX_CLERKS          32
#define MAX_CLERKS_PER_USER 8
#define IDLE_MS             60000

/* One miniapp-store process. */
struct clerk {
    struct list node;
    struct program program;
    struct question *question;
    struct timer idle;
};

static struct list waiting = LIST_INIT(waiting);
static struct list busy = LIST_INIT(busy);
static struct list idle = LIST_INIT(idle); /* last used last, with the warmest connections */
static struct timer dispatch_timer;

static void dispatch(struct timer *timer);

/* On end of file, a process cancels its query on the server and exits. */
static void
dismiss(struct clerk *clerk)
{
    program_dismiss(&clerk->program);
    timer_stop(&clerk->idle);
    list_remove(&clerk->node);
    free(clerk);
    timer_start(&dispatch_timer, 0, dispatch);
}

static void
answer(struct question *question, struct frame *frame)
{
    question->clerk = NULL;
    store_cancel(question);
    question->on_answer(question, frame);
}

static void
on_idle(struct timer *timer)
{
    dismiss(OWNER_OF(timer, struct clerk, idle));
}

static void
on_frame(struct peer *peer, struct frame *frame)
{
    struct clerk *clerk = OWNER_OF(peer, struct clerk, program.peer);
    struct question *question = clerk->question;

    if (frame->type == FRAME_LOG) {
        log_line((enum log_level)frame->id, "%s", buffer_string(&frame->payload));
        return;
    }

    clerk->question = NULL;
    list_append(&idle, &clerk->node);
    timer_start(&clerk->idle, IDLE_MS, on_idle);
    timer_start(&dispatch_timer, 0, dispatch);
    if (question)
        answer(question, frame);
}

static void
on_end(struct peer *peer, bool broken)
{
    struct clerk *clerk = OWNER_OF(peer, struct clerk, program.peer);
    struct question *question = clerk->question;

    (void)broken;
    log_line(LEVEL_ERROR, "a miniapp-store process is gone");
    dismiss(clerk);
    if (question)
        answer(question, NULL);
}

static const struct peer_kind clerk_kind = {
    .rules =
        (const struct frame_rule[]){
            {FRAME_TOOL_JSON, FRAME_MAX_TOOL, 0},
            {FRAME_TOOL_ERROR, FRAME_MAX_TOOL, 0},
            {FRAME_LOG, FRAME_MAX_NOTE, 0},
            {0},
        },
    .on_frame = on_frame,
    .on_end = on_end,
};

static struct clerk *
hire(void)
{
    struct clerk *clerk = allocate(sizeof *clerk);

    if (program_start(&clerk->program, "miniapp-store", 0, &clerk_kind))
        return clerk;

    log_line(LEVEL_ERROR, "cannot start miniapp-store: %s", strerror(errno));
    free(clerk);
    return NULL;
}

/* One that is idle has nothing to say, so input is its end, which the loop has yet to deliver. */
static struct clerk *
find_clerk(void)
{
    for (struct list *node = idle.previous; node != &idle; node = node->previous) {
        struct clerk *clerk = OWNER_OF(node, struct clerk, node);

        if (!peer_has_input(&clerk->program.peer))
            return clerk;
    }
    return hire();
}

static void
assign(struct question *question)
{
    struct clerk *clerk = find_clerk();

    if (!clerk) {
        answer(question, NULL);
        return;
    }

    timer_stop(&clerk->idle);
    timer_stop(&question->patience);
    list_append(&busy, &clerk->node);
    list_remove(&question->node);
    clerk->question = question;
    question->clerk = clerk;

    struct channel *out = peer_out(&clerk->program.peer);
    channel_queue_owned(out, FRAME_RUN, 0, &question->context);
    channel_queue_owned(out, question->type, 0, &question->payload);
}

static bool
has_share_left(const struct question *question)
{
    size_t all = 0;
    size_t own = 0;

    LIST_EACH (clerk, &busy, struct clerk, node) {
        if (clerk->question->is_for_database == question->is_for_database) {
            all++;
            own += strcmp(clerk->question->user, question->user) == 0;
        }
    }
    return all < MAX_CLERKS && own < MAX_CLERKS_PER_USER;
}

static struct question *
next_question(void)
{
    LIST_EACH (question, &waiting, struct question, node) {
        if (has_share_left(question))
            return question;
    }
    return NULL;
}

static void
dispatch(struct timer *timer)
{
    (void)timer;
    for (struct question *question; (question = next_question());)
        assign(question);
}

static void
on_waited_too_long(struct timer *timer)
{
    log_line(LEVEL_ERROR, "the store is busy, and a question waited too long for its turn");
    answer(OWNER_OF(timer, struct question, patience), NULL);
}

void
store_ask(struct question *question, const json_t *caller, uint16_t type, struct buffer *payload,
          void (*on_answer)(struct question *, struct frame *))
{
    const char *user = json_string_value(json_object_get(caller, "user"));
    json_auto_t *context = json_pack("{s:O?, s:O?, s:s?, s:s?, s:O?, s:O?, s:O?}", "roots",
                                     roots_export(), "store", settings.store, "login", host.login,
                                     "home", host.home, "user", json_object_get(caller, "user"),
                                     "workspace", json_object_get(caller, "workspace"), "databases",
                                     json_object_get(caller, "databases"));

    *question = (struct question){
        .user = user ? user : "",
        .is_for_database =
            type == FRAME_TOOL_CALL && strcmp(buffer_string(payload), "psql_query") == 0,
        .type = type,
        .on_answer = on_answer,
    };
    question->payload = buffer_take(payload);
    buffer_add_json(&question->context, context);
    list_append(&waiting, &question->node);
    timer_start(&dispatch_timer, 0, dispatch);

    /* A tool's call ends with its run, which has a time limit. */
    if (type == FRAME_SANDBOXES)
        timer_start(&question->patience, settings.wait_ms, on_waited_too_long);
}

void
store_cancel(struct question *question)
{
    if (question->clerk)
        dismiss(question->clerk);

    question->clerk = NULL;
    timer_stop(&question->patience);
    list_remove(&question->node);
    buffer_free(&question->context);
    buffer_free(&question->payload);
}

/* The process has logged any failure, and tries again at the next question. */
static void
on_prepared(struct question *question, struct frame *frame)
{
    (void)question;
    (void)frame;
}

void
store_prepare(void)
{
    static struct question question;
    struct buffer nothing = {0};

    store_cancel(&question);
    if (settings.store && host.why_no_jails.size == 0)
        store_ask(&question, NULL, FRAME_PREPARE_STORE, &nothing, on_prepared);
}
