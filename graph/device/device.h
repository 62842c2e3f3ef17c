/* The device that a context runs on, and its streams there. */
#ifndef STF_GRAPH_DEVICE_DEVICE_H
#define STF_GRAPH_DEVICE_DEVICE_H

#include "graph/device/context.h"
#include "lib/base/buffer.h"

struct stfi_device {
    struct stfi_error *error;
    struct stfi_cuda_context context;
    CUcontext base;            /* the primary context under a green one; any other is its own */
    bool has_foreign_defaults; /* the caller's default streams, as last admitted, are elsewhere */
    cudaStream_t stream;
    bool owns_stream;
    int priority; /* of a borrowed stream, and so of all others */

    /* Made on first use. */
    struct stfi_buffer side_streams;
    cudaEvent_t event; /* it is waited for in the call that records it, so all share it */

    struct cudaDeviceProp properties;
    unsigned multiprocessors; /* those that the context may use */
    bool has_watchdog;        /* a display's, which ends kernels that run for seconds */
};

/* Picks the device and the CUDA context. It has no stream yet, unless that is borrowed. */
stf_status stfi_device_choose(struct stfi_device *device, const stf_context_params *params,
                              struct stfi_error *error);

/* Whether choosing would give one like this, but for the borrowed stream itself. */
bool stfi_device_suits(const struct stfi_device *device, const stf_context_params *params);

static inline bool stfi_device_is_lost(const struct stfi_device *device) {
    return device->context.loss != cudaSuccess;
}

/* Destroys or trims something unless the context is lost. Keeps the first failure in *status. */
#define STFI_CLEAN_UP(device, status, function, ...)                                               \
    stfi_cuda_keep_first((status), (device)->error, #function,                                     \
                         stfi_device_is_lost(device) ? cudaSuccess : function(__VA_ARGS__))

/* The same, where a failure is not reported. */
#define STFI_DISCARD(device, function, handle)                                                     \
    ((void)(!stfi_device_is_lost(device) && (handle) && stfi_cuda_try(function(handle))))

/* These are called with its context current. Closing keeps the first failure in *status. */
stf_status stfi_device_make_stream(const struct stfi_device *device, cudaStream_t *stream);
stf_status stfi_device_open_stream(struct stfi_device *device);
stf_status stfi_device_side_stream(struct stfi_device *device, size_t index, cudaStream_t *stream);
stf_status stfi_device_is_idle(struct stfi_device *device, bool *idle);
void stfi_device_close(struct stfi_device *device, stf_status *status);

/* Makes the later work of one stream wait for what is now queued on another. */
stf_status stfi_device_order(struct stfi_device *device, cudaStream_t earlier, cudaStream_t later);

/* For the context's stream, and for its side streams too. */
stf_status stfi_device_wait(const struct stfi_device *device);
stf_status stfi_device_drain(const struct stfi_device *device);

/* A wait comes after an epoch has been launched, where an error would wrongly say that it had not
 * run. So this tries twice. */
cudaError_t stfi_stream_synchronise(cudaStream_t stream);

#endif
