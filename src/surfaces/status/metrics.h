
/* The two formats of "miniapp_status". */

#ifndef NGX_HTTP_MINIAPP_METRICS_H
#define NGX_HTTP_MINIAPP_METRICS_H


#include "module/conf/conf.h"


void ngx_http_miniapp_metrics_json(struct buffer *out, json_t *figures);
void ngx_http_miniapp_metrics_text(struct buffer *out, json_t *figures);


#endif /* NGX_HTTP_MINIAPP_METRICS_H */
