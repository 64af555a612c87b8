
/* The "description:" line among the comments that open a script. */

#include "module/job/job.h"

#include "base/utf8.h"


#define NGX_HTTP_MINIAPP_LABEL "description:"

#define NGX_HTTP_MINIAPP_MAX_DESCRIPTION 1024


typedef struct {
    const char *open;
    const char *close;
} ngx_http_miniapp_comment_t;


/* A "#!" line passes for a comment too. */

static ngx_http_miniapp_comment_t ngx_http_miniapp_comments[] = {
    { "#", "\n" },          { "//", "\n" },          { "/*", "*/" },
    { "\"\"\"", "\"\"\"" }, { "r\"\"\"", "\"\"\"" }, { "'''", "'''" },
    { "r'''", "'''" },      { NULL, NULL }
};


/* Takes the text before "end", or all of it, and drops "end". */

static struct span
ngx_http_miniapp_take_until(struct span *text, const char *end)
{
    const char *found;
    struct span taken;

    found = text->size ? memmem(text->data, text->size, end, ngx_strlen(end))
                       : NULL;
    taken = found ? span_first(*text, found - text->data) : *text;

    *text = span_after(*text, taken.size + ngx_strlen(end));

    return taken;
}


static struct span
ngx_http_miniapp_skip_any(struct span text, const char *set)
{
    while (text.size && text.data[0] && ngx_strchr(set, text.data[0])) {
        text = span_after(text, 1);
    }

    return text;
}


/* Takes the comment that "text" starts with, and gives its inside. */

static ngx_flag_t
ngx_http_miniapp_take_comment(struct span *text, struct span *inside)
{
    ngx_http_miniapp_comment_t *comment;

    *text = ngx_http_miniapp_skip_any(*text, " \t\r\n");

    for (comment = ngx_http_miniapp_comments; comment->open; comment++) {
        if (ngx_http_miniapp_take(text, comment->open)) {
            *inside = ngx_http_miniapp_take_until(text, comment->close);
            return 1;
        }
    }

    return 0;
}


static struct span
ngx_http_miniapp_labelled(struct span line)
{
    size_t len;

    len = sizeof(NGX_HTTP_MINIAPP_LABEL) - 1;

    /* the margins of JSDoc, roxygen and the like */

    line = ngx_http_miniapp_skip_any(line, " \t#/*'");

    if (line.size < len
        || strncasecmp(line.data, NGX_HTTP_MINIAPP_LABEL, len) != 0) {
        return NO_BYTES;
    }

    line = ngx_http_miniapp_skip_any(span_after(line, len), " \t");
    line = utf8_whole(span_first(line, NGX_HTTP_MINIAPP_MAX_DESCRIPTION));

    while (line.size && isspace((u_char) line.data[line.size - 1])) {
        line.size--;
    }

    return line;
}


struct span
ngx_http_miniapp_script_description(struct span text)
{
    struct span comment, found;

    text = utf8_skip_bom(text);

    while (ngx_http_miniapp_take_comment(&text, &comment)) {
        while (comment.size) {
            found = ngx_http_miniapp_labelled(
                ngx_http_miniapp_take_until(&comment, "\n"));

            if (found.size) {
                return found;
            }
        }
    }

    return span_of("");
}
