
/* The "Accept" header (RFC 9110, 12.5.1), as far as it asks for events. */

#include "module/http/http.h"


/* Takes what precedes "separator" off "list", and trims it. */

static struct span
ngx_http_miniapp_next_item(struct span *list, char separator)
{
    const char *end;
    struct span item;

    end = list->size ? memchr(list->data, separator, list->size) : NULL;
    item = end ? span_first(*list, end - list->data) : *list;

    *list = span_after(*list, item.size + 1);

    while (item.size && isblank((u_char) item.data[item.size - 1])) {
        item.size--;
    }

    while (item.size && isblank((u_char) item.data[0])) {
        item = span_after(item, 1);
    }

    return item;
}


static ngx_flag_t
ngx_http_miniapp_is_token(struct span text, const char *token)
{
    return text.size == ngx_strlen(token)
           && ngx_strncasecmp((u_char *) text.data, (u_char *) token, text.size)
                  == 0;
}


/* In thousandths, as one header has it; 0 unless "type" itself is listed. */

static ngx_int_t
ngx_http_miniapp_weight(struct span ranges, const char *type)
{
    struct span range, value;

    while (ranges.size) {
        range = ngx_http_miniapp_next_item(&ranges, ',');

        if (!ngx_http_miniapp_is_token(ngx_http_miniapp_next_item(&range, ';'),
                                       type)) {
            continue;
        }

        while (range.size) {
            value = ngx_http_miniapp_next_item(&range, ';');

            if (ngx_http_miniapp_is_token(
                    ngx_http_miniapp_next_item(&value, '='), "q")) {
                return ngx_atofp((u_char *) value.data, value.size, 3);
            }
        }

        return 1000;
    }

    return 0;
}


static ngx_int_t
ngx_http_miniapp_accepts(ngx_http_request_t *r, const char *type)
{
    ngx_int_t        weight;
    ngx_uint_t       i;
    ngx_list_part_t *part;
    ngx_table_elt_t *h;

    for (part = &r->headers_in.headers.part; part; part = part->next) {
        h = part->elts;

        for (i = 0; i < part->nelts; i++) {

            if (!ngx_http_miniapp_is_token(ngx_http_miniapp_span(&h[i].key),
                                           "Accept")) {
                continue;
            }

            weight = ngx_http_miniapp_weight(ngx_http_miniapp_span(&h[i].value),
                                             type);
            if (weight > 0) {
                return weight;
            }
        }
    }

    return 0;
}


ngx_flag_t
ngx_http_miniapp_accepts_events(ngx_http_request_t *r)
{
    ngx_int_t weight;

    weight = ngx_http_miniapp_accepts(r, "text/event-stream");

    return weight > 0
           && weight >= ngx_http_miniapp_accepts(r, "application/json");
}
