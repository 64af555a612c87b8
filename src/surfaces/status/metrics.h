
/* "miniapp_status", and what the workers count for it. */

#ifndef NGX_HTTP_MINIAPP_STATUS_H
#define NGX_HTTP_MINIAPP_STATUS_H


#include "module/conf/conf.h"


/* ngx_http_miniapp_status.c */

ngx_int_t ngx_http_miniapp_status_handler(ngx_http_request_t *r);

/* ngx_http_miniapp_counters.c */

ngx_int_t ngx_http_miniapp_add_counters(ngx_conf_t *cf);

void ngx_http_miniapp_note_welcome(uint32_t id);
void ngx_http_miniapp_count_refusal(ngx_uint_t status, struct span code);
void ngx_http_miniapp_count_reply(ngx_uint_t status, struct span body);

ngx_flag_t ngx_http_miniapp_helper_knows_status(void);

json_t *ngx_http_miniapp_counters_json(void);

/* ngx_http_miniapp_metrics.c */

void ngx_http_miniapp_metrics_json(struct buffer *out, json_t *figures);
void ngx_http_miniapp_metrics_text(struct buffer *out, json_t *figures);


#endif /* NGX_HTTP_MINIAPP_STATUS_H */
