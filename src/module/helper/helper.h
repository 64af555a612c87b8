
/* A worker's connections to the helper, and the helper's life cycle. */

#ifndef NGX_HTTP_MINIAPP_HELPER_H
#define NGX_HTTP_MINIAPP_HELPER_H


#include "module/conf/conf.h"

#include "protocol/outcome.h"
#include "protocol/refusal.h"


typedef struct ngx_http_miniapp_peer_s ngx_http_miniapp_peer_t;

struct ngx_http_miniapp_peer_s {
    ngx_connection_t *connection;
    struct channel    channel;
    ngx_queue_t       queue;

    /* returns NGX_DONE once it has closed the peer or given it away */
    ngx_int_t (*frame_handler)(ngx_http_miniapp_peer_t *peer,
                               struct frame            *frame);

    /* must close the peer; only ever called from the event loop */
    void (*lost_handler)(ngx_http_miniapp_peer_t *peer);

    void *data;

    unsigned flushed : 1; /* all output has left, at least once */
    unsigned failed : 1;
    unsigned paused : 1; /* no frame is read */
};


/* peer.c */

ngx_http_miniapp_peer_t *ngx_http_miniapp_peer_open(
    ngx_str_t *path, const struct frame_rule *rules, ngx_err_t *err);

void ngx_http_miniapp_peer_flush(ngx_http_miniapp_peer_t *peer);
void ngx_http_miniapp_peer_resume(ngx_http_miniapp_peer_t *peer);
void ngx_http_miniapp_peer_close(ngx_http_miniapp_peer_t *peer);

/* control.c */

ngx_int_t ngx_http_miniapp_init_process(ngx_cycle_t *cycle);

void ngx_http_miniapp_exit_process(ngx_cycle_t *cycle);

ngx_flag_t               ngx_http_miniapp_await_helper(ngx_msec_t waited);
ngx_http_miniapp_peer_t *ngx_http_miniapp_get_peer(void);

void ngx_http_miniapp_keep_peer(ngx_http_miniapp_peer_t *peer);

/* spawn.c */

ngx_int_t ngx_http_miniapp_init_module(ngx_cycle_t *cycle);

void ngx_http_miniapp_exit_master(ngx_cycle_t *cycle);

ngx_int_t ngx_http_miniapp_spawn_helper(ngx_http_miniapp_main_conf_t *mmcf,
                                        ngx_log_t                    *log);

/* counters.c */

ngx_int_t ngx_http_miniapp_add_counters(ngx_conf_t *cf);

void ngx_http_miniapp_note_welcome(uint32_t id);
void ngx_http_miniapp_count_refusal(const struct refusal *refusal);

json_t *ngx_http_miniapp_counters_json(void);


#endif /* NGX_HTTP_MINIAPP_HELPER_H */
