/* The device that a context runs on, and its streams and events there. */
#ifndef STF_GRAPH_DEVICE_DEVICE_H
#define STF_GRAPH_DEVICE_DEVICE_H

#include "graph/device/check.h"
#include "lib/base/buffer.h"

#include <stf/context.h>

struct stfi_device {
    struct stfi_error *error;
    int ordinal;
    int callers_ordinal; /* between enter and leave */
    cudaStream_t stream;
    bool owns_stream;
    /* Made on first use. */
    struct stfi_buffer side_streams;
    struct stfi_buffer
        events; /* each is waited for in the call that records it, so all share them */
    struct cudaDeviceProp properties;
};

/* Picks the device. It is not current yet, and has no stream unless that is borrowed. */
stf_status stfi_device_choose(struct stfi_device *device, const stf_context_params *params,
                              struct stfi_error *error);

/* The part of that which sets only `error`, `stream` and `ordinal`. */
stf_status stfi_device_locate(struct stfi_device *device, const stf_context_params *params,
                              struct stfi_error *error);

stf_status stfi_device_enter(struct stfi_device *device);
stf_status stfi_device_leave(struct stfi_device *device);

/* These are called between enter and leave. Closing keeps the first failure in *status. */
stf_status stfi_device_open_stream(struct stfi_device *device);
stf_status stfi_device_check_stream(struct stfi_device *device);
stf_status stfi_device_side_stream(struct stfi_device *device, size_t index, cudaStream_t *stream);
stf_status stfi_device_reserve_events(struct stfi_device *device, size_t count);
stf_status stfi_device_is_idle(struct stfi_device *device, bool *idle);
void stfi_device_close(struct stfi_device *device, stf_status *status);

/* Makes the later work of one stream wait for what is now queued on another. */
stf_status stfi_device_link(struct stfi_device *device, cudaStream_t earlier, cudaStream_t later);

static inline cudaStream_t stfi_callers_stream(cudaStream_t stream) {
    return stream ? stream : cudaStreamLegacy;
}

/* Refuses a stream of the caller's that is being captured, or is on another device. */
stf_status stfi_device_check_callers(const struct stfi_device *device, cudaStream_t stream);

/* For the context's stream, and for every stream. */
stf_status stfi_device_wait(const struct stfi_device *device);
stf_status stfi_device_wait_all(const struct stfi_device *device);

/* The first, for a caller that must not overwrite an error. */
cudaError_t stfi_device_synchronise(const struct stfi_device *device);

#endif
