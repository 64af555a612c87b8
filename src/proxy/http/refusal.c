#include "proxy/http/refusal.h"

#include "protocol/channel.h"
#include "protocol/jail.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>

bool
refuse(struct refusal *refusal, int status, const char *format, ...)
{
    va_list arguments;

    *refusal = (struct refusal){.status = status};
    va_start(arguments, format);
    vsnprintf(refusal->sentence, sizeof refusal->sentence, format, arguments);
    va_end(arguments);

    for (char *at = refusal->sentence; *at; at++) {
        if (!isprint((unsigned char)*at))
            *at = '?';
    }
    return false;
}

static void
log_refusal(const struct refusal *refusal)
{
    static const struct frame_rule no_rules[] = {{0}};
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    AUTO_BUFFER struct buffer line = {0};
    struct channel helper;

    buffer_printf(&line, "%s%s", refusal->sentence, refusal->advice);
    channel_init(&helper, INHERITED_FD, no_rules);

    pthread_mutex_lock(&turn);
    channel_send(&helper, FRAME_LOG,
                 refusal->status == STATUS_BAD_REQUEST ? LEVEL_INFO : LEVEL_ERROR,
                 buffer_span(&line));
    if (refusal->is_registry_fault)
        channel_send(&helper, FRAME_REGISTRY_FAULT, 0, span_of(refusal->sentence));
    pthread_mutex_unlock(&turn);
    channel_free(&helper);
}

void
refusal_send(const struct refusal *refusal, int client)
{
    log_refusal(refusal);

    /* Of a refused CONNECT, clients show the status line at the most. */
    dprintf(client,
            "HTTP/1.1 %d %s\r\n"
            "Content-Type: text/plain\r\n"
            "Content-Length: %zu\r\n"
            "Connection: close\r\n"
            "\r\n"
            "%s\n",
            refusal->status, refusal->sentence, strlen(refusal->sentence) + 1, refusal->sentence);
}
