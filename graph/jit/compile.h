/* Getting programs compiled: from the process's table, from the disk cache, or on several threads.
 * compile.c also defines the functions of lib/ir/program.h. */
#ifndef STF_GRAPH_JIT_COMPILE_H
#define STF_GRAPH_JIT_COMPILE_H

#include "lib/ir/program.h"

/* The program's kernel, as a cudaKernel_t. */
stf_status stfi_program_load(const struct stfi_program *program, int capability,
                             const void **kernel, struct stfi_error *error);

#endif
