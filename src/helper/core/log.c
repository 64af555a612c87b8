#include "helper/core/log.h"

#include "helper/core/loop.h"

#include <stdarg.h>
#include <stdio.h>

#define REPEAT_MS 60000

bool log_is_debugging;

static struct {
    uint64_t hash;
    uint64_t until_us;
} recent[64];

static struct log_note *diversion;
static bool (*handler)(enum log_level level, struct span line);

void
log_set_handler(bool (*send)(enum log_level level, struct span line))
{
    handler = send;
}

void
log_divert(struct log_note *note)
{
    diversion = note;
}

static void
send_line(enum log_level level, char *line)
{
    /* Parts come from clients and guests, who must not start a line of their own. */
    for (char *at = line; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = ' ';
    }

    if (diversion) {
        diversion->level = level;
        memcpy(diversion->line, line, strlen(line) + 1);
    } else if (!(handler && handler(level, span_of(line))) && level < LEVEL_INFO) {
        fprintf(stderr, "miniappd: %s\n", line);
    }
}

void
log_line(enum log_level level, const char *format, ...)
{
    char line[sizeof diversion->line];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    send_line(level, line);
}

void
log_lasting_error(const char *format, ...)
{
    char line[sizeof diversion->line];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    uint64_t hash = span_hash(span_of(line));
    size_t slot = hash % COUNT_OF(recent);

    if (recent[slot].hash == hash && now_us() < recent[slot].until_us)
        return;
    recent[slot].hash = hash;
    recent[slot].until_us = now_us() + REPEAT_MS * US_PER_MS;
    send_line(LEVEL_ERROR, line);
}

void
log_forget_errors(void)
{
    memset(recent, 0, sizeof recent);
}
