/*
 * The helper's way to a database. Each question goes to a miniapp-store process of its own, which
 * may block, and which keeps its connections for the next question.
 */

#ifndef MINIAPP_HELPER_CLIENTS_STORE_H
#define MINIAPP_HELPER_CLIENTS_STORE_H

#include "helper/core/peer.h"

#include <jansson.h>

/* For whom a question is asked. Each member may be NULL, and must outlive the question. */
struct store_caller {
    const char *user;
    const char *workspace;
    json_t *databases;
};

/* All zeroes is one that has not been asked. */
struct question {
    struct list node;
    struct store_worker *worker;
    const char *user;     /* nobody gets more than a share of the processes */
    bool is_for_database; /* one of miniapp_database, and not the store */
    uint16_t type;
    struct buffer context;
    struct buffer payload;
    struct timer deadline; /* while it waits for a process */

    /* Never before store_ask() returns. `answer` is NULL if no process gave one. */
    void (*on_answer)(struct question *question, struct frame *answer);
};

/* Takes over `payload`. */
void store_ask(struct question *question, struct store_caller caller, uint16_t type,
               struct buffer *payload, void (*on_answer)(struct question *, struct frame *));

void store_cancel(struct question *question);

/* Has the tables made or migrated now, so that a host application finds them. */
void store_prepare(void);

#endif
