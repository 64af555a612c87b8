
/*
 * A run's tool calls: the allowlist, and the answers of location tools.  The
 * one built-in tool that has a location is "exa_search".
 */

#include "module/http/http.h"

#include "base/utf8.h"
#include "json/quote.h"


/* The helper keeps 16 open; those that a guest gave up on may still run here.
 */
#define NGX_HTTP_MINIAPP_MAX_CALLS 64


typedef struct {
    ngx_queue_t             queue;
    ngx_http_miniapp_ctx_t *ctx;
    uint32_t                id;

    ngx_http_miniapp_subrequest_t *subrequest;
    ngx_event_t event; /* the timeout, then the steps through the answer */

    struct jtext_scanner scanner;
    size_t               scanned;

    ngx_http_miniapp_search_t search;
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

    channel_queue_owned(&ctx->job.peer->channel, FRAME_TOOL_ERROR, id, &error);
}


static void
ngx_http_miniapp_close_call(ngx_http_miniapp_call_t *call)
{
    ngx_http_miniapp_clear_event(&call->event);

    ngx_queue_remove(&call->queue);
    call->ctx->job.ncalls--;

    ngx_http_miniapp_free_search(&call->search);
    ngx_http_miniapp_subrequest_close(call->subrequest);
    ngx_free(call);
}


void
ngx_http_miniapp_cancel_calls(ngx_http_miniapp_ctx_t *ctx)
{
    ngx_queue_t *q, *next;

    for (q = ngx_queue_head(&ctx->job.calls);
         q != ngx_queue_sentinel(&ctx->job.calls); q = next)
    {
        next = ngx_queue_next(q);

        ngx_http_miniapp_close_call(
            ngx_queue_data(q, ngx_http_miniapp_call_t, queue));
    }
}


static ngx_int_t
ngx_http_miniapp_queue_search(ngx_http_miniapp_call_t *call)
{
    ngx_int_t rc;

    rc = ngx_http_miniapp_search_step(&call->search, call->subrequest);

    if (rc == NGX_OK) {
        channel_queue_owned(&call->ctx->job.peer->channel, FRAME_TOOL_JSON,
                            call->id, &call->search.result);

    } else if (rc == NGX_DECLINED) {
        ngx_http_miniapp_tool_error(
            call->ctx, call->id, NGX_HTTP_BAD_GATEWAY, "Tool %V failed: %s",
            &call->subrequest->tool->entry.name, call->search.fault);
    }

    return rc;
}


/* Finds out in steps whether the answer is JSON, then queues it. */

static ngx_int_t
ngx_http_miniapp_queue_result(ngx_http_miniapp_call_t *call)
{
    ngx_flag_t     json;
    struct span    text, piece;
    struct buffer *answer;

    if (call->subrequest->tool->builtin) {
        return ngx_http_miniapp_queue_search(call);
    }

    answer = &call->subrequest->answer;

    text = utf8_skip_bom(buffer_span(answer));
    piece = span_first(span_after(text, call->scanned), NGX_HTTP_MINIAPP_STEP);

    json = jtext_scan(&call->scanner, piece);
    call->scanned += piece.size;

    if (json && call->scanned < text.size) {
        return NGX_AGAIN;
    }

    json = json && jtext_scan_end(&call->scanner);

    if (json && text.size < answer->size) {
        ngx_memmove(answer->data, text.data, text.size);
        answer->size = text.size;
    }

    channel_queue_owned(&call->ctx->job.peer->channel,
                        json ? FRAME_TOOL_JSON : FRAME_TOOL_TEXT, call->id,
                        answer);

    return NGX_OK;
}


