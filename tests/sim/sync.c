/* The calls that make streams and events, and wait for them. */
#include "call.h"
#include "capture.h"
#include "device.h"
#include "driver.h"
#include "handle.h"
#include "heap.h"

struct event {
    const struct sim_context *base;
    bool has_timing;
    struct sim_point point;
    struct sim_frontier frontier; /* has a graph if the latest recording was captured */
};

static void dispose_event(void *object) {
    struct event *event = object;
    heap_private_free(event->frontier.nodes);
    heap_private_free(event);
}

static cudaError_t create_stream(cudaStream_t *handle, unsigned flags, int priority) {
    struct sim_stream *stream = sim_stream_new((flags & cudaStreamNonBlocking) == 0);
    stream->priority = priority;
    *handle = sim_handle_open(SIM_STREAM, stream, NULL);
    return cudaSuccess;
}

static cudaError_t get_priority(cudaStream_t handle, int *priority) {
    const struct sim_stream *stream = sim_stream_get(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    *priority = stream->priority;
    return cudaSuccess;
}

/* With a NULL `green`, a green context is given as an ordinary one. */
static cudaError_t get_context(cudaStream_t handle, CUcontext *context, CUgreenCtx *green) {
    const struct sim_stream *stream = sim_stream_get(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    *context = (CUcontext)(green ? stream->context->base : stream->context);
    if (green)
        *green = stream->context != stream->context->base ? (CUgreenCtx)stream->context : NULL;
    return cudaSuccess;
}

static cudaError_t destroy(enum sim_object kind, const void *handle) {
    if (!sim_handle_get(kind, handle))
        return cudaErrorInvalidResourceHandle;
    sim_handle_close(handle);
    return cudaSuccess;
}

static cudaError_t get_device(cudaStream_t handle, int *device) {
    const struct sim_stream *stream = sim_stream_get(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    *device = stream->device;
    return cudaSuccess;
}

static cudaError_t await_stream(cudaStream_t handle, cudaError_t (*await)(struct sim_point)) {
    struct sim_stream *stream = NULL;
    cudaError_t error = sim_uncaptured_stream(handle, &stream);
    if (error == cudaSuccess)
        error = sim_capture_check_unsafe_call();
    if (error != cudaSuccess)
        return error;
    if (stream->is_legacy)
        sim_enqueue_wait(stream, (struct sim_point){0}); /* brings in the blocking streams */
    return await(sim_end_of(stream));
}

static cudaError_t await_device(void) {
    cudaError_t error = sim_capture_check_none();
    return error == cudaSuccess ? sim_finish_all() : error;
}

static cudaError_t hold(cudaStream_t handle, bool (*released)(void *), void *user) {
    struct sim_stream *stream = NULL;
    cudaError_t error = sim_uncaptured_stream(handle, &stream);
    if (error == cudaSuccess)
        sim_enqueue_hold(stream, released, user);
    return error;
}

static cudaError_t create_event(cudaEvent_t *handle, unsigned flags) {
    struct event *event = heap_private_alloc(sizeof *event);
    event->base = sim_current_context()->base;
    event->has_timing = (flags & cudaEventDisableTiming) == 0;
    *handle = sim_handle_open(SIM_EVENT, event, dispose_event);
    return cudaSuccess;
}

static cudaError_t record(cudaEvent_t event_handle, cudaStream_t stream_handle) {
    struct event *event = sim_handle_get(SIM_EVENT, event_handle);
    struct sim_stream *stream = sim_stream_get(stream_handle);
    if (!event || !stream)
        return cudaErrorInvalidResourceHandle;
    if (event->base != stream->context->base)
        return sim_violate(cudaErrorInvalidResourceHandle,
                           "an event is recorded on another context's stream");
    if (sim_is_capturing(stream))
        return sim_capture_record(&event->frontier, stream);
    sim_enqueue_wait(stream, (struct sim_point){0});
    event->point = sim_end_of(stream);
    event->frontier.graph = NULL;
    return cudaSuccess;
}

static cudaError_t record_context(const struct sim_context *context, cudaEvent_t handle) {
    struct event *event = sim_handle_get(SIM_EVENT, handle);
    if (!event || event->base != context->base)
        return sim_violate(cudaErrorInvalidResourceHandle, "an event is not that context's");
    const cudaError_t error = sim_capture_check_none();
    if (error == cudaSuccess)
        event->point = sim_end_of_context(context);
    return error;
}

static cudaError_t wait_event(cudaStream_t stream_handle, cudaEvent_t event_handle) {
    const struct event *event = sim_handle_get(SIM_EVENT, event_handle);
    struct sim_stream *stream = sim_stream_get(stream_handle);
    if (!event || !stream)
        return cudaErrorInvalidResourceHandle;
    if (event->frontier.graph)
        return sim_capture_wait(stream, &event->frontier);
    if (!sim_is_capturing(stream))
        sim_enqueue_wait(stream, event->point);
    else if (event->point.stream)
        return sim_capture_fail(&stream->frontier, cudaErrorStreamCaptureIsolation);
    return cudaSuccess;
}

static cudaError_t await_event(cudaEvent_t handle, cudaError_t (*await)(struct sim_point)) {
    const struct event *event = sim_handle_get(SIM_EVENT, handle);
    if (!event)
        return cudaErrorInvalidResourceHandle;
    if (event->frontier.graph)
        return sim_capture_fail(&event->frontier, cudaErrorCapturedEvent);
    cudaError_t error = sim_capture_check_unsafe_call();
    return error == cudaSuccess ? await(event->point) : error;
}

static cudaError_t read_time(cudaEvent_t handle, uint64_t *time) {
    const struct event *event = sim_handle_get(SIM_EVENT, handle);
    if (!event || !event->has_timing || !event->point.stream)
        return sim_violate(cudaErrorInvalidResourceHandle,
                           "an event without timing, or that was never recorded, is timed");
    *time = event->point.time;
    return await_event(handle, sim_poll);
}

static cudaError_t measure(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    uint64_t from = 0;
    uint64_t to = 0;
    cudaError_t error = read_time(start, &from);
    if (error == cudaSuccess)
        error = read_time(end, &to);
    if (error == cudaSuccess)
        *milliseconds = (float)(((double)to - (double)from) / 1e6);
    return error;
}

cudaError_t sim_hold_stream(cudaStream_t stream, bool (*released)(void *user), void *user) {
    return SIM_CALL(hold(stream, released, user));
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
    return SIM_CALL(create_stream(pStream, cudaStreamDefault, 0));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned int flags) {
    return SIM_CALL(create_stream(pStream, flags, 0));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned int flags, int priority) {
    return SIM_CALL(create_stream(pStream, flags, priority));
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int *priority) {
    return SIM_CALL(get_priority(hStream, priority));
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx) {
    return SIM_DRIVER_CALL(SIM_CALL_PLAIN, get_context(hStream, pctx, NULL));
}

CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx) {
    return SIM_DRIVER_CALL(SIM_CALL_PLAIN, get_context(hStream, pCtx, pGreenCtx));
}

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent) {
    return SIM_DRIVER_CALL(SIM_CALL_PLAIN, record_context((struct sim_context *)hCtx, hEvent));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return SIM_FINAL_CALL(destroy(SIM_STREAM, stream));
}

cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int *device) {
    return SIM_CALL(get_device(hStream, device));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return SIM_FINAL_CALL(await_stream(stream, sim_finish));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return SIM_CALL(await_stream(stream, sim_poll));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags) {
    (void)flags;
    return SIM_CALL(wait_event(stream, event));
}

cudaError_t cudaDeviceSynchronize(void) {
    return SIM_FINAL_CALL(await_device());
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return SIM_CALL(create_event(event, cudaEventDefault));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags) {
    return SIM_CALL(create_event(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return SIM_FINAL_CALL(destroy(SIM_EVENT, event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return SIM_CALL(record(event, stream));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return SIM_FINAL_CALL(await_event(event, sim_finish));
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    return SIM_CALL(measure(ms, start, end));
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return SIM_CALL(await_event(event, sim_poll));
}
