/* Putting names, sizes and times in a file. */
#ifndef STF_LIB_WATCH_WORDING_H
#define STF_LIB_WATCH_WORDING_H

#include "lib/watch/file.h"

enum stfi_syntax {
    STFI_IN_LINE, /* of plain text */
    STFI_IN_DOT,  /* between the quotes of a label */
    STFI_IN_JSON  /* between the quotes of a string */
};

/* Writes any bytes so that they stay text. Control characters, and what is not UTF-8, become
 * U+FFFD.
 */
void stfi_write_escaped(struct stfi_file *file, enum stfi_syntax syntax, const char *text);

/* Returned by value, so that `.text` can be a printf argument. */
struct stfi_amount {
    char text[32];
};

struct stfi_amount stfi_bytes_text(uint64_t bytes);
struct stfi_amount stfi_time_text(double ns);

static inline const char *stfi_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

#endif
