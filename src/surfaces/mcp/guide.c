
/* The description of "execute_code": what a model must know of a location. */

#include "surfaces/mcp/mcp.h"

#include "base/utf8.h"


/* Every byte here is taken from the model's context. */
#define NGX_HTTP_MINIAPP_MCP_MAX_NAMES   ((size_t) 2 * 1024)
#define NGX_HTTP_MINIAPP_MCP_MAX_ENTRIES ((size_t) 16 * 1024)
#define NGX_HTTP_MINIAPP_MCP_MAX_SUMMARY ((size_t) 1024)


static const char *const ngx_http_miniapp_mcp_calls[][2] = {
    { "python", "tools.NAME(arg=value) returns a dict or raises ToolError; "
                "tools.list() has the schemas." },
    { "javascript", "await tools.NAME({arg: value}) rejects with ToolError; "
                    "tools.list() has the schemas." },
    { "r", "tools$NAME(arg = value) returns a list or signals ToolError." },
    { "bash", "tool call NAME '{\"arg\": 1}' prints JSON; "
              "tool describe NAME has the schema." }
};


static void
ngx_http_miniapp_mcp_add_cut(struct buffer *out, struct span text, size_t limit)
{
    buffer_add(out, utf8_whole(span_first(text, limit)));
    buffer_add_string(out, text.size > limit ? " [cut]" : "");
}


static void
ngx_http_miniapp_mcp_add_names(struct buffer *out, const char *title,
                               json_t *names)
{
    size_t  i, end;
    json_t *name;

    end = out->size + NGX_HTTP_MINIAPP_MCP_MAX_NAMES;

    json_array_foreach (names, i, name) {

        if (out->size > end) {
            buffer_printf(out, " and %zu more", json_array_size(names) - i);
            return;
        }

        buffer_add_string(out, i ? ", " : title);
        buffer_add(out, span_of_json(name));
    }
}


/* As in "(path: string, limit?: integer)". */

static void
ngx_http_miniapp_mcp_add_signature(struct buffer *out, json_t *schema)
{
    size_t      i, n;
    json_t     *property, *required;
    const char *name, *mark, *type;

    n = 0;

    buffer_add_byte(out, '(');

    json_object_foreach (json_object_get(schema, "properties"), name, property)
    {
        mark = "?";
        type = text_in(property, "type");

        json_array_foreach (json_object_get(schema, "required"), i, required) {
            mark = span_is(span_of_json(required), name) ? "" : mark;
        }

        buffer_printf(out, "%s%s%s%s%s", n++ ? ", " : "", name, mark,
                      *type ? ": " : "", type);
    }

    buffer_add_byte(out, ')');
}


/* A line for each tool or script. */

static void
ngx_http_miniapp_mcp_add_entries(struct buffer *out, const char *title,
                                 json_t *entries)
{
    size_t      i, end;
    json_t     *entry, *schema;
    struct span summary;

    end = out->size + NGX_HTTP_MINIAPP_MCP_MAX_ENTRIES;

    json_array_foreach (entries, i, entry) {

        if (out->size > end) {
            buffer_printf(out, "\n- and %zu more",
                          json_array_size(entries) - i);
            return;
        }

        buffer_printf(out, "%s\n- %s", i ? "" : title, text_in(entry, "name"));

        schema = json_object_get(entry, "inputSchema");
        summary = span_of(text_in(entry, "description"));

        if (schema) {
            ngx_http_miniapp_mcp_add_signature(out, schema);
        }

        buffer_add_string(out, summary.size ? ": " : "");
        ngx_http_miniapp_mcp_add_cut(out, summary,
                                     NGX_HTTP_MINIAPP_MCP_MAX_SUMMARY);
    }
}


/* "said" has the helper's word on each language, in order, or is empty. */

static void
ngx_http_miniapp_mcp_add_languages(ngx_http_miniapp_loc_conf_t *mlcf,
                                   struct buffer *out, json_t *said)
{
    json_t                      *language;
    ngx_uint_t                   i;
    const char                  *version;
    ngx_http_miniapp_language_t *listed;

    buffer_add_string(out, "\n\nLanguages:");

    for (i = 0; i < mlcf->languages->nelts; i++) {
        listed = ngx_http_miniapp_item(mlcf->languages, i);
        language = json_array_get(said, i);
        version = text_in(language, "version");

        buffer_add_string(out, "\n- ");
        buffer_add(out, ngx_http_miniapp_span(&listed->entry.name));
        buffer_printf(out, "%s%s%s", *version ? " " : "", version,
                      i ? "" : " (default)");

        if (listed->definition) {
            buffer_printf(
                out, ", as the whole of %s: print the answer; no state is kept",
                listed->facts->main_file);
        }

        if (json_object_get(language, "unavailable")) {
            buffer_add_string(out, ", which cannot be started at present");
        }

        ngx_http_miniapp_mcp_add_names(out, ", with ",
                                       json_object_get(language, "packages"));
    }

    if (mlcf->manages_sandboxes) {
        buffer_add_string(out, "\nFor other packages, name as \"sandbox\" one "
                               "that manage_sandbox lists or adds.");
    }
}


static void
ngx_http_miniapp_mcp_add_tools(ngx_http_miniapp_loc_conf_t *mlcf,
                               struct buffer *out, json_t *tools)
{
    ngx_uint_t         i;
    const char *const *call;

    ngx_http_miniapp_mcp_add_entries(
        out, "\n\nTools that the code can call:", tools);

