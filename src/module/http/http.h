
/*
 * A request, from its handler to its reply.
 *
 * A function that may refuse a request returns NGX_OK, NGX_ERROR, or
 * NGX_DECLINED once ngx_http_miniapp_refuse() has recorded why.  Work that
 * takes time passes the same codes to a handler.  Only the content handler
 * turns them into a response, so that each can do so in its own way.
 */

#ifndef NGX_HTTP_MINIAPP_H
#define NGX_HTTP_MINIAPP_H


#include "module/conf/conf.h"
#include "module/helper/helper.h"
#include "surfaces/status/metrics.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "json/slice.h"


/* The bytes that are worked through before other connections get a turn. */
#define NGX_HTTP_MINIAPP_STEP ((size_t) 128 * 1024)

/* How much of a failed tool's answer is kept for the error. */
#define NGX_HTTP_MINIAPP_ERROR_BODY 1024

#define NGX_HTTP_MINIAPP_MAX_FILES 4096

/*
 * The bulk paths of a run whose fields are the object at "path".  "timeoutMs"
 * is here because jansson refuses integers beyond 64 bits.
 */
#define NGX_HTTP_MINIAPP_RUN_BULK(path)                                        \
    path "/code", path "/params", path "/stdin", path "/files/#",              \
        path "/timeoutMs"


typedef struct ngx_http_miniapp_ctx_s        ngx_http_miniapp_ctx_t;
typedef struct ngx_http_miniapp_subrequest_s ngx_http_miniapp_subrequest_t;

typedef ngx_int_t (*ngx_http_miniapp_step_pt)(ngx_http_miniapp_ctx_t *ctx);
typedef void (*ngx_http_miniapp_begin_pt)(ngx_http_miniapp_ctx_t *ctx);
typedef void (*ngx_http_miniapp_handler_pt)(ngx_http_miniapp_ctx_t *ctx,
                                            ngx_int_t               rc);


typedef struct {
    struct span         text;
    ngx_file_t         *file; /* if "text" maps a temporary file */
    struct jtext_slicer slicer;
    unsigned            reading : 1;
} ngx_http_miniapp_body_t;


/* The "files" field, which is read a file at a time. */

typedef struct {
    json_t             *list; /* of bulk values */
    size_t              next;
    struct jtext_slicer slicer; /* for that file */
    json_t             *names;  /* as the keys of an object */
    struct buffer       text;   /* the elements of "files" in FRAME_RUN */
    unsigned            slicing : 1;
} ngx_http_miniapp_files_t;


/* What the caller asked to run. */

typedef struct {
    const struct language *language;
    struct span            params; /* JSON text in the body */
    struct span            input;
    ngx_msec_t             time;
    u_char *tools; /* a flag for each allowed tool; NULL stands for all */

    ngx_str_t   script; /* null-terminated */
    ngx_str_t   session;
    struct span sandbox;
    const char *format;

    ngx_http_miniapp_files_t files;

    struct span   quoted; /* the part of the code that is yet to be read */
    struct buffer code;
    EVP_MD_CTX   *digest;
    u_char        sha256[SHA256_DIGEST_LENGTH];

    ngx_http_miniapp_handler_pt handler;

    unsigned is_inline : 1;
    unsigned has_code : 1;
    unsigned hashed : 1;
} ngx_http_miniapp_run_t;


/* One exchange with the helper. */

typedef struct {
    uint16_t                    type; /* of the frame that starts it */
    struct buffer               payload;
    ngx_http_miniapp_handler_pt handler;

    ngx_http_miniapp_peer_t *peer;
    ngx_event_t              timer;
    ngx_msec_t               start;
    ngx_uint_t               tries;

    ngx_queue_t calls; /* of location tools */
    ngx_uint_t  ncalls;

    struct run_outcome outcome; /* no status unless the code ran */
} ngx_http_miniapp_job_t;


