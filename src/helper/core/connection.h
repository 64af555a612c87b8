/* A connection from an nginx worker: its control link, or one that carries jobs in turn. */

#ifndef MINIAPP_HELPER_CORE_CONNECTION_H
#define MINIAPP_HELPER_CORE_CONNECTION_H

#include "helper/core/peer.h"

/* What a link is busy with. */
struct errand {
    struct link *link;
    void (*on_tool_answer)(struct errand *errand, struct frame *frame); /* may be NULL */

    /* The link is done with the errand, answered or not. The errand frees itself. */
    void (*on_end)(struct errand *errand);
};

struct link {
    struct list node;
    struct peer peer;
    bool is_control;
    struct errand *errand;
    uint32_t last_call;
};

void link_make_control(struct link *link);

/* Ends its errand too. */
void link_close(struct link *link);

/* Only workers that were welcomed count, or a refused one would keep an old helper alive. */
bool link_any(void);

/* False if no worker is there to take the line. */
bool link_log(enum log_level level, struct span line);

/* Each of these sends the reply, and ends the errand. The first two take over the body. */
void link_reply(struct link *link, uint32_t status, struct buffer *body);
void link_reply_file(struct link *link, uint32_t status, int body);
void link_refuse(struct link *link, uint32_t status, const char *code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* The refusal when no jail can be built, whose cause is for the log alone. */
void link_refuse_for_no_jail(struct link *link);

#endif
