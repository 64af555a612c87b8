/*
 * A growing string of bytes; all zeroes is an empty one. A failed allocation sticks and later
 * writes are dropped, so that a writer checks once, at the end.
 */

#ifndef MINIAPP_BASE_BUFFER_H
#define MINIAPP_BASE_BUFFER_H

#include "base/span.h"

#include <stdarg.h>

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

/* Room for `size` more bytes, or NULL. The caller adds what it wrote to buffer->size. */
char *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, struct span bytes);
void buffer_add_byte(struct buffer *buffer, char byte);
void buffer_add_string(struct buffer *buffer, const char *string);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* The contents, followed by a NUL that is not counted; "" after a failure. */
const char *buffer_string(struct buffer *buffer);

/* Leaves the buffer empty and usable. */
void buffer_free(struct buffer *buffer);

static inline struct span
buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer->data, buffer->size};
}

/* Hands the contents to a new owner. */
static inline struct buffer
buffer_take(struct buffer *buffer)
{
    struct buffer taken = *buffer;

    *buffer = (struct buffer){0};
    return taken;
}

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

#endif
