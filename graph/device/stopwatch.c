#include "graph/device/stopwatch.h"

#include <stdlib.h>

struct stfi_stopwatch {
    cudaEvent_t events[2];
};

stf_status stfi_stopwatch_start(const struct stfi_device *device, struct stfi_stopwatch **watch) {
    if (!*watch)
        *watch = calloc(1, sizeof **watch);
    if (!*watch)
        return stfi_fail_host_memory(device->error, "timing");
    for (int i = 0; i < 2; i++) {
        cudaEvent_t event = (*watch)->events[i];
        if (!event &&
            STFI_CUDA(device->error, cudaEventCreateWithFlags, &event, cudaEventDefault) != STF_OK)
            return device->error->status;
        (*watch)->events[i] = event;
    }
    return STFI_CUDA(device->error, cudaEventRecord, (*watch)->events[0], device->stream);
}

stf_status stfi_stopwatch_stop(const struct stfi_device *device, struct stfi_stopwatch *watch) {
    return STFI_CUDA(device->error, cudaEventRecord, watch->events[1], device->stream);
}

stf_status stfi_stopwatch_read(const struct stfi_device *device, const struct stfi_stopwatch *watch,
                               bool *ready, double *us) {
    const cudaError_t result = cudaEventQuery(watch->events[1]);
    *ready = result == cudaSuccess;
    if (!*ready)
        return result == cudaErrorNotReady
                   ? STF_OK
                   : stfi_cuda_check(device->error, "cudaEventQuery", result);
    float ms = 0;
    const stf_status status =
        STFI_CUDA(device->error, cudaEventElapsedTime, &ms, watch->events[0], watch->events[1]);
    *us = 1e3 * ms;
    return status;
}

void stfi_stopwatch_free(const struct stfi_device *device, struct stfi_stopwatch *watch) {
    for (int i = 0; i < 2; i++)
        STFI_DISCARD(device, cudaEventDestroy, watch->events[i]);
    free(watch);
}
