/*
 * All that the module reads: requests to the MCP, exec and sandbox routes; after an "s", a
 * script; and from a "{" on, the answer to a search.
 */

#include "worker.h"

#include "base/utf8.h"
#include "json/walk.h"

#define TIME_LIMIT 30000

static bool
holds(struct span text, const char *word)
{
    return text.size > 0 && memmem(text.data, text.size, word, strlen(word));
}

/* The jail will read a whole value from there. */
static void
check_place(struct span body, const json_t *place)
{
    size_t start = (size_t)json_number_value(json_array_get(place, 0));
    size_t size = (size_t)json_number_value(json_array_get(place, 1));

    REQUIRE(start + size <= body.size);
    REQUIRE(!place || is_json(span_first(span_after(body, start), size)));
}

static void
check_run(const ngx_http_miniapp_ctx_t *ctx, const json_t *run)
{
    double time = json_number_value(json_object_get(run, "timeMs"));
    size_t index;
    const json_t *file;

    REQUIRE(time >= 1 && time <= TIME_LIMIT);
    REQUIRE(ctx->run.code.size > 0 && utf8_valid(buffer_span(&ctx->run.code)));
    REQUIRE(!holds_any(string_of(json_object_get(run, "app")), "/."));
    REQUIRE(!holds_any(string_of(json_object_get(run, "user")), "\r\n"));
    check_place(ctx->body.text, json_object_get(run, "params"));
    check_place(ctx->body.text, json_object_get(run, "stdin"));

    json_array_foreach (json_object_get(run, "files"), index, file) {
        REQUIRE(!holds_any(string_of(json_object_get(file, "name")), "/"));
        check_place(ctx->body.text, json_object_get(file, "at"));
    }
}

const char *
answer_job(ngx_http_miniapp_ctx_t *ctx, uint16_t type)
{
    if (type == FRAME_DESCRIBE)
        return "[{\"name\":\"python\",\"version\":\"3\",\"packages\":[]}]";

    json_auto_t *job = load(buffer_span(&ctx->job.payload));
    REQUIRE(json_is_object(job));

    if (type != FRAME_RUN)
        return "{\"ok\":true,\"sandboxes\":[{\"name\":\"a\",\"dependencies\":[\"b\"]}]}";

    check_run(ctx, job);
    return ctx->mcp ? "\"content\":[]" : "{\"ok\":true}";
}

static void
configure(ngx_http_miniapp_loc_conf_t *conf, bool is_mcp)
{
    static ngx_http_miniapp_entry_t names[] = {{ngx_string("python")}, {ngx_string("bash")}};
    static ngx_http_miniapp_entry_t origin = {ngx_string("https://page.test")};
    static ngx_http_miniapp_tool_t tool = {{ngx_string("read")}, ngx_string("Reads.")};
    static ngx_array_t listed_languages = {names, COUNT_OF(names), sizeof *names};
    static ngx_array_t origins = {&origin, 1, sizeof origin};
    static ngx_http_complex_value_t variable;
    static off_t sessions[NGX_HTTP_MINIAPP_SESSION_SETTINGS];

    *conf = (ngx_http_miniapp_loc_conf_t){
        .content_handler = is_mcp ? ngx_http_miniapp_mcp_handler : ngx_http_miniapp_exec_handler,
        .user = &variable,
        .role = &variable,
        .origins = &origins,
        .languages = &listed_languages,
        .inline_code = 1,
        .limits[NGX_HTTP_MINIAPP_LIMIT_TIME] = TIME_LIMIT,
        .sessions = sessions,
        .tools = {&tool, 1, sizeof tool},
        .discovery = ngx_string("}"),
        .scope = ngx_string("\"scope\""),
        .registry_urls = ngx_string("{}"),
        .is_mcp = is_mcp,
        .manages_sandboxes = is_mcp,
    };
}

