/* Calling CUDA: the runtime, the driver's functions, and their errors. */
#ifndef STF_GRAPH_DEVICE_CALLS_H
#define STF_GRAPH_DEVICE_CALLS_H

#include "lib/base/error.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

__attribute__((cold)) stf_status stfi_cuda_fail(struct stfi_error *error, const char *call,
                                                cudaError_t result);

static inline stf_status stfi_cuda_check(struct stfi_error *error, const char *call,
                                         cudaError_t result) {
    if (result == cudaSuccess)
        return STF_OK;
    const stf_status status = stfi_cuda_fail(error, call, result);
    return status != STF_OK ? status : STF_ERROR_CUDA;
}

/* STFI_CUDA(error, cudaFunction, arguments...) calls it and yields a status. */
#define STFI_CUDA(error, function, ...) stfi_cuda_check((error), #function, function(__VA_ARGS__))

/* For a call whose failure is not reported, such as a cleanup after an error that is already being
 * returned. Says whether it succeeded. */
static inline bool stfi_cuda_try(cudaError_t result) {
    return result == cudaSuccess;
}

/* For a series of calls that goes on after a failure: keeps the first. */
static inline void stfi_cuda_keep_first(stf_status *status, struct stfi_error *error,
                                        const char *call, cudaError_t result) {
    if (*status == STF_OK)
        *status = stfi_cuda_check(error, call, result);
}

/* The driver's functions, for what the runtime cannot do: it knows devices, and not CUDA contexts.
 * They are looked up at run time, so that a program starts where there is no driver. */

/* Each with the CUDA version whose form of it cuda.h declares. */
/* clang-format off */
#define STFI_DRIVER_FUNCTIONS(X) \
    X(cuCtxGetCurrent, 12040) X(cuCtxSetCurrent, 12040) X(cuCtxPushCurrent, 12040) \
    X(cuCtxPopCurrent, 12040) X(cuCtxGetDevice, 12040) X(cuCtxGetId, 12040) \
    X(cuCtxGetDevResource, 12040) X(cuCtxRecordEvent, 12050) X(cuStreamGetCtx, 12040) \
    X(cuStreamIsCapturing, 12040) X(cuThreadExchangeStreamCaptureMode, 12040) \
    X(cuGraphExecKernelNodeSetParams, 12040) X(cuGraphKernelNodeGetParams, 12040) \
    X(cuGraphAddKernelNode, 12040) X(cuGraphLaunch, 12040) X(cuLaunchKernelEx, 12040) \
    X(cuFuncGetAttribute, 12040) X(cuFuncSetAttribute, 12040) X(cuFuncGetParamInfo, 12040) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 12040) \
    X(cuMemFree, 12040) X(cuMemPoolDestroy, 12040) X(cuPointerGetAttribute, 12040)
/* clang-format on */

struct stfi_cuda_driver {
#define STFI_DECLARE(name, version) __typeof__(name) *name;
    STFI_DRIVER_FUNCTIONS(STFI_DECLARE)
#undef STFI_DECLARE

    /* The later form of cuStreamGetCtx. For a green context's stream it gives the primary one. */
    __typeof__(cuStreamGetCtx_v2) *cuStreamGetCtx_v2;
};

extern struct stfi_cuda_driver stfi_cuda_driver;

/* Comes before any use of them. It makes no CUDA context. */
stf_status stfi_cuda_driver_load(struct stfi_error *error);

/* The runtime numbers its errors as the driver does. */
#define STFI_DRIVER_CALL(function, ...) ((cudaError_t)stfi_cuda_driver.function(__VA_ARGS__))

/* As STFI_CUDA. */
#define STFI_DRIVER(error, function, ...)                                                          \
    stfi_cuda_check((error), #function, STFI_DRIVER_CALL(function, __VA_ARGS__))

#endif
