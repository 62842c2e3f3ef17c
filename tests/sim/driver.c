/* The driver's functions that the runtime hands out. Each is the runtime's own under another name,
 * and is counted and made to fail as that. */
#include "call.h"

#include <cuda.h>
#include <string.h>

static CUresult set_kernel(CUgraphExec executable, CUgraphNode node,
                           const CUDA_KERNEL_NODE_PARAMS *from) {
    const struct cudaKernelNodeParams params = {
        .func = from->kern,
        .gridDim = {from->gridDimX, from->gridDimY, from->gridDimZ},
        .blockDim = {from->blockDimX, from->blockDimY, from->blockDimZ},
        .sharedMemBytes = from->sharedMemBytes,
        .kernelParams = from->kernelParams,
    };
    const cudaError_t result = cudaGraphExecKernelNodeSetParams(executable, node, &params);
    if (result != cudaSuccess)
        (void)cudaGetLastError(); /* the driver has none */
    return (CUresult)result;
}

static cudaError_t find(const char *symbol, void **function) {
    __typeof__(cuGraphExecKernelNodeSetParams) *const setter = set_kernel;
    if (strcmp(symbol, "cuGraphExecKernelNodeSetParams") != 0)
        return sim_violate(cudaErrorNotSupported, "the simulated driver has no %s", symbol);
    memcpy(function, &setter, sizeof setter);
    return cudaSuccess;
}

// NOLINTBEGIN(readability-non-const-parameter): CUDA's signature
cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned int cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus) {
    (void)cudaVersion, (void)flags, (void)driverStatus;
    return SIM_CALL(find(symbol, funcPtr));
}
// NOLINTEND(readability-non-const-parameter)
