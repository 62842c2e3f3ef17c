#include "lib/loop/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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
