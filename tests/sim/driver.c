/* Handing out the driver's functions. */
#include "driver.h"

#include "graph/device/calls.h"

#include <string.h>

/* It is the runtime's under another name, and is counted and made to fail as that. */
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    const struct cudaKernelNodeParams params = {
        .func = nodeParams->kern,
        .gridDim = {nodeParams->gridDimX, nodeParams->gridDimY, nodeParams->gridDimZ},
        .blockDim = {nodeParams->blockDimX, nodeParams->blockDimY, nodeParams->blockDimZ},
        .sharedMemBytes = nodeParams->sharedMemBytes,
        .kernelParams = nodeParams->kernelParams,
    };
    return (CUresult)cudaGraphExecKernelNodeSetParams(hGraphExec, hNode, &params);
}

static cudaError_t find(const char *symbol, unsigned version, void **function) {
#define ENTRY(name, version) {#name, 0, (void (*)(void))(name)},
    static const struct {
        const char *name;
        unsigned since;
        void (*function)(void);
    } entries[] = {{"cuStreamGetCtx", 12050, (void (*)(void))cuStreamGetCtx_v2},
                   STFI_DRIVER_FUNCTIONS(ENTRY)};
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        if (strcmp(symbol, entries[i].name) == 0 && version >= entries[i].since) {
            memcpy(function, &entries[i].function, sizeof *function);
            return cudaSuccess;
        }
    }
    return sim_violate(cudaErrorNotSupported, "the simulated driver has no %s", symbol);
}

// NOLINTBEGIN(readability-non-const-parameter): CUDA's signature
cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned int cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus) {
    (void)flags, (void)driverStatus;
    return SIM_QUERY_CALL(find(symbol, cudaVersion, funcPtr));
}
// NOLINTEND(readability-non-const-parameter)
