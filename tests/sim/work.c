/* The calls that put work straight on a stream. */
#include "call.h"
#include "capture.h"
#include "device.h"
#include "kernel.h"

#include <string.h>

static cudaError_t issue(cudaStream_t handle, struct sim_action *action) {
    struct sim_stream *stream = sim_stream_get(handle);
    if (stream)
        return sim_issue(stream, action);
    sim_action_release(action);
    return cudaErrorInvalidResourceHandle;
}

/* CUDA promises only to have read the source when the call returns, not to have waited for the
 * stream or written the target. */
static cudaError_t copy_from_pageable(void *target, const void *source, size_t size,
                                      struct sim_stream *stream) {
    struct sim_action *action = sim_action_new(SIM_ACTION_COPY, size);
    action->as.copy.target = target;
    action->as.copy.size = size;
    memcpy(action->bytes, source, size);
    sim_enqueue_action(stream, action);
    return cudaSuccess;
}

static cudaError_t copy_now(void *target, const void *source, size_t size,
                            struct sim_stream *stream) {
    sim_enqueue_wait(stream, (struct sim_point){0});
    cudaError_t error = sim_finish(sim_end_of(stream));
    if (error != cudaSuccess)
        return error;
    if (sim_memory_of(target) != SIM_PAGEABLE)
        target = sim_resolve(target, size, -1, "a copy");
    if (sim_memory_of(source) != SIM_PAGEABLE)
        source = sim_resolve(source, size, -1, "a copy");
    if (target && source)
        memcpy(target, source, size);
    return sim_fault_status();
}

static cudaError_t copy(void *target, const void *source, size_t size,
                        enum cudaMemcpyKind direction, cudaStream_t handle, bool is_async) {
    if (size == 0)
        return cudaSuccess;
    if (!target || !source)
        return sim_violate(cudaErrorInvalidValue, "a copy was given NULL");
    enum sim_memory to = sim_memory_of(target);
    enum sim_memory from = sim_memory_of(source);
    bool within_device = sim_is_on_device(to) && sim_is_on_device(from);
    if (to != SIM_PAGEABLE && from != SIM_PAGEABLE && (is_async || within_device)) {
        struct sim_action *action = NULL;
        cudaError_t error = sim_action_copy(&action, target, source, size, direction);
        return error == cudaSuccess ? issue(handle, action) : error;
    }
    struct sim_stream *stream = NULL;
    cudaError_t error = sim_uncaptured_stream(handle, &stream);
    if (error == cudaSuccess)
        error = sim_check_direction(target, source, direction);
    if (error != cudaSuccess)
        return error;
    if (from == SIM_PAGEABLE && sim_is_on_device(to))
        return copy_from_pageable(target, source, size, stream);
    return copy_now(target, source, size, stream);
}

static cudaError_t set_bytes(void *target, int value, size_t size, cudaStream_t handle) {
    if (size == 0)
        return cudaSuccess;
    struct cudaMemsetParams params = {
        .dst = target, .value = (unsigned)value, .elementSize = 1, .width = size, .height = 1};
    struct sim_action *action = NULL;
    cudaError_t error = sim_action_memset(&action, &params);
    return error == cudaSuccess ? issue(handle, action) : error;
}

static cudaError_t launch(const struct cudaKernelNodeParams *params, cudaStream_t handle) {
    struct sim_stream *stream = sim_stream_get(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    if (stream->device != sim_current_device())
        return sim_violate(cudaErrorInvalidResourceHandle,
                           "a kernel is launched on a stream of a device that is not current");
    struct sim_action *action = NULL;
    cudaError_t error = sim_kernel_action(&action, params, stream->device);
    return error == cudaSuccess ? sim_issue(stream, action) : error;
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return SIM_CALL(copy(dst, src, count, kind, stream, true));
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
    return SIM_CALL(copy(dst, src, count, kind, NULL, false));
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    return SIM_CALL(set_bytes(devPtr, value, count, stream));
}

/* Like CUDA's, this only queues the work on the legacy stream. */
cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
    return SIM_CALL(set_bytes(devPtr, value, count, NULL));
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
    struct cudaKernelNodeParams params = {.func = (void *)func,
                                          .gridDim = gridDim,
                                          .blockDim = blockDim,
                                          .sharedMemBytes = (unsigned)sharedMem,
                                          .kernelParams = args};
    return SIM_CALL(launch(&params, stream));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData) {
    return SIM_CALL(issue(stream, sim_action_host(fn, userData)));
}
