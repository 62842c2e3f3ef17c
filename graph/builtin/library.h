/* A kernel that the library embeds, loaded on first use. */
#ifndef STF_GRAPH_BUILTIN_LIBRARY_H
#define STF_GRAPH_BUILTIN_LIBRARY_H

#include "graph/device/check.h"

/* All zero is one that has not been loaded. */
struct stfi_builtin {
    cudaLibrary_t library;
    cudaKernel_t kernel;
};

/* Does nothing if it is loaded. */
stf_status stfi_builtin_load(struct stfi_builtin *builtin, const void *image, const char *name,
                             struct stfi_error *error);

/* Follows a wait, and keeps the first failure in *status. */
void stfi_builtin_unload(struct stfi_builtin *builtin, stf_status *status,
                         struct stfi_error *error);

#endif
