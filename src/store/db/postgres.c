#include "store/db/postgres.h"

#include "confine/roots.h"
#include "protocol/jail.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define MAX_KEYWORDS   64
#define MAX_GROWTH     ((size_t)128 * 1024 * 1024)
#define CANCEL_SECONDS 5

static int64_t
now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void
postgres_allow(struct postgres *db, int64_t timeout_ms)
{
    *db = (struct postgres){
        .link = db->link,
        .deadline_ms = now_ms() + timeout_ms,
        .max_mapped = mallinfo2().hblkhd + MAX_GROWTH,
    };
}

void
postgres_close(struct postgres *db)
{
    PQfinish(db->link);
    db->link = NULL;
}

/* PQcancel() waits for the server without a limit, so a child that nobody waits for calls it. */
void
postgres_abandon(struct postgres *db)
{
    PGcancel *request = PQstatus(db->link) == CONNECTION_OK ? PQgetCancel(db->link) : NULL;

    signal(SIGCHLD, SIG_IGN);
    if (request && fork() == 0) {
        char ignored[256];

        closefrom(INHERITED_FD);
        alarm(CANCEL_SECONDS);
        _exit(!PQcancel(request, ignored, sizeof ignored));
    }
    PQfreeCancel(request);
    postgres_close(db);
}

static void
note(struct postgres *db, enum postgres_failure failure, const char *why)
{
    const char *password = db->link ? PQpass(db->link) : "";
    size_t hidden = strlen(password), size = 0;

    for (; *why && size < sizeof db->why - 1; why++) {
        if (hidden > 0 && strncmp(why, password, hidden) == 0) {
            db->why[size++] = '*';
            why += hidden - 1;
        } else if ((unsigned char)*why > ' ') {
            db->why[size++] = *why;
        } else if (size > 0 && db->why[size - 1] != ' ') {
            db->why[size++] = ' ';
        }
    }
    db->why[size - (size > 0 && db->why[size - 1] == ' ')] = '\0';
    db->failure = failure;
}

static bool
give_up(struct postgres *db, enum postgres_failure failure, const char *why)
{
    note(db, failure, why);
    postgres_abandon(db);
    return false;
}

static bool
lose(struct postgres *db)
{
    return give_up(db, POSTGRES_UNREACHABLE, PQerrorMessage(db->link));
}

static bool
await(struct postgres *db, short events)
{
    struct pollfd fds[] = {{.fd = PQsocket(db->link), .events = events}, {.fd = INHERITED_FD}};

    for (int64_t left; (left = db->deadline_ms - now_ms()) > 0;) {
        if (poll(fds, COUNT_OF(fds), left < INT_MAX ? (int)left : INT_MAX) < 0 && errno != EINTR)
            return give_up(db, POSTGRES_UNREACHABLE, strerror(errno));
        if (fds[1].revents)
            return give_up(db, POSTGRES_DISMISSED, "the answer is no longer wanted");
        if (fds[0].revents)
            return true;
    }
    return give_up(db, POSTGRES_TIMED_OUT, "the server did not answer in time");
}

/* libpq would print it in nginx's error log. */
static void
drop_notice(void *context, const PGresult *notice)
{
    (void)context;
    (void)notice;
}

static bool
finish_connecting(struct postgres *db)
{
    PostgresPollingStatusType step = PGRES_POLLING_WRITING;

    PQsetNoticeReceiver(db->link, drop_notice, NULL);
    while (step != PGRES_POLLING_OK) {
        if (step == PGRES_POLLING_FAILED || PQstatus(db->link) == CONNECTION_BAD)
            return lose(db);
        if (!await(db, step == PGRES_POLLING_READING ? POLLIN : POLLOUT))
            return false;
        step = PQconnectPoll(db->link);
    }
    return PQsetnonblocking(db->link, 1) == 0 || lose(db);
}

bool
postgres_connect(struct postgres *db, const char *const *keywords, const char *const *values)
{
    const char *all_keywords[MAX_KEYWORDS + 3] = {"fallback_application_name"};
    const char *all_values[MAX_KEYWORDS + 3] = {"nginx-miniapp"};
    size_t count = 1;

    postgres_close(db);
    for (; *keywords; count++) {
        if (count > MAX_KEYWORDS)
            return give_up(db, POSTGRES_UNREACHABLE, "too many connection options");
        if (roots_are_set() && strcmp(*keywords, "sslkeylogfile") == 0)
            return give_up(db, POSTGRES_UNREACHABLE, "--mount-root rules out sslkeylogfile");
        all_keywords[count] = *keywords++;
        all_values[count] = *values++;
    }
    all_keywords[count] = "client_encoding";
    all_values[count] = "UTF8";

    db->link = PQconnectStartParams(all_keywords, all_values, 0);
    return finish_connecting(db);
}