static void
check_rpc(const ngx_http_miniapp_ctx_t *ctx, struct span response)
{
    struct span id = jtext_member(response, "id");
    bool has_error = jtext_member(response, "error").size > 0;

    REQUIRE(span_is(jtext_member(response, "jsonrpc"), "\"2.0\""));
    REQUIRE(has_error != (jtext_member(response, "result").size > 0));
    REQUIRE(has_error || id.size > 0);
    if (id.size > 0)
        REQUIRE(span_equals(id, jtext_member(utf8_skip_bom(ctx->body.text), "id")));
}

/* One answer, which is JSON and blames nothing on the server. A refused request starts no job. */
static void
check_response(const struct exchange *exchange)
{
    const ngx_http_miniapp_ctx_t *ctx = exchange->request.ctx[0];
    ngx_uint_t status = exchange->request.headers_out.status;
    struct span response = buffer_span(&exchange->response);

    REQUIRE(exchange->heads_sent == 1 && status < NGX_HTTP_INTERNAL_SERVER_ERROR);
    REQUIRE(exchange->jobs_started <= (status == NGX_HTTP_OK ? 1U : 0U));

    if (status == NGX_HTTP_ACCEPTED) {
        REQUIRE(response.size == 0);
    } else {
        REQUIRE(is_json(response));
        if (ctx->mcp)
            check_rpc(ctx, response);
    }
}

static void
check_cors(ngx_http_request_t *r, ngx_http_miniapp_loc_conf_t *conf)
{
    REQUIRE(ngx_http_miniapp_add_cors_headers(r, conf) == NGX_OK);

    for (ngx_list_part_t *part = &r->headers_out.headers.part; part; part = part->next) {
        ngx_table_elt_t *header = part->elts;

        for (ngx_uint_t i = 0; i < part->nelts; i++, header++) {
            const char *origin = (char *)header->value.data;

            if (span_is(ngx_http_miniapp_span(&header->key), "Access-Control-Allow-Origin"))
                REQUIRE(strcasecmp(origin, "https://page.test") == 0 ||
                        strcasecmp(origin, "https://page.test:443") == 0);
        }
    }
}

static void
check_request(struct span text)
{
    struct exchange exchange;

    exchange_begin(&exchange, text);
    struct span uri = ngx_http_miniapp_span(&exchange.request.uri);
    configure(&exchange.conf, holds(uri, "/mcp"));

    if (ngx_http_miniapp_preflight_handler(&exchange.request) == NGX_DECLINED) {
        exchange_serve(&exchange, holds(uri, "/sand") ? ngx_http_miniapp_sandboxes_handler
                                                      : exchange.conf.content_handler);
        check_response(&exchange);
    }
    check_cors(&exchange.request, &exchange.conf);
    exchange_end(&exchange);
}

static void
check_script(struct span text)
{
    struct span description = ngx_http_miniapp_script_description(text);

    REQUIRE(description.size <= 1024 && !holds_any(description, "\n"));
    REQUIRE(description.size == 0 ||
            memmem(text.data, text.size, description.data, description.size));
    REQUIRE(!utf8_valid(text) || utf8_valid(description));
}

static void
check_search(struct span answer)
{
    AUTO_BUFFER struct buffer why = {0};
    ngx_http_miniapp_search_t search = {0};
    ngx_http_miniapp_subrequest_t subrequest = {
        .arguments = span_of("{\"query\":\"q\",\"type\":\"auto\"}"),
        .status = NGX_HTTP_BAD_REQUEST,
    };
    ngx_int_t rc;

    buffer_add(&subrequest.answer, answer);
    while ((rc = ngx_http_miniapp_search_step(&search, &subrequest)) == NGX_AGAIN)
        continue;
    REQUIRE(rc == NGX_OK ? is_json(buffer_span(&search.result)) : search.fault != NULL);

    ngx_http_miniapp_explain_search(&why, &subrequest);
    REQUIRE(why.size > 0);
    ngx_http_miniapp_free_search(&search);
    buffer_free(&subrequest.answer);
}

void
fuzz(struct span input)
{
    if (span_is(span_first(input, 1), "s"))
        check_script(span_after(input, 1));
    else if (span_is(span_first(input, 1), "{"))
        check_search(input);
    else
        check_request(input);
}
