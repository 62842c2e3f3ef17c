/* The one place where CUDA's errors become the library's. */
#ifndef STF_GRAPH_DEVICE_CHECK_H
#define STF_GRAPH_DEVICE_CHECK_H

#include "lib/base/error.h"

#include <cuda_runtime_api.h>

/* Sets the error, and clears the runtime's last error, which the caller may share. */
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

/* For a call whose failure changes nothing for its caller, such as a cleanup after an error that is
 * already being returned. Says whether it succeeded. */
static inline bool stfi_cuda_try(cudaError_t result) {
    if (result != cudaSuccess)
        (void)cudaGetLastError();
    return result == cudaSuccess;
}

/* For a query, when a failure can count as not ready. */
static inline bool stfi_cuda_is_ready(cudaError_t result) {
    return result != cudaErrorNotReady && stfi_cuda_try(result);
}

/* For a series of calls that goes on after a failure: keeps the first. */
#define STFI_CUDA_ANYWAY(status, error, function, ...)                                             \
    stfi_cuda_keep_first((status), (error), #function, function(__VA_ARGS__))

static inline void stfi_cuda_keep_first(stf_status *status, struct stfi_error *error,
                                        const char *call, cudaError_t result) {
    if (*status == STF_OK)
        *status = stfi_cuda_check(error, call, result);
    else
        (void)stfi_cuda_try(result);
}

#endif