    for (i = 0; i < COUNT_OF(ngx_http_miniapp_mcp_calls); i++) {
        call = ngx_http_miniapp_mcp_calls[i];

        if (mlcf->tools.nelts
            && ngx_http_miniapp_find(mlcf->languages, span_of(call[0])))
        {
            buffer_printf(out, "\nIn %s, %s", call[0], call[1]);
        }
    }
}


static void
ngx_http_miniapp_mcp_add_files(ngx_http_miniapp_loc_conf_t *mlcf,
                               struct buffer *out, json_t *samples)
{
    ngx_uint_t                i;
    ngx_http_miniapp_mount_t *mount;

    buffer_add_string(
        out, "\n\nFiles:"
             "\n- /tmp/outputs is the working directory. Files written there go"
             " to the user; images and unsaved plots come back as images."
             "\n- /tmp/inputs holds the given \"files\", read-only");

    ngx_http_miniapp_mcp_add_names(out, ", and these samples: ", samples);

    for (i = 0; i < ngx_http_miniapp_count(mlcf->mounts); i++) {
        mount = ngx_http_miniapp_item(mlcf->mounts, i);

        buffer_printf(out, "\n- %s%s is a %s.", (char *) mount->entry.name.data,
                      mount->optional ? ", if it exists," : "",
                      mount->writable ? "writable folder whose files are kept"
                                      : "read-only folder");
    }
}


static double
ngx_http_miniapp_mcp_amount(json_t *limits, const char *key, double unit)
{
    return json_number_value(json_object_get(limits, key)) / unit;
}


static void
ngx_http_miniapp_mcp_add_bounds(ngx_http_miniapp_loc_conf_t *mlcf,
                                struct buffer *out, json_t *limits)
{
    json_auto_t *hosts = NULL;

    if (mlcf->sessions) {
        buffer_printf(out,
                      "\n\nVariables, imports and files persist between calls "
                      "of one language and \"session\", until it is idle for "
                      "%g s. Name another session to start afresh.",
                      (double) mlcf->sessions[NGX_HTTP_MINIAPP_SESSION_IDLE]
                          / 1000);

    } else {
        buffer_add_string(out, "\n\nEach call starts afresh: variables and "
                               "files in /tmp do not persist.");
    }

    buffer_printf(out,
                  "\nLimits of a call: %g s, %g s of CPU, %g MiB of memory, "
                  "%g MiB of disk, %.0f tool calls, and %g KiB of each output.",
                  ngx_http_miniapp_mcp_amount(limits, "timeMs", 1000),
                  ngx_http_miniapp_mcp_amount(limits, "cpuMs", 1000),
                  ngx_http_miniapp_mcp_amount(limits, "memory", 1 << 20),
                  ngx_http_miniapp_mcp_amount(limits, "disk", 1 << 20),
                  ngx_http_miniapp_mcp_amount(limits, "toolCalls", 1),
                  ngx_http_miniapp_mcp_amount(limits, "output", 1 << 10));

    if (ngx_http_miniapp_count(mlcf->network) == 0) {
        buffer_add_string(out, "\nThere is no network.");
        return;
    }

    hosts = ngx_http_miniapp_names_json(mlcf->network);

    ngx_http_miniapp_mcp_add_names(
        out, "\nThe network reaches only these, by the proxy in HTTPS_PROXY: ",
        hosts);
}


static void
ngx_http_miniapp_mcp_add_instructions(ngx_http_miniapp_ctx_t *ctx,
                                      struct buffer          *out)
{
    ngx_http_miniapp_reading_t *reading;

    reading = ctx->reading;

    if (reading == NULL) {
        return;
    }

    if (reading->err && reading->err != NGX_ENOENT) {
        ngx_log_error(NGX_LOG_ERR, ctx->request->connection->log, reading->err,
                      "could not read instructions.md of the mini app \"%V\"",
                      &ctx->app);
    }

    if (reading->text.size) {
        buffer_add_string(out, "\n\n");
        ngx_http_miniapp_mcp_add_cut(out,
                                     utf8_skip_bom(buffer_span(&reading->text)),
                                     NGX_HTTP_MINIAPP_MAX_INSTRUCTIONS);
    }
}


void
ngx_http_miniapp_mcp_add_guide(ngx_http_miniapp_ctx_t *ctx, struct buffer *out,
                               json_t *discovery)
{
    ngx_http_miniapp_loc_conf_t *mlcf;

    mlcf = ctx->conf;

    buffer_add_string(
        out, mlcf->inline_code
                 ? "Runs code in a jail on the server, and returns what it "
                   "printed and the value of its last expression. Filter and "
                   "aggregate data in the code, and return summaries, not raw "
                   "data: long output is cut."
                 : "Runs a stored script in a jail on the server, and returns "
                   "what it printed and its result. Code cannot be sent.");

    ngx_http_miniapp_mcp_add_languages(mlcf, out,
                                       json_object_get(discovery, "languages"));
    ngx_http_miniapp_mcp_add_files(mlcf, out,
                                   json_object_get(discovery, "samples"));
    ngx_http_miniapp_mcp_add_bounds(mlcf, out,
                                    json_object_get(discovery, "limits"));
    ngx_http_miniapp_mcp_add_tools(mlcf, out,
                                   json_object_get(discovery, "tools"));
    ngx_http_miniapp_mcp_add_entries(
        out,
        "\n\nScripts in " NGX_HTTP_MINIAPP_GUEST_SCRIPTS
        ", to run with \"script\" and \"params\":",
        json_object_get(discovery, "scripts"));
    ngx_http_miniapp_mcp_add_instructions(ctx, out);
}
