/* The calls that put work straight on a stream. */
#include "call.h"
#include "capture.h"
#include "device.h"
#include "kernel.h"

#include <string.h>

/* `error` is that of making the action, which is NULL if that failed. */
static cudaError_t issue(cudaStream_t handle, struct sim_action *action, cudaError_t error) {
    struct sim_stream *stream = sim_stream_get(handle);
    if (stream && error == cudaSuccess)
        return sim_issue(stream, action);
    if (action)
        sim_action_release(action);
    return stream ? sim_capture_fail(&stream->frontier, error) : cudaErrorInvalidResourceHandle;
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
        return issue(handle, action, error);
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

static bool lies_on(const void *address, int device) {
    const struct sim_block *block = sim_block_find(address);
    return block && sim_is_on_device(block->memory) && block->device == device;
}

/* CUDA would stage a copy between devices that are not peers. The engine is meant to do that
 * itself, so that it can share and count those copies. */
static cudaError_t copy_between(void *target, int to, const void *source, int from, size_t size,
                                cudaStream_t handle) {
    if (!lies_on(target, to) || !lies_on(source, from) || (to != from && !sim_are_peers(to, from)))
        return sim_violate(cudaErrorInvalidValue, "a peer copy is not between the peers it names");
    return copy(target, source, size, cudaMemcpyDeviceToDevice, handle, true);
}

static cudaError_t set_rows(void *target, size_t pitch, int value, size_t width, size_t height,
                            cudaStream_t handle) {
    if (width == 0 || height == 0)
        return cudaSuccess;
    struct cudaMemsetParams params = {.dst = target,
                                      .pitch = pitch,
                                      .value = (unsigned)value,
                                      .elementSize = 1,
                                      .width = width,
                                      .height = height};
    struct sim_action *action = NULL;
    cudaError_t error = sim_action_memset(&action, &params);
    return issue(handle, action, error);
}

static cudaError_t launch(const cudaLaunchConfig_t *config, const void *function, void **args) {
    const struct sim_stream *stream = sim_stream_get(config->stream);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    if (stream->device != sim_current_device())
        return sim_violate(cudaErrorInvalidResourceHandle,
                           "a kernel is launched on a stream of a device that is not current");
    struct cudaKernelNodeParams params = {.func = (void *)function,
                                          .gridDim = config->gridDim,
                                          .blockDim = config->blockDim,
                                          .sharedMemBytes = (unsigned)config->dynamicSmemBytes,
                                          .kernelParams = args};
    struct sim_action *action = NULL;
    cudaError_t error = sim_kernel_action(&action, &params, stream->device);
    for (unsigned i = 0; i < config->numAttrs && error == cudaSuccess; i++) {
        /* A kernel that may start early need not, so it runs in the stream's order. */
        if (config->attrs[i].id != cudaLaunchAttributeProgrammaticStreamSerialization)
            error = sim_kernel_set_attribute(action, config->attrs[i].id, &config->attrs[i].val);
        else if (sim_settings()->capability < 90)
            error = sim_violate(cudaErrorNotSupported, "an early launch needs capability 9.0");
    }
    if (error == cudaSuccess)
        error = sim_kernel_check_attributes(action);
    if (error == cudaSuccess && !sim_kernel_fits(action, stream->context->multiprocessors))
        error = cudaErrorCooperativeLaunchTooLarge;
    return issue(config->stream, action, error);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return SIM_CALL(copy(dst, src, count, kind, stream, true));
}

cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice,
                                size_t count, cudaStream_t stream) {
    return SIM_CALL(copy_between(dst, dstDevice, src, srcDevice, count, stream));
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
    return SIM_CALL(copy(dst, src, count, kind, NULL, false));
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    return SIM_CALL(set_rows(devPtr, 0, value, count, 1, stream));
}

cudaError_t cudaMemset2DAsync(void *devPtr, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
    return SIM_CALL(set_rows(devPtr, pitch, value, width, height, stream));
}

/* Like CUDA's, this only queues the work on the legacy stream. */
cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
    return SIM_CALL(set_rows(devPtr, 0, value, count, 1, NULL));
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
    cudaLaunchConfig_t config = {
        .gridDim = gridDim, .blockDim = blockDim, .dynamicSmemBytes = sharedMem, .stream = stream};
    return SIM_CALL(launch(&config, func, args));
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
    return SIM_CALL(launch(config, func, args));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData) {
    return SIM_CALL(issue(stream, sim_action_host(fn, userData), cudaSuccess));
}
