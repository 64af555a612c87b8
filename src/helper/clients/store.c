#include "helper/clients/store.h"

#include "confine/roots.h"
#include "helper/clients/program.h"
#include "helper/core/host.h"
#include "helper/core/log.h"
#include "helper/core/settings.h"
#include "json/tree.h"

#include <errno.h>
#include <stdlib.h>

/* For each kind of question, so that a slow database leaves processes for the store. */
#define MAX_STORE_WORKERS          32
#define MAX_STORE_WORKERS_PER_USER 8
#define IDLE_MS                    60000

/* One miniapp-store process. */
struct store_worker {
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
stop(struct store_worker *worker)
{
    program_stop(&worker->program);
    timer_stop(&worker->idle);
    list_remove(&worker->node);
    free(worker);
    timer_start(&dispatch_timer, 0, dispatch);
}

static void
answer(struct question *question, struct frame *frame)
{
    question->worker = NULL;
    store_cancel(question);
    question->on_answer(question, frame);
}

static void
on_idle(struct timer *timer)
{
    stop(OWNER_OF(timer, struct store_worker, idle));
}

static void
on_worker_frame(struct peer *peer, struct frame *frame)
{
    struct store_worker *worker = OWNER_OF(peer, struct store_worker, program.peer);
    struct question *question = worker->question;

    if (frame->type == FRAME_LOG) {
        log_line((enum log_level)frame->id, "%s", buffer_string(&frame->payload));
        return;
    }

    worker->question = NULL;
    list_append(&idle, &worker->node);
    timer_start(&worker->idle, IDLE_MS, on_idle);
    timer_start(&dispatch_timer, 0, dispatch);
    if (question)
        answer(question, frame);
}

static void
on_worker_end(struct peer *peer, bool broken)
{
    struct store_worker *worker = OWNER_OF(peer, struct store_worker, program.peer);
    struct question *question = worker->question;

    (void)broken;
    log_line(LEVEL_ERROR, "a miniapp-store process is gone");
    stop(worker);
    if (question)
        answer(question, NULL);
}

static const struct peer_kind store_worker_kind = {
    .rules =
        (const struct frame_rule[]){
            {FRAME_TOOL_JSON, FRAME_MAX_TOOL, 0},
            {FRAME_TOOL_ERROR, FRAME_MAX_TOOL, 0},
            {FRAME_REPLY, FRAME_MAX_TOOL, 0},
            {FRAME_REFUSAL, FRAME_MAX_TOOL, 0},
            {FRAME_LOG, FRAME_MAX_NOTE, 0},
            {0},
        },
    .on_frame = on_worker_frame,
    .on_end = on_worker_end,
};

static struct store_worker *
spawn(void)
{
    struct store_worker *worker = allocate(sizeof *worker);

    if (program_start(&worker->program, "miniapp-store", 0, &store_worker_kind))
        return worker;

    log_line(LEVEL_ERROR, "cannot start miniapp-store: %s", strerror(errno));
    free(worker);
    return NULL;
}

/* One that is idle has nothing to say, so input is its end, which the loop has yet to deliver. */
static struct store_worker *
find_store_worker(void)
{
    for (struct list *node = idle.previous; node != &idle; node = node->previous) {
        struct store_worker *worker = OWNER_OF(node, struct store_worker, node);

        if (!peer_has_input(&worker->program.peer))
            return worker;
    }
    return spawn();
}

static void
assign(struct question *question)
{
    struct store_worker *worker = find_store_worker();

    if (!worker) {
        answer(question, NULL);
        return;
    }

    timer_stop(&worker->idle);
    timer_stop(&question->deadline);
    list_append(&busy, &worker->node);
    list_remove(&question->node);
    worker->question = question;
    question->worker = worker;

    struct channel *out = peer_out(&worker->program.peer);
    channel_queue_owned(out, FRAME_CALLER, 0, &question->context);
    channel_queue_owned(out, question->type, 0, &question->payload);
}

static bool
has_share_left(const struct question *question)
{
    size_t all = 0;
    size_t own = 0;

    LIST_EACH (worker, &busy, struct store_worker, node) {
        if (worker->question->is_for_database == question->is_for_database) {
            all++;
            own += strcmp(worker->question->user, question->user) == 0;
        }
    }
    return all < MAX_STORE_WORKERS && own < MAX_STORE_WORKERS_PER_USER;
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
    answer(OWNER_OF(timer, struct question, deadline), NULL);
}

void
store_ask(struct question *question, struct store_caller caller, uint16_t type,
          struct buffer *payload, void (*on_answer)(struct question *, struct frame *))
{
    json_auto_t *context =
        json_pack("{s:O?, s:O?, s:s?, s:s?, s:s?, s:s?, s:O?}", "roots", roots_export(), "store",
                  settings.store, "login", host.login, "home", host.home, "user", caller.user,
                  "workspace", caller.workspace, "databases", caller.databases);

    *question = (struct question){
        .user = caller.user ? caller.user : "",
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
        timer_start(&question->deadline, settings.wait_ms, on_waited_too_long);
}

void
store_cancel(struct question *question)
{
    if (question->worker)
        stop(question->worker);

    question->worker = NULL;
    timer_stop(&question->deadline);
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
        store_ask(&question, (struct store_caller){0}, FRAME_PREPARE_STORE, &nothing, on_prepared);
}
