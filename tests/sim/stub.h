/* How a kernel is described to the simulated runtime. The address of a sim_stub stands in for a
 * host stub: cudaGetKernel turns it into a cudaKernel_t, and cudaGetFuncBySymbol into a CUfunction.
 * No other call takes it. */
#ifndef STF_TESTS_SIM_STUB_H
#define STF_TESTS_SIM_STUB_H

#include <cuda_runtime_api.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIM_STUB_MAGIC 0x5354554273696D21U

struct sim_param {
    size_t size;
    size_t alignment;
    bool is_pointer; /* checked when the kernel runs, and replaced by one that the CPU can use */
};

struct sim_launch {
    dim3 grid, block;
    dim3 cluster; /* all 0 for none */
    size_t shared_bytes;
    int priority;
    bool cooperative;
    int device;
    const struct sim_context *context;
};

struct sim_stub {
    uint64_t magic;
    const char *name;
    const struct sim_param *params;
    size_t param_count;
    bool slow; /* runs as late as it can */

    /* Does the work of the whole grid. `args` points to each argument; they may be unaligned. */
    void (*run)(const struct sim_launch *launch, void *const *args);
};

#endif
