/* A connection from an nginx worker: its control connection, or one that carries jobs in turn. */

#ifndef MINIAPP_HELPER_CORE_CONNECTION_H
#define MINIAPP_HELPER_CORE_CONNECTION_H

#include "helper/core/peer.h"

/* What a connection is busy with. */
struct rpc {
    struct connection *connection;
    void (*on_tool_answer)(struct rpc *rpc, struct frame *frame); /* may be NULL */

    /* The connection is done with the rpc, answered or not. The rpc frees itself. */
    void (*on_end)(struct rpc *rpc);
};

struct connection {
    struct list node;
    struct peer peer;
    bool is_control;
    struct rpc *rpc;
    uint32_t last_call;
};

void connection_make_control(struct connection *connection);

/* Ends its rpc too. */
void connection_close(struct connection *connection);

/* Only workers that were welcomed count, or a refused one would keep an old helper alive. */
bool connection_any(void);

/* False if no worker is there to take the line. */
bool connection_log(enum log_level level, struct span line);

/* Each of these sends the reply, and ends the rpc. The first two take over the body. */
void connection_reply(struct connection *connection, uint32_t status, struct buffer *body);
void connection_reply_file(struct connection *connection, uint32_t status, int body);
void connection_refuse(struct connection *connection, uint32_t status, const char *code,
                       const char *format, ...) __attribute__((format(printf, 4, 5)));

/* The refusal when no jail can be built, whose cause is for the log alone. */
void connection_refuse_for_no_jail(struct connection *connection);

#endif