typedef struct {
    ngx_uint_t status;
    ngx_str_t  type; /* if it is not JSON */

    const char *error_code; /* if the module refused */
    ngx_str_t   error;

    ngx_buf_t     body; /* from the helper, in "memory" or in "file" */
    struct buffer memory;
    ngx_file_t    file;

    ngx_buf_t *page; /* stands in for nginx's own error page */
} ngx_http_miniapp_reply_t;


/* Server-sent events.  The client has one buffer at a time to catch up with. */

typedef struct {
    ngx_buf_t     buf;
    struct buffer memory;
    ngx_event_t   heartbeat;

    unsigned wanted : 1;
    unsigned started : 1;
    unsigned behind : 1;
} ngx_http_miniapp_stream_t;


struct ngx_http_miniapp_ctx_s {
    ngx_http_request_t          *request;
    ngx_http_miniapp_loc_conf_t *conf;

    ngx_str_t user;
    ngx_str_t workspace;
    ngx_str_t app;
    ngx_str_t
        app_folder; /* beneath the base of "miniapp_root"; empty if none */

    ngx_http_miniapp_body_t   body;
    ngx_http_miniapp_run_t    run;
    ngx_http_miniapp_job_t    job;
    ngx_http_miniapp_reply_t  reply;
    ngx_http_miniapp_stream_t stream;

    ngx_http_miniapp_begin_pt begin;

    struct ngx_http_miniapp_mcp_s *mcp; /* NULL but for MCP */

    ngx_event_t                 step_event;
    ngx_http_miniapp_step_pt    step;
    ngx_http_miniapp_handler_pt step_handler;

    /* all that is set in the parent of a tool's subrequest */
    ngx_http_miniapp_subrequest_t *subrequest;
};


typedef enum {
    NGX_HTTP_MINIAPP_RUNNING = 0,
    NGX_HTTP_MINIAPP_ANSWERED,
    NGX_HTTP_MINIAPP_BROKE_OFF,
    NGX_HTTP_MINIAPP_TOO_LARGE
} ngx_http_miniapp_subrequest_state_e;


struct ngx_http_miniapp_subrequest_s {
    ngx_http_miniapp_tool_t *tool;
    struct span              arguments;

    ngx_http_miniapp_subrequest_state_e state;
    ngx_uint_t                          status; /* 0 until there is a header */
    struct buffer                       answer;

    ngx_event_t  *done;    /* posted when the state changes */
    struct buffer storage; /* holds the arguments */

    ngx_http_request_t *request;
    ngx_http_request_t *parent;
    ngx_connection_t    connection;
    ngx_event_t         read;
    ngx_event_t         write;
    ngx_event_t         close;
};


/* Exa's answer, on its way to being the result of "exa_search". */

typedef struct {
    struct jtext_slicer slicer;
    json_t             *list;  /* of bulk values, once the answer is sliced */
    size_t              count; /* of those that are in "result" */
    struct buffer       result;
    struct buffer       summary;
    const char         *fault;
    unsigned            slicing : 1;
} ngx_http_miniapp_search_t;


static ngx_inline ngx_flag_t
ngx_http_miniapp_is_success(ngx_uint_t status)
{
    return status >= NGX_HTTP_OK && status < NGX_HTTP_SPECIAL_RESPONSE;
}


static ngx_inline struct span
ngx_http_miniapp_methods(const ngx_http_miniapp_loc_conf_t *mlcf)
{
    if (mlcf->is_mcp) {
        return span_of("POST");
    }

    if (mlcf->is_status) {
        return span_of("GET, HEAD");
    }

    if (mlcf->manages_sandboxes) {
        return span_of("GET, HEAD, POST, PATCH, DELETE");
    }

    return span_of(mlcf->sessions ? "GET, HEAD, POST, DELETE"
                                  : "GET, HEAD, POST");
}


