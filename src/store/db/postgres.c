#include "store/db/postgres.h"

#include "confine/roots.h"
#include "protocol/jail.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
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

/* If `until_ms` comes before the deadline, it returns false and leaves the connection open. */
static bool
await_until(struct postgres *db, short events, int64_t until_ms)
{
    int64_t end_ms = until_ms < db->deadline_ms ? until_ms : db->deadline_ms;
    struct pollfd fds[] = {{.fd = PQsocket(db->link), .events = events}, {.fd = INHERITED_FD}};

    for (int64_t left; (left = end_ms - now_ms()) > 0;) {
        if (poll(fds, COUNT_OF(fds), left < INT_MAX ? (int)left : INT_MAX) < 0 && errno != EINTR)
            return give_up(db, POSTGRES_UNREACHABLE, strerror(errno));
        if (fds[1].revents)
            return give_up(db, POSTGRES_DISMISSED, "the answer is no longer wanted");
        if (fds[0].revents)
            return true;
    }
    if (end_ms == db->deadline_ms)
        give_up(db, POSTGRES_TIMED_OUT, "the server did not answer in time");
    return false;
}

/* libpq would print it in nginx's error log. */
static void
drop_notice(void *context, const PGresult *notice)
{
    (void)context;
    (void)notice;
}

static const char *
option_value(const PQconninfoOption *options, const char *keyword)
{
    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        if (option->val && strcmp(option->keyword, keyword) == 0)
            return option->val;
    }
    return "";
}

/* The item at `index` of a list with commas, or NO_BYTES. */
static struct span
list_item(const char *list, size_t index)
{
    for (; index > 0; index--) {
        list = strchr(list, ',');
        if (!list++)
            return NO_BYTES;
    }
    return (struct span){list, strcspn(list, ",")};
}

/* The place of the host that libpq is trying in its list, or -1. One port serves all hosts. */
static int
current_host(const PGconn *link, const PQconninfoOption *options)
{
    const char *ports = option_value(options, "port");

    for (size_t i = 0;; i++) {
        struct span name = list_item(option_value(options, "host"), i);
        struct span address = list_item(option_value(options, "hostaddr"), i);

        if (!name.data && !address.data)
            return -1;
        if (span_is(name.size > 0 ? name : address, PQhost(link)) &&
            (!strchr(ports, ',') || span_is(list_item(ports, i), PQport(link))))
            return (int)i;
    }
}

/* Starts to connect again, without one host. False if there is no other. */
static bool
drop_host(struct postgres *db, const PQconninfoOption *options, int host)
{
    const char *keywords[MAX_KEYWORDS + 4] = {"host", "hostaddr", "port"};
    const char *values[MAX_KEYWORDS + 4] = {0};
    struct buffer lists[3] = {0};
    size_t count = COUNT_OF(lists);

    if (host < 0 || !(strchr(option_value(options, "host"), ',') ||
                      strchr(option_value(options, "hostaddr"), ',')))
        return false;

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const char *list = option_value(options, keywords[i]);
        struct span item;

        for (int n = 0, kept = 0; (item = list_item(list, (size_t)n)).data; n++) {
            if (n != host || !strchr(list, ','))
                buffer_printf(&lists[i], "%s%.*s", kept++ ? "," : "", (int)item.size, item.data);
        }
        values[i] = buffer_string(&lists[i]);
    }

    for (const PQconninfoOption *option = options; option->keyword; option++) {
        const char *keyword = option->keyword;

        if (count < COUNT_OF(keywords) - 1 && strncmp(keyword, "host", 4) != 0 &&
            strcmp(keyword, "port") != 0) {
            keywords[count] = keyword;
            values[count++] = option->val;
        }
    }

    postgres_close(db);
    if (!lists[0].failed && !lists[1].failed && !lists[2].failed)
        db->link = PQconnectStartParams(keywords, values, 0);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        buffer_free(&lists[i]);
    return true;
}

static void
free_options(PQconninfoOption **options)
{
    PQconninfoFree(*options);
}

/*
 * libpq leaves connect_timeout to whoever polls, and cannot be told to go on to the next host.
 * Returns false with the connection open if it has begun again without a host that was silent.
 */
static bool
poll_hosts(struct postgres *db)
{
    __attribute__((cleanup(free_options))) PQconninfoOption *options = PQconninfo(db->link);
    int64_t patience_ms = (int)strtol(option_value(options, "connect_timeout"), NULL, 10) * 1000LL;
    int64_t since_ms = now_ms();
    int host = -1;

    PQsetNoticeReceiver(db->link, drop_notice, NULL);
    for (PostgresPollingStatusType step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;
         step = PQconnectPoll(db->link)) {
        if (step == PGRES_POLLING_FAILED || PQstatus(db->link) == CONNECTION_BAD)
            return lose(db);

        if (host != current_host(db->link, options)) {
            host = current_host(db->link, options);
            since_ms = now_ms();
        }

        if (await_until(db, step == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                        patience_ms > 0 ? since_ms + patience_ms : INT64_MAX))
            continue;
        if (db->link && !drop_host(db, options, host))
            give_up(db, POSTGRES_UNREACHABLE, "the server did not answer within connect_timeout");
        return false;
    }
    return true;
}

static bool
finish_connecting(struct postgres *db)
{
    while (!poll_hosts(db)) {
        if (!db->link)
            return db->failure ? false : lose(db);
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
        if (PQisBusy(db->link) && !await_until(db, unsent ? POLLIN | POLLOUT : POLLIN, INT64_MAX))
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
