/* A kernel that the library embeds. It is loaded on first use and then kept for the life of the
 * process, as loading and unloading can wait for every kernel on the device. */
#ifndef STF_GRAPH_BUILTIN_LIBRARY_H
#define STF_GRAPH_BUILTIN_LIBRARY_H

#include "graph/device/calls.h"

struct stfi_builtin {
    const void *image;
    const char *name;
    _Atomic(cudaKernel_t) kernel; /* NULL until it is loaded */
};

/* The kernel serves every device and CUDA context. */
stf_status stfi_builtin_load(struct stfi_builtin *builtin, cudaKernel_t *kernel,
                             struct stfi_error *error);

#endif
