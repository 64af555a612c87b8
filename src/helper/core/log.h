#ifndef MINIAPP_HELPER_CORE_LOG_H
#define MINIAPP_HELPER_CORE_LOG_H

#include "base/span.h"
#include "protocol/frame.h"

/* A line for which `send` returns false goes to standard error. */
void log_set_handler(bool (*send)(enum log_level level, struct span line));

/* To nginx's error log through a worker, so that it follows rotation; else to standard error. */
void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For each change of state. The arguments are evaluated only if nginx has a debug log. */
/* For a cause that each retry meets again: the same line is logged once a minute, or after a
 * reload. */
void log_lasting_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_forget_errors(void);

#define log_debug(...) (log_is_debugging ? log_line(LEVEL_DEBUG, __VA_ARGS__) : (void)0)

extern bool log_is_debugging;

/* A subtask cannot reach a worker, so it leaves its last line where the helper will find it. */
struct log_note {
    enum log_level level;
    char line[1500];
};

void log_divert(struct log_note *note);

#endif
