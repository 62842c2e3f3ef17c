/* Streams that are not the back end's, and the ordering against them. One may be in another CUDA
 * context. A default stream is that of the caller's current context. */
#ifndef STF_GRAPH_DEVICE_OUTSIDE_H
#define STF_GRAPH_DEVICE_OUTSIDE_H

#include "graph/device/device.h"

struct stfi_outside_stream {
    cudaStream_t handle; /* never NULL */
    CUcontext context;
    int ordinal;
};

/* Refuses a stream that is being captured. NULL is the legacy one. */
stf_status stfi_outside_locate(const struct stfi_device *device, cudaStream_t handle,
                               struct stfi_outside_stream *stream);

/* Refuses one that is on another device. */
stf_status stfi_outside_check_device(const struct stfi_device *device,
                                     struct stfi_outside_stream stream);

/* Both of those. */
stf_status stfi_outside_find(const struct stfi_device *device, cudaStream_t handle,
                             struct stfi_outside_stream *stream);

/* Refuses a stream that is not a default one and cannot take the back end's events. */
stf_status stfi_outside_check_events(const struct stfi_device *device,
                                     struct stfi_outside_stream stream);

/* Order the back end's later work after the stream's so far, and the other way round. */
stf_status stfi_outside_follow(struct stfi_device *device, struct stfi_outside_stream stream);
stf_status stfi_outside_precede(struct stfi_device *device, struct stfi_outside_stream stream);

stf_status stfi_outside_await(struct stfi_outside_stream stream, cudaEvent_t event,
                              struct stfi_error *error);

/* Waits for every stream of the back end's CUDA context, and of the caller's. That would end any
 * capture, so it first waits until no back end has one open. */
stf_status stfi_outside_wait(const struct stfi_device *device);

/* Around each capture. Many may be open at once. */
void stfi_capture_lock(void);
void stfi_capture_unlock(void);

#endif
