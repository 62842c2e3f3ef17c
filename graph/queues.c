/* The back end's queues, and the events between them. */
#include "graph/backend.h"
#include "graph/device/outside.h"

static stf_status find_stream(struct stfi_backend *backend, enum stfi_queue queue,
                              cudaStream_t *stream) {
    struct cuda_backend *cuda = cuda_of(backend);
    const stf_status status = queue == STFI_MAIN_QUEUE || cuda->queues[queue]
                                  ? STF_OK
                                  : stfi_device_make_stream(&cuda->device, &cuda->queues[queue]);
    *stream = queue == STFI_MAIN_QUEUE ? cuda->device.stream : cuda->queues[queue];
    return status;
}

stf_status stfi_gpu_record_event(struct stfi_backend *backend, enum stfi_queue queue,
                                 cudaEvent_t *event) {
    cudaStream_t stream = NULL;
    cudaEvent_t made = *event;
    stf_status status = find_stream(backend, queue, &stream);
    if (status == STF_OK && !made)
        status = STFI_CUDA(backend->error, cudaEventCreateWithFlags, &made, cudaEventDisableTiming);
    if (status != STF_OK)
        return status;
    *event = made;
    return STFI_CUDA(backend->error, cudaEventRecord, made, stream);
}

void stfi_gpu_free_event(struct stfi_backend *backend, cudaEvent_t event) {
    STFI_DISCARD(&cuda_of(backend)->device, cudaEventDestroy, event);
}

stf_status stfi_gpu_follow_event(struct stfi_backend *backend, enum stfi_queue queue,
                                 cudaEvent_t event) {
    cudaStream_t stream = NULL;
    const stf_status status = find_stream(backend, queue, &stream);
    return status == STF_OK ? STFI_CUDA(backend->error, cudaStreamWaitEvent, stream, event, 0)
                            : status;
}

stf_status stfi_gpu_await_event(struct stfi_backend *backend, cudaEvent_t event, bool blocks,
                                bool *done) {
    const cudaError_t result = blocks ? cudaEventSynchronize(event) : cudaEventQuery(event);
    *done = result == cudaSuccess;
    return result == cudaErrorNotReady
               ? STF_OK
               : stfi_cuda_check(backend->error, blocks ? "cudaEventSynchronize" : "cudaEventQuery",
                                 result);
}

stf_status stfi_gpu_event_precedes(struct stfi_backend *backend, cudaEvent_t event,
                                   cudaStream_t stream) {
    struct stfi_outside_stream outside;
    const stf_status status = stfi_outside_find(&cuda_of(backend)->device, stream, &outside);
    return status == STF_OK && event ? stfi_outside_await(outside, event, backend->error) : status;
}

stf_status stfi_gpu_move(struct stfi_backend *backend, enum stfi_queue queue,
                         const struct stfi_move_request *request) {
    cudaStream_t stream = NULL;
    const stf_status status = find_stream(backend, queue, &stream);
    return status == STF_OK ? stfi_mover_run(&cuda_of(backend)->device, request, stream) : status;
}

stf_status stfi_gpu_call(struct stfi_backend *backend, enum stfi_queue queue,
                         void (*function)(void *), void *user) {
    cudaStream_t stream = NULL;
    const stf_status status = find_stream(backend, queue, &stream);
    return status == STF_OK ? STFI_CUDA(backend->error, cudaLaunchHostFunc, stream, function, user)
                            : status;
}

stf_status stfi_gpu_drain(struct stfi_backend *backend, enum stfi_queue queue) {
    const struct cuda_backend *cuda = cuda_of(backend);
    if (stfi_device_is_lost(&cuda->device))
        return stfi_cuda_context_fail(&cuda->device.context, backend->error);
    cudaStream_t stream = queue == STFI_MAIN_QUEUE ? cuda->device.stream : cuda->queues[queue];
    return stream ? stfi_cuda_check(backend->error, "cudaStreamSynchronize",
                                    stfi_stream_synchronise(stream))
                  : STF_OK;
}
