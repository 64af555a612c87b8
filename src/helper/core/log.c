#include "helper/core/log.h"

#include <stdarg.h>
#include <stdio.h>

bool log_is_debugging;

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

void
log_line(enum log_level level, const char *format, ...)
{
    char line[sizeof diversion->line];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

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
