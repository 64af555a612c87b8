
/* A run's tool calls: checked against the allowlist, then given to a provider.
 */

#include "module/tools/tools.h"

#include "json/quote.h"


/* The helper keeps 16 open; those that a guest gave up on go on here. */
#define NGX_HTTP_MINIAPP_MAX_CALLS 64


typedef struct {
    ngx_queue_t               queue;
    ngx_http_miniapp_calls_t *calls;
    uint32_t                  id;

    ngx_http_miniapp_subrequest_t *subrequest;
    ngx_event_t event; /* the timeout, then the steps through the answer */
} ngx_http_miniapp_call_t;


/* Queues a TOOL_ERROR; "status" is left out if it is 0. */

static void
ngx_http_miniapp_tool_error(ngx_http_miniapp_ctx_t *ctx, uint32_t id,
                            ngx_uint_t status, const char *fmt, ...)
{
    u_char       *last;
    va_list       args;
    struct buffer error = { 0 };
    u_char        text[2 * NGX_HTTP_MINIAPP_ERROR_BODY];

    va_start(args, fmt);
    last = ngx_vslprintf(text, text + sizeof(text), fmt, args);
    va_end(args);

    buffer_add_string(&error, "{\"message\":");
    jtext_add_quoted(&error, (struct span){ (char *) text, last - text });

    if (status) {
        buffer_printf(&error, ",\"status\":%u", (unsigned) status);
    }

    buffer_add_byte(&error, '}');

    channel_queue_owned(&ctx->rpc.peer->channel, FRAME_TOOL_ERROR, id, &error);
}


static void
ngx_http_miniapp_close_call(ngx_http_miniapp_call_t *call)
{
    ngx_http_miniapp_subrequest_t *s = call->subrequest;

    ngx_http_miniapp_clear_event(&call->event);

    ngx_queue_remove(&call->queue);
    call->calls->nopen--;

    if (s->data && s->tool->provider->finalize) {
        s->tool->provider->finalize(s);
    }

    ngx_http_miniapp_subrequest_close(s);
    ngx_free(call);
}


void
ngx_http_miniapp_cancel_calls(ngx_http_miniapp_calls_t *calls)
{
    ngx_queue_t *q, *next;

    for (q = ngx_queue_head(&calls->open);
         q != ngx_queue_sentinel(&calls->open); q = next)
    {
        next = ngx_queue_next(q);

        ngx_http_miniapp_close_call(
            ngx_queue_data(q, ngx_http_miniapp_call_t, queue));
    }
}


static ngx_int_t
ngx_http_miniapp_queue_result(ngx_http_miniapp_call_t *call)
{
    ngx_int_t                      rc;
    ngx_http_miniapp_tool_t       *tool;
    ngx_http_miniapp_tool_result_t result = { 0 };

    tool = call->subrequest->tool;
    rc = tool->provider->process_answer(call->subrequest, &result);

    if (rc == NGX_OK) {
        channel_queue_owned(&call->calls->ctx->rpc.peer->channel, result.type,
                            call->id, &result.body);

    } else if (rc == NGX_DECLINED) {
        ngx_http_miniapp_tool_error(call->calls->ctx, call->id,
                                    NGX_HTTP_BAD_GATEWAY, "Tool %V failed: %s",
                                    &tool->entry.name, result.fault);
    }

    buffer_free(&result.body);

    return rc;
}


static void
ngx_http_miniapp_queue_status(ngx_http_miniapp_call_t *call)
{
    ngx_str_t                      detail;
    ngx_http_miniapp_subrequest_t *s;
    AUTO_BUFFER struct buffer      text = { 0 };

    s = call->subrequest;

    s->tool->provider->explain_status(s, &text);

    detail = ngx_http_miniapp_str(buffer_span(&text));

    ngx_http_miniapp_tool_error(call->calls->ctx, call->id, s->status,
                                detail.len
                                    ? "Tool %V failed with status %ui: %V"
                                    : "Tool %V failed with status %ui",
                                &s->tool->entry.name, s->status, &detail);
}


static void
ngx_http_miniapp_queue_failure(ngx_http_miniapp_call_t *call)
{
    ngx_str_t                     *name;
    ngx_http_miniapp_ctx_t        *ctx;
    ngx_http_miniapp_subrequest_t *s;

    ctx = call->calls->ctx;
    s = call->subrequest;
    name = &s->tool->entry.name;

    if (s->status && !ngx_http_miniapp_is_success(s->status)) {
        ngx_http_miniapp_queue_status(call);

    } else if (s->state == NGX_HTTP_MINIAPP_RUNNING) {
        ngx_log_error(NGX_LOG_ERR, call->event.log, NGX_ETIMEDOUT,
                      "miniapp tool \"%V\" timed out", name);

        ngx_http_miniapp_tool_error(ctx, call->id, NGX_HTTP_GATEWAY_TIME_OUT,
                                    "Tool %V timed out after %M ms", name,
                                    s->tool->timeout);

    } else if (s->state == NGX_HTTP_MINIAPP_TOO_LARGE) {
        ngx_http_miniapp_tool_error(
            ctx, call->id, NGX_HTTP_BAD_GATEWAY,
            "Tool %V gave an answer that is too large, over 16m", name);

    } else {
        ngx_http_miniapp_tool_error(
            ctx, call->id, NGX_HTTP_BAD_GATEWAY,
            "Tool %V broke off before its answer was complete", name);
    }
}


