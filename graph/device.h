/* The device and the stream that a context runs on. */
#ifndef STF_GRAPH_DEVICE_H
#define STF_GRAPH_DEVICE_H

#include "graph/check.h"

#include <stf/context.h>

struct stfi_device {
    struct stfi_error *error;
    int ordinal;
    int callers_ordinal; /* between enter and leave */
    cudaStream_t stream;
    bool owns_stream;
    cudaEvent_t legacy_event; /* made on first use */
    struct cudaDeviceProp properties;
};

/* Picks the device. It is not current yet, and has no stream unless that is borrowed. */
stf_status stfi_device_choose(struct stfi_device *device, const stf_context_params *params,
                              struct stfi_error *error);

stf_status stfi_device_enter(struct stfi_device *device);
stf_status stfi_device_leave(struct stfi_device *device);

/* These are called between enter and leave. Closing keeps the first failure in *status. */
stf_status stfi_device_open_stream(struct stfi_device *device);
stf_status stfi_device_check_stream(struct stfi_device *device);
stf_status stfi_device_follow_legacy_stream(struct stfi_device *device);
stf_status stfi_device_is_idle(struct stfi_device *device, bool *idle);
void stfi_device_close(struct stfi_device *device, stf_status *status);

stf_status stfi_device_wait(const struct stfi_device *device);

#endif
