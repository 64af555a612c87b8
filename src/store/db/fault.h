/* How the current question has fared: its deadline, and its first fault. */

#ifndef MINIAPP_STORE_DB_FAULT_H
#define MINIAPP_STORE_DB_FAULT_H

#include <stdbool.h>
#include <stdint.h>

#define DB_SAY_UNREACHABLE "The store is unavailable: it cannot be reached or opened."
#define DB_SAY_TOO_SLOW    "The store did not answer in time."
#define DB_SAY_DUPLICATE   "The store has that already."
#define DB_SAY_FAILED      "The store failed; the server's error log says why."

enum db_fault {
    DB_NO_FAULT,
    DB_DUPLICATE, /* a unique constraint; the only fault that is not logged */
    DB_UNREACHABLE,
    DB_TOO_SLOW,
    DB_FAILED,
};

/* Moves the deadline to that long from now. */
void db_allow(int64_t milliseconds);

/* The first fault since db_connect(), and a sentence that any user may see. */
enum db_fault db_fault(void);
const char *db_error(void);

/* Records and logs a fault, and returns false. `detail` may be NULL, and goes only to the log. */
bool db_fail(enum db_fault fault, const char *sentence, const char *detail);
bool db_fail_for_memory(void);

void db_forget_fault(void);

/* Until the deadline; 0 once it has passed. */
int64_t db_milliseconds_left(void);

/* For a fault of the schema, whose message holds nobody's data and may be shown. */
bool db_fail_openly(const char *message);

#endif
