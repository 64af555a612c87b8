#include "base/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_CAPACITY 64
#define MAX_CAPACITY   (SIZE_MAX / 4)

/* Leaves a byte to spare, so that buffer_string() seldom has to move the contents. */
static bool
grow(struct buffer *buffer, size_t size)
{
    if (size > MAX_CAPACITY || buffer->size + size > MAX_CAPACITY)
        return false;

    size_t capacity = buffer->capacity ? buffer->capacity * 2 : FIRST_CAPACITY;
    if (capacity <= buffer->size + size)
        capacity = buffer->size + size + 1;

    char *data = realloc(buffer->data, capacity);
    if (!data)
        return false;

    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

char *
buffer_reserve(struct buffer *buffer, size_t size)
{
    if (buffer->failed)
        return NULL;

    if ((!buffer->data || size > buffer->capacity - buffer->size) && !grow(buffer, size)) {
        buffer->failed = true;
        return NULL;
    }
    return buffer->data + buffer->size;
}

void
buffer_add(struct buffer *buffer, struct span bytes)
{
    char *room = bytes.size ? buffer_reserve(buffer, bytes.size) : NULL;

    if (room) {
        memcpy(room, bytes.data, bytes.size);
        buffer->size += bytes.size;
    }
}

void
buffer_add_byte(struct buffer *buffer, char byte)
{
    char *room = buffer_reserve(buffer, 1);

    if (room) {
        *room = byte;
        buffer->size++;
    }
}

void
buffer_add_string(struct buffer *buffer, const char *string)
{
    buffer_add(buffer, span_of(string));
}

void
buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void
buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    char *text;
    int length = vasprintf(&text, format, arguments);

    if (length < 0) {
        buffer->failed = true;
        return;
    }
    buffer_add(buffer, (struct span){text, (size_t)length});
    free(text);
}

const char *
buffer_string(struct buffer *buffer)
{
    char *end = buffer_reserve(buffer, 1);

    if (!end)
        return "";

    *end = '\0';
    return buffer->data;
}

void
buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
