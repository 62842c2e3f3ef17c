/* Handing out the driver's functions. */
#include "driver.h"

#include "graph/device/calls.h"
#include "kernel.h"

#include <string.h>

static cudaError_t find_kernel(CUfunction function, void **kernel) {
    *kernel = sim_kernel_of_function(function);
    return cudaSuccess;
}

/* As sim_kernel_of_function, from outside the lock. */
static void *kernel_of(CUfunction function) {
    void *kernel = NULL;
    (void)SIM_RENAMED_CALL("cuFunction", SIM_CALL_UNSEEN, find_kernel(function, &kernel));
    return kernel;
}

static struct cudaKernelNodeParams for_runtime(const CUDA_KERNEL_NODE_PARAMS *params) {
    return (struct cudaKernelNodeParams){
        .func = params->func ? kernel_of(params->func) : params->kern,
        .gridDim = {params->gridDimX, params->gridDimY, params->gridDimZ},
        .blockDim = {params->blockDimX, params->blockDimY, params->blockDimZ},
        .sharedMemBytes = params->sharedMemBytes,
        .kernelParams = params->kernelParams,
        .extra = params->extra,
    };
}

/* These four are the runtime's under other names, and are counted and made to fail as those. */

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    return (CUresult)cudaGraphLaunch(hGraphExec, hStream);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra) {
    _Static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute), "they are alike");
    const cudaLaunchConfig_t alike = {
        .gridDim = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .blockDim = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .dynamicSmemBytes = config->sharedMemBytes,
        .stream = config->hStream,
        .attrs = (void *)config->attrs,
        .numAttrs = config->numAttrs,
    };
    const void *kernel = kernel_of(f); /* it also takes a cudaKernel_t as it is */
    return extra ? CUDA_ERROR_NOT_SUPPORTED
                 : (CUresult)cudaLaunchKernelExC(&alike, kernel ? kernel : f, kernelParams);
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    const struct cudaKernelNodeParams params = for_runtime(nodeParams);
    return (CUresult)cudaGraphAddKernelNode(phGraphNode, hGraph, dependencies, numDependencies,
                                            &params);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    const struct cudaKernelNodeParams params = for_runtime(nodeParams);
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
