/* The system's C compiler, which runs as a child process and with no shell. */
#ifndef STF_LIB_LOOP_HOST_COMPILER_H
#define STF_LIB_LOOP_HOST_COMPILER_H

#include "lib/base/scratch_folder.h"

struct stfi_host_compiler {
    struct stfi_path command; /* words with blanks between them, such as "ccache gcc" */
    struct stfi_path program; /* the file of the first word */
    int64_t size, time;       /* of that file */
};

struct stfi_host_options {
    uint64_t dialect; /* see stf/loop_dialect.h */
    bool cpp_math;
};

/* It is STF_CC, or else CC, or else cc. Gives STF_ERROR_NO_HOST_VERSION if that does not exist. */
stf_status stfi_host_compiler_find(struct stfi_host_compiler *compiler, struct stfi_error *error);

/* Appends all that the code depends on besides its source. */
void stfi_host_compiler_describe(const struct stfi_host_compiler *compiler,
                                 struct stfi_host_options options, struct stfi_text *text);

/* Makes a shared object. It tries C and then C++, or with cpp_math the other way round. The caller
 * frees the object, also after a failure. */
stf_status stfi_host_compile(const struct stfi_host_compiler *compiler,
                             struct stfi_host_options options, const char *source,
                             struct stfi_buffer *object, struct stfi_error *error);

#endif
