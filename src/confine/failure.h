/*
 * Set-up fails closed: the first step that goes wrong ends the process. The reason travels as
 * FRAME_FAILED on a socket of its own, apart from any program's output.
 */

#ifndef MINIAPP_CONFINE_FAILURE_H
#define MINIAPP_CONFINE_FAILURE_H

#include <stdbool.h>

void fail_to(int socket);

/* "cannot " and the message, then errno's text unless it is 0. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define must(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

#endif
