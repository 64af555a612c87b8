/*
 * A libpq connection whose every wait ends at a deadline, or when the helper hangs up. Either way
 * the statement is cancelled on the server. All zeroes is a closed connection.
 */

#ifndef MINIAPP_STORE_DB_POSTGRES_H
#define MINIAPP_STORE_DB_POSTGRES_H

#include "base/buffer.h"

#include <libpq-fe.h>
#include <stdint.h>

/* Any failure but the first leaves the connection closed. */
enum postgres_failure {
    POSTGRES_REFUSED = 1, /* the statement failed */
    POSTGRES_UNREACHABLE, /* no connection could be made, or it was lost */
    POSTGRES_TIMED_OUT,
    POSTGRES_DISMISSED,
    POSTGRES_TOO_LARGE, /* one message from the server is more than we will hold */
};

struct postgres {
    PGconn *link;
    enum postgres_failure failure;
    char why[512]; /* of the failure: one line, with no password, for the log */
    char sqlstate[6];

    /* Private. */
    int64_t deadline_ms;
    size_t max_mapped;
};

/* Starts the clock for all that follows, and forgets the last failure. Call it first. */
void postgres_allow(struct postgres *db, int64_t timeout_ms);

/* Both arrays end with NULL, and a `dbname` is only a name. The client's encoding is UTF-8. */
bool postgres_connect(struct postgres *db, const char *const *keywords, const char *const *values);
bool postgres_connect_uri(struct postgres *db, const char *uri);

/* Whether an idle connection is still open. If the server has closed it, so does this. */
bool postgres_is_open(struct postgres *db);

void postgres_close(struct postgres *db);

/* Closes a connection on which a statement may be running. */
void postgres_abandon(struct postgres *db);

/* One statement with parameters as text. Returns its whole result, or NULL after a failure. */
PGresult *postgres_execute(struct postgres *db, const char *sql, int count,
                           const char *const *values);

/*
 * The same in steps, for PQsetSingleRowMode() and pipelines. postgres_next() is PQgetResult(): it
 * gives NULL after a statement's last result. A statement's error is a result like any other, but
 * also sets POSTGRES_REFUSED; false means that the connection is closed.
 */
bool postgres_send(struct postgres *db, const char *sql, int count, const char *const *values);
bool postgres_next(struct postgres *db, PGresult **result);

/* Checks what one of libpq's own PQsend functions returned. */
bool postgres_sent(struct postgres *db, int sent);

/* Reads all results of the next statement. Returns the last, which may be an error, or NULL. */
PGresult *postgres_last(struct postgres *db);

static inline void
postgres_clear(PGresult **result)
{
    PQclear(*result);
    *result = NULL;
}

#define AUTO_RESULT __attribute__((cleanup(postgres_clear)))

#endif
