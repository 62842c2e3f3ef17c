/* NVRTC. It is loaded on first use, so a program without loops neither needs it nor waits for it.
 * Threads may compile at the same time. */
#ifndef STF_GRAPH_JIT_NVRTC_H
#define STF_GRAPH_JIT_NVRTC_H

#include "lib/ir/program.h"

#define STFI_FORKED_WHILE_COMPILING                                                                \
    "this process cannot compile, as it was forked while another thread was compiling"

/* Compiles for a compute capability, such as 90. The image is a cubin, or PTX for a device that is
 * newer than NVRTC, and is the caller's to free. */
stf_status stfi_nvrtc_compile(const struct stfi_program *program, int capability, void **image,
                              struct stfi_error *error);

#endif
