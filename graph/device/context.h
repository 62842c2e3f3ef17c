/* The CUDA context that a back end lives in: a device's primary context, one made by the driver
 * API, or a green context. It is chosen once, and is current only between enter and leave. */
#ifndef STF_GRAPH_DEVICE_CONTEXT_H
#define STF_GRAPH_DEVICE_CONTEXT_H

#include "graph/device/calls.h"

#include <stf/context.h>

struct stfi_cuda_context {
    CUcontext handle;
    unsigned long long id; /* a reset keeps the handle, and changes this */
    int ordinal;
    unsigned fork_count;

    /* Why it is gone, or cudaSuccess. The driver can crash on a handle that came from a lost
     * context, so none may be passed to CUDA again. */
    cudaError_t loss;

    /* Between enter and leave, which nest. */
    unsigned depth;
    CUcontext callers; /* may be NULL */
    CUstreamCaptureMode callers_mode;
};

/* That of the params' stream. Without one, the thread's current context if it is on the wanted
 * device, and otherwise that device's primary one. No other device is touched. */
stf_status stfi_cuda_context_find(struct stfi_cuda_context *context,
                                  const stf_context_params *params, struct stfi_error *error);

static inline bool stfi_cuda_context_equals(const struct stfi_cuda_context *a,
                                            const struct stfi_cuda_context *b) {
    return a->id == b->id && a->fork_count == b->fork_count;
}

/* Notes whether it has been lost, and returns that. */
bool stfi_cuda_context_is_lost(struct stfi_cuda_context *context);

/* The error for a context that is. Only destroying data and contexts is left to do. */
stf_status stfi_cuda_context_fail(const struct stfi_cuda_context *context,
                                  struct stfi_error *error);

/* Entering also relaxes the thread's capture mode. Otherwise a wait or an allocation here would
 * fail, and would end any capture that another thread has begun in CUDA's default mode. */
stf_status stfi_cuda_context_enter(struct stfi_cuda_context *context, struct stfi_error *error);
void stfi_cuda_context_leave(struct stfi_cuda_context *context);

/* For a call that is made without entering. The first returns what the second takes. */
CUstreamCaptureMode stfi_capture_mode_relax(void);
void stfi_capture_mode_restore(CUstreamCaptureMode mode);

/* For a few calls in another context. Popping fails only once CUDA has shut down. */
static inline stf_status stfi_cuda_push(CUcontext handle, struct stfi_error *error) {
    return STFI_DRIVER(error, cuCtxPushCurrent, handle);
}

static inline void stfi_cuda_pop(void) {
    CUcontext popped = NULL;
    (void)STFI_DRIVER_CALL(cuCtxPopCurrent, &popped);
}

stf_status stfi_cuda_ordinal_of(CUcontext handle, int *ordinal, struct stfi_error *error);

/* The legacy and the per-thread stream, which are other streams in each context. */
static inline bool stfi_is_default_stream(cudaStream_t stream) {
    return !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

/* Refuses a stream that is being captured. `own` says that it is the back end's, for which the
 * status promises that nothing was done. */
stf_status stfi_check_uncaptured(cudaStream_t stream, bool own, struct stfi_error *error);

#endif
