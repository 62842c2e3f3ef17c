/* NVRTC. It is loaded on first use, so a program without loops neither needs it nor waits for it.
 * Threads may compile at the same time. */
#ifndef STF_GRAPH_JIT_NVRTC_H
#define STF_GRAPH_JIT_NVRTC_H

#include "lib/base/buffer.h"
#include "lib/ir/program.h"

#define STFI_FORKED_WHILE_COMPILING                                                                \
    "this process cannot compile, as it was forked while another thread was compiling"

#define STFI_HAS_SHUT_DOWN "NVRTC has shut down, as the process is ending"

/* What a translation unit is compiled for. It has no padding. */
struct stfi_nvrtc_options {
    int capability; /* such as 90 */
    uint8_t arithmetic;
    bool cpp20;
    bool syntax_only;
    bool unused;
};

/* A cubin, or PTX for a device that is newer than NVRTC, after `lead` bytes that are the caller's.
 */
struct stfi_nvrtc_output {
    size_t lead;
    unsigned char *block; /* to free, as is the log */
    size_t size;          /* of the image */
    char *log;            /* with what ptxas says about each kernel */
};

/* With `syntax_only` there is no output. */
stf_status stfi_nvrtc_compile(const char *text, struct stfi_nvrtc_options options,
                              struct stfi_nvrtc_output *output, struct stfi_error *error);

/* Appends all that the output depends on, besides the text. It need not load NVRTC. */
stf_status stfi_nvrtc_describe(struct stfi_nvrtc_options options, struct stfi_text *key,
                               struct stfi_error *error);

#endif
