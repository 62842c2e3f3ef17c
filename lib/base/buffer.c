#include "lib/base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool stfi_buffer_reserve(struct stfi_buffer *buffer, size_t extra) {
    if (extra < buffer->capacity - buffer->size)
        return true;
    if (extra > SIZE_MAX / 4 - buffer->size)
        return false;
    size_t capacity = buffer->capacity ? buffer->capacity * 2 : 256;
    if (capacity <= buffer->size + extra)
        capacity = buffer->size + extra + 1;
    void *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

bool stfi_buffer_append(struct stfi_buffer *buffer, const void *bytes, size_t size) {
    void *end = stfi_buffer_extend(buffer, size);
    if (end && size != 0)
        memcpy(end, bytes, size);
    return end != NULL;
}

bool stfi_buffer_set_text(struct stfi_buffer *buffer, const char *text) {
    const size_t size = strlen(text) + 1;
    if (!stfi_buffer_reserve(buffer, size > buffer->size ? size - buffer->size : 0))
        return false;
    memcpy(buffer->bytes, text, size);
    buffer->size = size;
    return true;
}

void stfi_buffer_free(struct stfi_buffer *buffer) {
    free(buffer->bytes);
    *buffer = (struct stfi_buffer){0};
}

static char *extend(struct stfi_text *text, size_t count) {
    char *start = text->failed ? NULL : stfi_buffer_extend(&text->buffer, count + 1);
    text->failed = !start;
    if (start) {
        start[count] = '\0';
        text->buffer.size--;
    }
    return start;
}

void stfi_text_add(struct stfi_text *text, const char *characters, size_t count) {
    char *start = extend(text, count);
    if (start)
        memcpy(start, characters, count);
}

void stfi_text_print(struct stfi_text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int count = vsnprintf(NULL, 0, format, args);
    va_end(args);
    text->failed |= count < 0;
    char *start = extend(text, (size_t)count);
    if (!start)
        return;
    va_start(args, format);
    (void)vsnprintf(start, (size_t)count + 1, format, args);
    va_end(args);
}

static void reverse(char *first, char *end) {
    for (; end - first > 1; first++) {
        const char kept = *--end;
        *end = *first;
        *first = kept;
    }
}

void stfi_text_move_tail(struct stfi_text *text, size_t count, size_t position) {
    if (text->failed)
        return;
    char *first = (char *)text->buffer.bytes + position;
    char *end = (char *)text->buffer.bytes + text->buffer.size;
    reverse(first, end);
    reverse(first, first + count);
    reverse(first + count, end);
}
