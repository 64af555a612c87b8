#include "helper/log.h"

#include "helper/link.h"

#include <stdio.h>

#define MAX_LINE 1500

void
log_line(enum log_level level, const char *format, ...)
{
    char line[MAX_LINE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    /* Parts come from clients and guests, who must not start a line of their own. */
    for (char *at = line; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = ' ';
    }

    if (!link_log(level, span_of(line)) && level < LEVEL_INFO)
        fprintf(stderr, "miniappd: %s\n", line);
}
