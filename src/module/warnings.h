
#ifndef NGX_HTTP_MINIAPP_WARNINGS_H
#define NGX_HTTP_MINIAPP_WARNINGS_H


#include "module/job/job.h"


/* Runs after the locations are merged, and the helper is configured. */

void ngx_http_miniapp_warn_of_mistakes(ngx_conf_t                   *cf,
                                       ngx_http_miniapp_main_conf_t *mmcf);


#endif /* NGX_HTTP_MINIAPP_WARNINGS_H */