static void
ngx_http_miniapp_call_handler(ngx_event_t *ev)
{
    ngx_http_miniapp_call_t *call = ev->data;

    ngx_http_miniapp_peer_t       *peer;
    ngx_http_miniapp_subrequest_t *s;

    s = call->subrequest;

    if (s->state != NGX_HTTP_MINIAPP_ANSWERED
        || !ngx_http_miniapp_is_success(s->status))
    {
        ngx_http_miniapp_queue_failure(call);

    } else if (ngx_http_miniapp_queue_result(call) == NGX_AGAIN) {
        ngx_post_event(ev, &ngx_posted_next_events);
        return;
    }

    peer = call->calls->ctx->rpc.peer;

    ngx_http_miniapp_close_call(call);
    ngx_http_miniapp_peer_flush(peer);
}


static ngx_int_t
ngx_http_miniapp_open_call(ngx_http_miniapp_calls_t *calls,
                           ngx_http_miniapp_tool_t *tool, struct frame *frame)
{
    ngx_log_t                     *log;
    ngx_http_miniapp_call_t       *call;
    ngx_http_miniapp_subrequest_t *s;

    /* the request's pool would grow with every call */

    log = calls->ctx->request->connection->log;

    call = ngx_calloc(sizeof(ngx_http_miniapp_call_t), log);
    s = call ? ngx_http_miniapp_subrequest_create(calls->ctx) : NULL;

    if (s == NULL) {
        ngx_free(call);
        return NGX_ERROR;
    }

    call->calls = calls;
    call->id = frame->id;
    call->subrequest = s;

    call->event.handler = ngx_http_miniapp_call_handler;
    call->event.data = call;
    call->event.log = log;

    ngx_add_timer(&call->event, tool->timeout);

    ngx_queue_insert_tail(&calls->open, &call->queue);
    calls->nopen++;

    s->tool = tool;
    s->done = &call->event;

    s->data = ngx_pcalloc(s->connection.pool, tool->provider->size);
    s->storage = buffer_take(&frame->payload);
    s->arguments =
        span_after(buffer_span(&s->storage), tool->entry.name.len + 1);

    if (s->data && tool->provider->create_request) {
        tool->provider->create_request(s);
    }

    if (s->data == NULL || s->storage.failed
        || ngx_http_miniapp_subrequest_run(s, calls->ctx) != NGX_OK)
    {
        ngx_http_miniapp_close_call(call);
        return NGX_ERROR;
    }

    return NGX_OK;
}


/* The tool of that name, if this run may call it. */

ngx_http_miniapp_tool_t *
ngx_http_miniapp_allowed_tool(ngx_http_miniapp_calls_t *calls, struct span name)
{
    ngx_http_miniapp_tool_t *tool, *first;

    first = calls->ctx->conf->tools.elts;
    tool = ngx_http_miniapp_find(&calls->ctx->conf->tools, name);

    if (tool && calls->allowed && !calls->allowed[tool - first]) {
        return NULL;
    }

    return tool;
}


/* Takes a TOOL_CALL.  No outcome of it ends the job. */

void
ngx_http_miniapp_call_tool(ngx_http_miniapp_calls_t *calls, struct frame *frame)
{
    ngx_http_miniapp_ctx_t *ctx = calls->ctx;

    ngx_str_t                shown;
    struct span              name;
    ngx_http_miniapp_tool_t *tool;

    name = buffer_span(&frame->payload);
    name.size = name.size ? strnlen(name.data, name.size) : 0;

    tool = ngx_http_miniapp_allowed_tool(calls, name);

    if (tool == NULL) {
        shown = ngx_http_miniapp_excerpt(name);
        ngx_http_miniapp_tool_error(ctx, frame->id, 0, "Tool not allowed: %V",
                                    &shown);

    } else if (tool->provider == NULL) {
        channel_queue(&ctx->rpc.peer->channel, FRAME_TOOL_PERMIT, frame->id,
                      NO_BYTES);

    } else if (calls->nopen == NGX_HTTP_MINIAPP_MAX_CALLS) {
        ngx_http_miniapp_tool_error(ctx, frame->id, NGX_HTTP_TOO_MANY_REQUESTS,
                                    "Too many tool calls are open");

    } else if (ngx_http_miniapp_open_call(calls, tool, frame) == NGX_OK) {
        return;

    } else {
        ngx_http_miniapp_tool_error(
            ctx, frame->id, NGX_HTTP_INTERNAL_SERVER_ERROR,
            "Tool %V could not be called", &tool->entry.name);
    }

    ngx_http_miniapp_peer_flush(ctx->rpc.peer);
}
