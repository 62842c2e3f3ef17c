/* The programs that this process has compiled or checked, or has found in the disk cache. They are
 * kept until it ends, for all its contexts and threads. */
#ifndef STF_GRAPH_JIT_PROGRAMS_H
#define STF_GRAPH_JIT_PROGRAMS_H

#include "graph/jit/nvrtc.h"
#include "lib/base/process.h"

#include <cuda_runtime_api.h>

struct stfi_image;

struct stfi_compiled {
    struct stfi_compiled *next;
    unsigned users; /* threads that have joined it */
    struct stfi_nvrtc_options options;
    char name[96];

    /* Held while compiling and loading, so a thread waits only for the program that it needs. */
    struct stfi_lock lock;
    bool is_done;
    bool from_disk;
    struct stfi_code_facts facts;
    struct stfi_image *image; /* NULL if only its syntax is checked */
    cudaKernel_t kernel;      /* NULL until a device needs it */
    char text[];
};

/* Finds or adds the program. One that is not done goes when its last user leaves. */
stf_status stfi_compiled_join(const struct stfi_program *program, int capability, bool syntax_only,
                              struct stfi_compiled **compiled, struct stfi_error *error);
void stfi_compiled_leave(struct stfi_compiled *compiled);

/* The caller of these holds the programs' locks. */

/* Makes it done, if the disk cache has it. */
void stfi_compiled_recall(struct stfi_compiled *compiled);

/* Compiles them as one translation unit, and puts them in the disk cache. They have equal options
 * and distinct names. */
stf_status stfi_compiled_make(struct stfi_compiled *const *unit, size_t count,
                              struct stfi_error *error);

/* Gives one that is done its kernel. */
stf_status stfi_compiled_load(struct stfi_compiled *compiled, struct stfi_error *error);

#endif
