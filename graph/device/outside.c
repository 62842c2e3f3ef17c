#include "graph/device/outside.h"

#include <pthread.h>

/* No thread takes it twice, so locking cannot fail. A child of fork cannot use CUDA, and never
 * comes here. */
static pthread_rwlock_t captures = PTHREAD_RWLOCK_INITIALIZER;

void stfi_capture_lock(void) {
    (void)pthread_rwlock_rdlock(&captures);
}

void stfi_capture_unlock(void) {
    (void)pthread_rwlock_unlock(&captures);
}

/* Where the caller's default streams are. If its thread has no context on this device, they are
 * those that it would get. */
static stf_status find_callers_context(const struct stfi_device *device, CUcontext *context) {
    CUcontext callers = device->context.callers;
    int ordinal = device->context.ordinal;
    const stf_status status = callers && callers != device->context.handle
                                  ? stfi_cuda_ordinal_of(callers, &ordinal, device->error)
                                  : STF_OK;
    *context = callers && ordinal == device->context.ordinal ? callers : device->base;
    return status;
}

static stf_status find_default(const struct stfi_device *device,
                               struct stfi_outside_stream *stream) {
    stf_status status = find_callers_context(device, &stream->context);
    if (status == STF_OK)
        status = stfi_cuda_push(stream->context, device->error);
    if (status != STF_OK)
        return status;
    status = stfi_check_uncaptured(stream->handle, false, device->error);
    stfi_cuda_pop();
    return status;
}

stf_status stfi_outside_locate(const struct stfi_device *device, cudaStream_t handle,
                               struct stfi_outside_stream *stream) {
    *stream = (struct stfi_outside_stream){handle ? handle : cudaStreamLegacy, NULL,
                                           device->context.ordinal};
    if (stfi_is_default_stream(handle))
        return find_default(device, stream);
    stf_status status = stfi_check_uncaptured(handle, false, device->error);
    if (status == STF_OK)
        status = STFI_DRIVER(device->error, cuStreamGetCtx, handle, &stream->context);
    if (status == STF_OK && stream->context != device->context.handle)
        status = stfi_cuda_ordinal_of(stream->context, &stream->ordinal, device->error);
    return status;
}

stf_status stfi_outside_check_device(const struct stfi_device *device,
                                     struct stfi_outside_stream stream) {
    if (stream.ordinal == device->context.ordinal)
        return STF_OK;
    return stfi_fail(device->error, STF_ERROR_INVALID_ARGUMENT,
                     "the stream is on device %d, and the context runs on device %d",
                     stream.ordinal, device->context.ordinal);
}

stf_status stfi_outside_find(const struct stfi_device *device, cudaStream_t handle,
                             struct stfi_outside_stream *stream) {
    const stf_status status = stfi_outside_locate(device, handle, stream);
    return status == STF_OK ? stfi_outside_check_device(device, *stream) : status;
}

/* A primary context and its green ones share their events. */
stf_status stfi_outside_check_events(const struct stfi_device *device,
                                     struct stfi_outside_stream stream) {
    if (stream.context == device->context.handle || stfi_is_default_stream(stream.handle))
        return STF_OK;
    CUcontext base = NULL;
    CUgreenCtx green = NULL;
    const stf_status status =
        STFI_DRIVER(device->error, cuStreamGetCtx_v2, stream.handle, &base, &green);
    if (status == STF_OK && base != device->base)
        return stfi_fail(device->error, STF_ERROR_INVALID_ARGUMENT,
                         "the stream is in another CUDA context than the one that stf's was "
                         "created in; order the epoch after it with stf_after_stream");
    return status;
}

/* An event in that context, for the stream's work so far, or with no handle for all streams'. It is
 * the caller's to discard, also on failure. */
static stf_status mark(struct stfi_outside_stream stream, cudaEvent_t *event,
                       struct stfi_error *error) {
    stf_status status = stfi_cuda_push(stream.context, error);
    if (status != STF_OK)
        return status;
    cudaEvent_t made = NULL;
    status = STFI_CUDA(error, cudaEventCreateWithFlags, &made, cudaEventDisableTiming);
    *event = status == STF_OK ? made : NULL;
    if (status == STF_OK && stream.handle) {
        status = STFI_CUDA(error, cudaEventRecord, made, stream.handle);
    } else if (status == STF_OK) {
        (void)pthread_rwlock_wrlock(&captures);
        status = STFI_DRIVER(error, cuCtxRecordEvent, stream.context, made);
        (void)pthread_rwlock_unlock(&captures);
    }
    stfi_cuda_pop();
    return status;
}

stf_status stfi_outside_follow(struct stfi_device *device, struct stfi_outside_stream stream) {
    if (stream.context == device->context.handle)
        return stfi_device_order(device, stream.handle, device->stream);
    cudaEvent_t event = NULL;
    stf_status status = mark(stream, &event, device->error);
    if (status == STF_OK)
        status = STFI_CUDA(device->error, cudaStreamWaitEvent, device->stream, event, 0);
    STFI_DISCARD(device, cudaEventDestroy, event);
    return status;
}

stf_status stfi_outside_await(struct stfi_outside_stream stream, cudaEvent_t event,
                              struct stfi_error *error) {
    stf_status status = stfi_cuda_push(stream.context, error);
    if (status == STF_OK) {
        status = STFI_CUDA(error, cudaStreamWaitEvent, stream.handle, event, 0);
        stfi_cuda_pop();
    }
    return status;
}

stf_status stfi_outside_precede(struct stfi_device *device, struct stfi_outside_stream stream) {
    if (stream.context == device->context.handle)
        return stfi_device_order(device, device->stream, stream.handle);
    cudaEvent_t event = NULL;
    stf_status status = mark(
        (struct stfi_outside_stream){.handle = device->stream, .context = device->context.handle},
        &event, device->error);
    if (status == STF_OK)
        status = stfi_outside_await(stream, event, device->error);
    STFI_DISCARD(device, cudaEventDestroy, event);
    return status;
}

/* Unlike cudaDeviceSynchronize, this keeps captures from beginning for only a moment. */
static stf_status wait_for_context(const struct stfi_device *device, CUcontext context) {
    cudaEvent_t event = NULL;
    stf_status status =
        mark((struct stfi_outside_stream){.context = context}, &event, device->error);
    if (status == STF_OK)
        status = STFI_CUDA(device->error, cudaEventSynchronize, event);
    STFI_DISCARD(device, cudaEventDestroy, event);
    return status;
}

/* Memory is freed next, whatever this returns. So if there is no event to be had, it waits in the
 * way that needs none. */
stf_status stfi_outside_wait(const struct stfi_device *device) {
    CUcontext callers = NULL;
    stf_status status = wait_for_context(device, device->base);
    if (status == STF_OK)
        status = find_callers_context(device, &callers);
    if (status == STF_OK && callers != device->base)
        status = wait_for_context(device, callers);
    if (status == STF_OK)
        return status;
    (void)pthread_rwlock_wrlock(&captures);
    status = stfi_cuda_check(device->error, "cudaDeviceSynchronize", cudaDeviceSynchronize());
    (void)pthread_rwlock_unlock(&captures);
    return status;
}