static ngx_inline struct span
ngx_http_miniapp_string(const json_t *string)
{
    return (struct span){ json_string_value(string),
                          json_string_length(string) };
}


/* ngx_http_miniapp_context.c */

void ngx_http_miniapp_clear_event(ngx_event_t *ev);

ngx_http_miniapp_ctx_t *ngx_http_miniapp_create_ctx(ngx_http_request_t *r);

void ngx_http_miniapp_in_steps(ngx_http_miniapp_ctx_t     *ctx,
                               ngx_http_miniapp_step_pt    step,
                               ngx_http_miniapp_handler_pt handler);
void ngx_http_miniapp_resume(ngx_http_miniapp_ctx_t     *ctx,
                             ngx_http_miniapp_handler_pt handler, ngx_int_t rc);

ngx_int_t ngx_http_miniapp_watch_client(ngx_http_request_t *r);

/* ngx_http_miniapp_release.c */

void ngx_http_miniapp_release_files(ngx_http_miniapp_ctx_t *ctx);

/* ngx_http_miniapp_enter.c */

ngx_int_t ngx_http_miniapp_enter(ngx_http_request_t       *r,
                                 ngx_http_miniapp_step_pt  admit,
                                 ngx_http_miniapp_begin_pt begin);
ngx_int_t ngx_http_miniapp_refuse_method(ngx_http_miniapp_ctx_t *ctx,
                                         struct span allowed, const char *hint);

/* ngx_http_miniapp_mcp.c */

ngx_int_t ngx_http_miniapp_mcp_handler(ngx_http_request_t *r);

/* ngx_http_miniapp_sandbox.c */

ngx_flag_t ngx_http_miniapp_has_sandboxes(ngx_http_miniapp_ctx_t *ctx);

ngx_int_t ngx_http_miniapp_parse_sandbox(ngx_http_miniapp_ctx_t *ctx,
                                         json_t                 *value);
ngx_int_t ngx_http_miniapp_add_sandbox(ngx_http_miniapp_ctx_t *ctx,
                                       struct buffer          *out);
ngx_int_t ngx_http_miniapp_sandboxes_handler(ngx_http_request_t *r);

void ngx_http_miniapp_manage_sandbox(ngx_http_miniapp_ctx_t *ctx,
                                     const char *operation, struct span id,
                                     struct span                 fields,
                                     ngx_http_miniapp_handler_pt handler);

/* ngx_http_miniapp_exec.c */

ngx_int_t ngx_http_miniapp_exec_handler(ngx_http_request_t *r);

/* ngx_http_miniapp_origin.c */

char *ngx_http_miniapp_origins(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);

ngx_int_t ngx_http_miniapp_check_origin(ngx_http_miniapp_ctx_t *ctx);
ngx_int_t ngx_http_miniapp_preflight_handler(ngx_http_request_t *r);
ngx_int_t ngx_http_miniapp_add_cors_headers(ngx_http_request_t          *r,
                                            ngx_http_miniapp_loc_conf_t *mlcf);

/* ngx_http_miniapp_identity.c */

ngx_int_t ngx_http_miniapp_identify(ngx_http_miniapp_ctx_t *ctx);
ngx_int_t ngx_http_miniapp_identify_caller(ngx_http_miniapp_ctx_t *ctx);

struct span ngx_http_miniapp_trim(struct span text);
struct span ngx_http_miniapp_pop_segment(struct span *path);

/* ngx_http_miniapp_path.c */

ngx_flag_t ngx_http_miniapp_is_text(struct span value);
ngx_flag_t ngx_http_miniapp_is_segment(struct span value);

ngx_int_t ngx_http_miniapp_path_beneath(ngx_http_miniapp_ctx_t  *ctx,
                                        ngx_http_miniapp_path_t *path,
                                        const char              *purpose,
                                        ngx_str_t               *beneath);

void ngx_http_miniapp_add_path(struct buffer           *out,
                               ngx_http_miniapp_path_t *path,
                               ngx_str_t               *beneath);

