/* Reading and writing data between two tasks of a serial run, when no work is queued. */
#ifndef STF_LIB_CHECK_CONTENTS_H
#define STF_LIB_CHECK_CONTENTS_H

#include "lib/exec/backend.h"

/* A datum's copy at one place. It has elements. */
struct stfi_contents {
    void *memory;
    enum stfi_place place;
    const struct stfi_layout *layout;
};

/* Appends its elements, packed with the first index fastest. */
stf_status stfi_contents_read(struct stfi_backend *backend, struct stfi_contents contents,
                              struct stfi_buffer *elements);

/* From host memory with the same layout. Leaves the gaps alone. */
stf_status stfi_contents_write(struct stfi_backend *backend, struct stfi_contents contents,
                               const void *source);

/* Zeroes its gaps too. */
stf_status stfi_contents_zero(struct stfi_backend *backend, struct stfi_contents contents);

#endif
