#include "lib/base/buffer.h"

#include <stdint.h>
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