/* ngx_http_miniapp_app.c */

ngx_int_t ngx_http_miniapp_find_app(ngx_http_miniapp_ctx_t *ctx);
ngx_int_t ngx_http_miniapp_add_samples(ngx_http_miniapp_ctx_t *ctx,
                                       struct buffer          *out);

ngx_fd_t ngx_http_miniapp_open_app(ngx_http_miniapp_ctx_t *ctx);

int ngx_libc_cdecl ngx_http_miniapp_cmp_paths(const void *one, const void *two);

/* ngx_http_miniapp_script.c */

ngx_int_t ngx_http_miniapp_load_script(ngx_http_miniapp_ctx_t *ctx);
ngx_int_t ngx_http_miniapp_add_scripts(ngx_http_miniapp_ctx_t *ctx,
                                       struct buffer          *out);

void ngx_http_miniapp_add_scripts_mount(ngx_http_miniapp_ctx_t *ctx,
                                        struct buffer          *out);

ngx_flag_t ngx_http_miniapp_is_script_name(struct span name);

/* ngx_http_miniapp_comment.c */

struct span ngx_http_miniapp_script_description(struct span text);

/* ngx_http_miniapp_search.c */

void ngx_http_miniapp_search_request(struct buffer *out, struct span arguments);
void ngx_http_miniapp_explain_search(struct buffer                 *out,
                                     ngx_http_miniapp_subrequest_t *s);
void ngx_http_miniapp_free_search(ngx_http_miniapp_search_t *search);

ngx_int_t ngx_http_miniapp_search_step(ngx_http_miniapp_search_t     *search,
                                       ngx_http_miniapp_subrequest_t *s);

/* ngx_http_miniapp_database.c */

ngx_int_t ngx_http_miniapp_add_databases(ngx_http_miniapp_ctx_t *ctx,
                                         struct buffer          *out);

/* ngx_http_miniapp_body.c */

void ngx_http_miniapp_slice_body(ngx_http_miniapp_ctx_t     *ctx,
                                 const char *const          *bulk_paths,
                                 ngx_http_miniapp_handler_pt handler);

/* ngx_http_miniapp_fields.c */

ngx_int_t ngx_http_miniapp_parse_fields(ngx_http_miniapp_ctx_t *ctx,
                                        json_t                 *fields);
ngx_int_t ngx_http_miniapp_choose_language(ngx_http_miniapp_ctx_t *ctx,
                                           struct span             name);

/* ngx_http_miniapp_files.c */

ngx_int_t ngx_http_miniapp_files_step(ngx_http_miniapp_ctx_t *ctx);

void ngx_http_miniapp_free_files(ngx_http_miniapp_files_t *files);

/* ngx_http_miniapp_session.c */

ngx_int_t ngx_http_miniapp_name_session(ngx_http_miniapp_ctx_t *ctx,
                                        struct span             name);

void ngx_http_miniapp_add_caller(ngx_http_miniapp_ctx_t *ctx,
                                 struct buffer          *out);
void ngx_http_miniapp_end_session(ngx_http_miniapp_ctx_t *ctx);

/* ngx_http_miniapp_accept.c */

ngx_flag_t ngx_http_miniapp_accepts_events(ngx_http_request_t *r);

/* ngx_http_miniapp_stream.c */

ngx_int_t ngx_http_miniapp_send_events(ngx_http_miniapp_ctx_t *ctx,
                                       struct buffer          *events);

void ngx_http_miniapp_finish_stream(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc);

/* ngx_http_miniapp_run.c */

void ngx_http_miniapp_run(ngx_http_miniapp_ctx_t     *ctx,
                          ngx_http_miniapp_handler_pt handler);

ngx_http_miniapp_tool_t *ngx_http_miniapp_allowed_tool(
    ngx_http_miniapp_ctx_t *ctx, struct span name);

