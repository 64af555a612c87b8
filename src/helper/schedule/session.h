/* A session keeps its jail from call to call, and gives its calls their turns in order. */

#ifndef MINIAPP_HELPER_SCHEDULE_SESSION_H
#define MINIAPP_HELPER_SCHEDULE_SESSION_H

#include "helper/jail/jail.h"
#include "helper/core/request.h"

/* One call's place in a session. All zeroes is in none. */
struct turn {
    struct list node;
    struct session *session;
    void (*on_first)(struct turn *turn);   /* the calls before it are done */
    void (*on_deleted)(struct turn *turn); /* only while it has the cell */
    bool has_cell;
};

/* True if the turn is first already. */
bool session_join(struct turn *turn, const struct request *request);
void session_leave(struct turn *turn);

/* The session's cell, if it has one. */
const struct cell *session_cell(const struct turn *turn);

/* Takes it, if it was built for `identity`. */
struct cell *session_take_cell(struct turn *turn, struct span identity);

/* Code is about to run in a new cell, so what the session had is lost. */
void session_restart(struct turn *turn, struct span identity);

void session_keep_cell(struct turn *turn, struct cell *cell);

/* Takes the payload of FRAME_END_SESSION. False if no such session is alive. */
bool sessions_delete(const json_t *message);

/* Ends the longest idle until the pool's memory is within its limit. */
void sessions_shed_memory(void);

size_t sessions_alive(void);

#endif