static void
ngx_http_miniapp_queue_status(ngx_http_miniapp_call_t *call)
{
    ngx_str_t                      detail;
    ngx_http_miniapp_subrequest_t *s;
    AUTO_BUFFER struct buffer      text = { 0 };

    s = call->subrequest;

    if (s->tool->builtin) {
        ngx_http_miniapp_explain_search(&text, s);

    } else {
        buffer_add(&text, utf8_whole(buffer_span(&s->answer)));
    }

    detail = ngx_http_miniapp_str(buffer_span(&text));

    ngx_http_miniapp_tool_error(call->ctx, call->id, s->status,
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

    ctx = call->ctx;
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

    peer = call->ctx->job.peer;

    ngx_http_miniapp_close_call(call);
    ngx_http_miniapp_peer_flush(peer);
}


static ngx_int_t
ngx_http_miniapp_take_arguments(ngx_http_miniapp_subrequest_t *s,
                                struct frame                  *frame)
{
    s->arguments =
        span_after(buffer_span(&frame->payload), s->tool->entry.name.len + 1);

    if (s->tool->builtin) {
        ngx_http_miniapp_search_request(&s->storage, s->arguments);
        s->arguments = buffer_span(&s->storage);

    } else {
        s->storage = buffer_take(&frame->payload);
    }

    return s->storage.failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_http_miniapp_open_call(ngx_http_miniapp_ctx_t  *ctx,
                           ngx_http_miniapp_tool_t *tool, struct frame *frame)
{
    ngx_log_t                     *log;
    ngx_http_miniapp_call_t       *call;
    ngx_http_miniapp_subrequest_t *s;

    /* the request's pool would grow with every call */

    log = ctx->request->connection->log;

    call = ngx_calloc(sizeof(ngx_http_miniapp_call_t), log);
    s = call ? ngx_http_miniapp_subrequest_create(ctx) : NULL;

    if (s == NULL) {
        ngx_free(call);
        return NGX_ERROR;
    }

    call->ctx = ctx;
    call->id = frame->id;
    call->subrequest = s;

    call->event.handler = ngx_http_miniapp_call_handler;
    call->event.data = call;
    call->event.log = log;

    ngx_add_timer(&call->event, tool->timeout);

    ngx_queue_insert_tail(&ctx->job.calls, &call->queue);
    ctx->job.ncalls++;

    s->tool = tool;
    s->done = &call->event;

    if (ngx_http_miniapp_take_arguments(s, frame) != NGX_OK
        || ngx_http_miniapp_subrequest_run(s, ctx) != NGX_OK)
    {
        ngx_http_miniapp_close_call(call);
        return NGX_ERROR;
    }

    return NGX_OK;
}


/* Takes a TOOL_CALL.  No outcome of it ends the job. */

void
ngx_http_miniapp_call_tool(ngx_http_miniapp_ctx_t *ctx, struct frame *frame)
{
    ngx_str_t                shown;
    struct span              name;
    ngx_http_miniapp_tool_t *tool;

    name = buffer_span(&frame->payload);
    name.size = name.size ? strnlen(name.data, name.size) : 0;

    tool = ngx_http_miniapp_allowed_tool(ctx, name);

    if (tool == NULL) {
        shown = ngx_http_miniapp_excerpt(name);
        ngx_http_miniapp_tool_error(ctx, frame->id, 0, "Tool not allowed: %V",
                                    &shown);

    } else if (tool->uri.len == 0) {
        channel_queue(&ctx->job.peer->channel, FRAME_TOOL_PERMIT, frame->id,
                      NO_BYTES);

    } else if (ctx->job.ncalls == NGX_HTTP_MINIAPP_MAX_CALLS) {
        ngx_http_miniapp_tool_error(ctx, frame->id, NGX_HTTP_TOO_MANY_REQUESTS,
                                    "Too many tool calls are open");

    } else if (ngx_http_miniapp_open_call(ctx, tool, frame) == NGX_OK) {
        return;

    } else {
        ngx_http_miniapp_tool_error(
            ctx, frame->id, NGX_HTTP_INTERNAL_SERVER_ERROR,
            "Tool %V could not be called", &tool->entry.name);
    }

    ngx_http_miniapp_peer_flush(ctx->job.peer);
}