/* ngx_http_miniapp_job.c */

void ngx_http_miniapp_start_job(ngx_http_miniapp_ctx_t *ctx, uint16_t type,
                                ngx_http_miniapp_handler_pt handler);
void ngx_http_miniapp_cancel_job(ngx_http_miniapp_ctx_t *ctx);
void ngx_http_miniapp_pause_job(ngx_http_miniapp_ctx_t *ctx, ngx_flag_t pause);

/* ngx_http_miniapp_call.c */

void ngx_http_miniapp_call_tool(ngx_http_miniapp_ctx_t *ctx,
                                struct frame           *frame);
void ngx_http_miniapp_cancel_calls(ngx_http_miniapp_ctx_t *ctx);

/* ngx_http_miniapp_subrequest.c */

ngx_http_miniapp_subrequest_t *ngx_http_miniapp_subrequest_create(
    ngx_http_miniapp_ctx_t *ctx);

ngx_int_t ngx_http_miniapp_subrequest_run(ngx_http_miniapp_subrequest_t *s,
                                          ngx_http_miniapp_ctx_t        *ctx);

void ngx_http_miniapp_subrequest_end(ngx_http_miniapp_subrequest_t      *s,
                                     ngx_http_miniapp_subrequest_state_e state);
void ngx_http_miniapp_subrequest_close(ngx_http_miniapp_subrequest_t *s);

ngx_http_miniapp_subrequest_t *ngx_http_miniapp_subrequest_of(
    ngx_http_request_t *r);

ngx_int_t ngx_http_miniapp_static_tool_handler(ngx_http_request_t *r);

/* ngx_http_miniapp_discovery.c */

void ngx_http_miniapp_discover(ngx_http_miniapp_ctx_t *ctx);

ngx_int_t ngx_http_miniapp_add_discovery(ngx_http_miniapp_ctx_t *ctx,
                                         struct buffer          *out);

/* ngx_http_miniapp_reply.c */

ngx_int_t ngx_http_miniapp_refuse(ngx_http_miniapp_ctx_t *ctx,
                                  ngx_uint_t status, const char *code,
                                  const char *fmt, ...);
ngx_int_t ngx_http_miniapp_refuse_size(ngx_http_miniapp_ctx_t *ctx,
                                       off_t                   limit);

ngx_str_t ngx_http_miniapp_excerpt(struct span text);

ngx_buf_t *ngx_http_miniapp_text_buf(ngx_pool_t *pool, struct span text);
ngx_buf_t *ngx_http_miniapp_refusal_body(ngx_http_miniapp_ctx_t *ctx);

ngx_chain_t *ngx_http_miniapp_enclose(ngx_pool_t *pool, struct span before,
                                      ngx_buf_t *b, struct span after);

ngx_table_elt_t *ngx_http_miniapp_add_header(ngx_list_t *headers,
                                             const char *name,
                                             struct span value);

ngx_int_t ngx_http_miniapp_set_headers(ngx_http_request_t *r, ngx_uint_t status,
                                       off_t length);
ngx_int_t ngx_http_miniapp_send_reply(ngx_http_miniapp_ctx_t *ctx,
                                      ngx_int_t               rc);

void ngx_http_miniapp_finish(ngx_http_miniapp_ctx_t *ctx, ngx_int_t rc);
void ngx_http_miniapp_finish_with(ngx_http_miniapp_ctx_t *ctx,
                                  ngx_chain_t            *body);

/* ngx_http_miniapp_filter.c */

void ngx_http_miniapp_init_filters(void);

ngx_int_t ngx_http_miniapp_claim_error_pages(ngx_conf_t               *cf,
                                             ngx_http_core_loc_conf_t *clcf);

/* ngx_http_miniapp_variables.c */

ngx_int_t ngx_http_miniapp_add_variables(ngx_conf_t *cf);


#endif /* NGX_HTTP_MINIAPP_H */
