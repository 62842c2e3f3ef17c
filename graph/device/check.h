/* The one place where CUDA's errors become the library's. The library has a private copy of the
 * CUDA runtime, so a call that fails here leaves the caller's cudaGetLastError as it was. */
#ifndef STF_GRAPH_DEVICE_CHECK_H
#define STF_GRAPH_DEVICE_CHECK_H

#include "lib/base/error.h"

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

#endif
