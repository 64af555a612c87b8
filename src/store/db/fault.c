#include "store/db/fault.h"

#include "store/db/worker.h"

#include <stdio.h>
#include <time.h>

#define MAX_SENTENCE 512

static int64_t deadline;
static enum db_fault first_fault;
static char first_error[MAX_SENTENCE];

static int64_t
now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

void
db_allow(int64_t milliseconds)
{
    deadline = now() + milliseconds;
}

int64_t
db_milliseconds_left(void)
{
    int64_t left = deadline - now();

    return left > 0 ? left : 0;
}

bool
db_fail(enum db_fault fault, const char *sentence, const char *detail)
{
    if (first_fault != DB_NO_FAULT)
        return false;

    first_fault = fault;
    snprintf(first_error, sizeof first_error, "%s", sentence);
    if (fault != DB_DUPLICATE && !worker_is_stopped())
        worker_log(LEVEL_ERROR, "miniapp_store: %s", detail ? detail : sentence);
    return false;
}

bool
db_fail_for_memory(void)
{
    return db_fail(DB_FAILED, "A store process ran out of memory.", NULL);
}

bool
db_fail_openly(const char *message)
{
    char sentence[MAX_SENTENCE];

    snprintf(sentence, sizeof sentence, "The store failed: %s.", message);
    return db_fail(DB_FAILED, sentence, message);
}

enum db_fault
db_fault(void)
{
    return first_fault;
}

const char *
db_error(void)
{
    return first_fault == DB_NO_FAULT ? DB_SAY_FAILED : first_error;
}

void
db_forget_fault(void)
{
    first_fault = DB_NO_FAULT;
}
