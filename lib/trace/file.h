/* A file that the user has named. Writes do not fail one by one: the first failure is kept, stops
 * the rest, and is returned once by a flush or the close. Only the process that opened a file
 * writes to it: a child of fork drops what it writes, and what it found in the buffer. */
#ifndef STF_LIB_TRACE_FILE_H
#define STF_LIB_TRACE_FILE_H

#include "lib/base/error.h"

#include <stdio.h>

/* All zero is a closed file. */
struct stfi_file {
    FILE *stream;
    struct stfi_sink *sink; /* what the stream writes to, which must not move */
    char *name;             /* as the user gave it; in the sink's allocation */
    char *path;             /* with its number; likewise */
    unsigned long number;   /* 0 unless it is a regular file */
    int failure;            /* an errno */
    bool reported;
};

/* See stf/watch.h for the path that a name stands for. */
stf_status stfi_file_open(struct stfi_file *file, const char *name, struct stfi_error *error);

/* False for a closed file. */
bool stfi_file_is_inherited(const struct stfi_file *file);

/* Before the first write: empties it, and uses up its number. Takes a closed file too. */
void stfi_file_begin(struct stfi_file *file);

STFI_PRINTF(2) void stfi_file_print(struct stfi_file *file, const char *format, ...);
void stfi_file_write(struct stfi_file *file, const char *bytes, size_t size);

stf_status stfi_file_flush(struct stfi_file *file, struct stfi_error *error);

/* Takes a closed file too. */
stf_status stfi_file_close(struct stfi_file *file, struct stfi_error *error);

/* Putting names, sizes and times in a file. */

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
