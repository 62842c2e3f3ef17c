/* A growable run of bytes. Emptying it keeps its memory, so a warm loop allocates nothing. */
#ifndef STF_LIB_BASE_BUFFER_H
#define STF_LIB_BASE_BUFFER_H

#include "lib/base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* All zero is an empty buffer. */
struct stfi_buffer {
    void *bytes;
    size_t size;
    size_t capacity;
};

/* Makes room for `extra` more bytes, and makes `bytes` non-null. On failure nothing changes. */
bool stfi_buffer_reserve(struct stfi_buffer *buffer, size_t extra);

/* Appends a copy of the bytes. On failure nothing changes. */
bool stfi_buffer_append(struct stfi_buffer *buffer, const void *bytes, size_t size);

/* Replaces the contents with a string and its terminator. On failure nothing changes. */
bool stfi_buffer_set_text(struct stfi_buffer *buffer, const char *text);

void stfi_buffer_free(struct stfi_buffer *buffer);

/* Appends `extra` uninitialised bytes and returns them, or NULL. Earlier bytes may move. */
static inline void *stfi_buffer_extend(struct stfi_buffer *buffer, size_t extra) {
    if (__builtin_expect(extra >= buffer->capacity - buffer->size, 0) &&
        !stfi_buffer_reserve(buffer, extra))
        return NULL;
    void *start = (unsigned char *)buffer->bytes + buffer->size;
    buffer->size += extra;
    return start;
}

/* Text that is being written. */

/* All zero is an empty text. Once written to, the buffer has a terminator past its size. Running
 * out of memory sets `failed`, so that a writer checks once, at its end. */
struct stfi_text {
    struct stfi_buffer buffer;
    bool failed;
};

void stfi_text_add(struct stfi_text *text, const char *characters, size_t count);

STFI_PRINTF(2) void stfi_text_print(struct stfi_text *text, const char *format, ...);

/* Moves the last `count` characters to a position before them. */
void stfi_text_move_tail(struct stfi_text *text, size_t count, size_t position);

#endif
