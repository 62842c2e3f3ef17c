/* The programs that this process has compiled. They are kept until it ends, for all its contexts
 * and threads. */
#ifndef STF_GRAPH_JIT_PROGRAMS_H
#define STF_GRAPH_JIT_PROGRAMS_H

#include "graph/device/device.h"
#include "lib/ir/program.h"

/* The program's kernel, as a cudaKernel_t. */
stf_status stfi_program_load(const struct stfi_device *device, const struct stfi_program *program,
                             const void **kernel);

#endif
