/* Program text that is being written. */
#ifndef STF_LIB_LOOP_TEXT_H
#define STF_LIB_LOOP_TEXT_H

#include "lib/base/buffer.h"
#include "lib/base/error.h"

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