/* An unescaped '@' or '/' spills a password into these, which libpq quotes in its errors. */
static bool
may_hold_password(const PQconninfoOption *option)
{
    return option->val[0] && strchr(option->val + 1, '@') &&
           (strcmp(option->keyword, "host") == 0 || strcmp(option->keyword, "port") == 0 ||
            strcmp(option->keyword, "dbname") == 0);
}

bool
postgres_connect_uri(struct postgres *db, const char *uri)
{
    const char *keywords[MAX_KEYWORDS + 1] = {0}, *values[MAX_KEYWORDS + 1] = {0};
    PQconninfoOption *options = PQconninfoParse(uri, NULL); /* its message quotes the URI */
    bool spilled = false;
    size_t count = 0;

    if (!options)
        return give_up(db, POSTGRES_UNREACHABLE, "the URI is malformed");

    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (option->val && count < MAX_KEYWORDS) {
            spilled |= may_hold_password(option);
            keywords[count] = option->keyword;
            values[count++] = option->val;
        }
    }

    bool connected = postgres_connect(db, keywords, values);
    if (!connected && spilled)
        note(db, db->failure, "cannot connect; percent-encode any '@' or '/' in the password");
    PQconninfoFree(options);
    return connected;
}

/* A server has nothing to say to an idle client but goodbye. */
bool
postgres_is_open(struct postgres *db)
{
    struct pollfd server = {.fd = PQsocket(db->link), .events = POLLIN};

    if (server.fd < 0 || poll(&server, 1, 0) != 0)
        postgres_close(db);
    return db->link != NULL;
}

bool
postgres_sent(struct postgres *db, int sent)
{
    return sent || (db->link && lose(db));
}

bool
postgres_send(struct postgres *db, const char *sql, int count, const char *const *values)
{
    return postgres_sent(db, PQsendQueryParams(db->link, sql, count, NULL, values, NULL, NULL, 0));
}

/*
 * libpq takes messages of any size and has no setting against it. It does make room for a whole
 * message as soon as it has the header, which malloc's accounts show before the bytes arrive.
 */
static bool
await_result(struct postgres *db)
{
    while (PQisBusy(db->link)) {
        int unsent = PQflush(db->link);

        if (unsent < 0)
            return lose(db);
        if (mallinfo2().hblkhd > db->max_mapped)
            return give_up(db, POSTGRES_TOO_LARGE, "a row is too large");

        /* Flushing may have read the answer. */
        if (PQisBusy(db->link) && !await(db, unsent ? POLLIN | POLLOUT : POLLIN))
            return false;
        if (!PQconsumeInput(db->link))
            return lose(db);
    }
    return true;
}

bool
postgres_next(struct postgres *db, PGresult **result)
{
    *result = NULL;
    if (!db->link || !await_result(db))
        return false;

    *result = PQgetResult(db->link);
    if (!*result || PQresultStatus(*result) != PGRES_FATAL_ERROR)
        return true;

    const char *severity = PQresultErrorField(*result, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *sqlstate = PQresultErrorField(*result, PG_DIAG_SQLSTATE);
    if (!severity || !sqlstate || strcmp(severity, "ERROR") != 0) {
        give_up(db, POSTGRES_UNREACHABLE, PQresultErrorMessage(*result));
        postgres_clear(result);
        return false;
    }

    const char *message = PQresultErrorField(*result, PG_DIAG_MESSAGE_PRIMARY);
    note(db, POSTGRES_REFUSED, message ? message : sqlstate);
    snprintf(db->sqlstate, sizeof db->sqlstate, "%s", sqlstate);
    return true;
}

PGresult *
postgres_last(struct postgres *db)
{
    PGresult *last = NULL;

    for (PGresult *result; postgres_next(db, &result); last = result) {
        if (!result)
            return last;
        PQclear(last);
    }
    PQclear(last);
    return NULL;
}

PGresult *
postgres_execute(struct postgres *db, const char *sql, int count, const char *const *values)
{
    PGresult *result = postgres_send(db, sql, count, values) ? postgres_last(db) : NULL;

    if (result && PQresultStatus(result) == PGRES_FATAL_ERROR)
        postgres_clear(&result);
    return result;
}
