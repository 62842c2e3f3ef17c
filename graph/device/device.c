#include "graph/device/device.h"

#include "graph/device/usable.h"

stf_status stfi_device_locate(struct stfi_device *device, const stf_context_params *params,
                              struct stfi_error *error) {
    device->error = error;
    device->stream = params->stream;
    int count = 0;
    stf_status status = stfi_count_devices(&count, error);
    if (status != STF_OK)
        return status;
    if (params->use_device && (params->device < 0 || params->device >= count))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "device is %d, and must be from 0 to %d", params->device, count - 1);
    if (params->stream == cudaStreamPerThread)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "cudaStreamPerThread cannot be borrowed: it is another stream on every "
                         "thread, and a context may move between threads");

    device->ordinal = params->device;
    if (params->stream && params->stream != cudaStreamLegacy) {
        status = stfi_device_check_stream(device);
        if (status == STF_OK)
            status = STFI_CUDA(error, cudaStreamGetDevice, params->stream, &device->ordinal);
    } else if (!params->use_device) {
        status = STFI_CUDA(error, cudaGetDevice, &device->ordinal);
    }
    if (status == STF_OK && params->use_device && device->ordinal != params->device)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "device is %d, but the stream is on device %d", params->device,
                         device->ordinal);
    return status;
}

stf_status stfi_device_choose(struct stfi_device *device, const stf_context_params *params,
                              struct stfi_error *error) {
    stf_status status = stfi_device_locate(device, params, error);
    if (status == STF_OK)
        status = STFI_CUDA(error, cudaGetDeviceProperties, &device->properties, device->ordinal);
    return status == STF_OK ? stfi_check_usable(&device->properties, error) : status;
}

stf_status stfi_device_enter(struct stfi_device *device) {
    const stf_status status = STFI_CUDA(device->error, cudaGetDevice, &device->callers_ordinal);
    if (status != STF_OK || device->callers_ordinal == device->ordinal)
        return status;
    return STFI_CUDA(device->error, cudaSetDevice, device->ordinal);
}

/* Leaving and waiting come after an epoch has been launched, where an error would wrongly say that
 * it had not run. So both try twice. */
stf_status stfi_device_leave(struct stfi_device *device) {
    if (device->callers_ordinal == device->ordinal ||
        stfi_cuda_try(cudaSetDevice(device->callers_ordinal)))
        return STF_OK;
    return STFI_CUDA(device->error, cudaSetDevice, device->callers_ordinal);
}

cudaError_t stfi_device_synchronise(const struct stfi_device *device) {
    return stfi_cuda_try(cudaStreamSynchronize(device->stream))
               ? cudaSuccess
               : cudaStreamSynchronize(device->stream);
}

stf_status stfi_device_wait(const struct stfi_device *device) {
    return stfi_cuda_check(device->error, "cudaStreamSynchronize", stfi_device_synchronise(device));
}

stf_status stfi_device_wait_all(const struct stfi_device *device) {
    if (stfi_cuda_try(cudaDeviceSynchronize()))
        return STF_OK;
    return stfi_cuda_check(device->error, "cudaDeviceSynchronize", cudaDeviceSynchronize());
}

stf_status stfi_device_open_stream(struct stfi_device *device) {
    if (device->stream)
        return STF_OK;
    cudaStream_t stream = NULL;
    const stf_status status =
        STFI_CUDA(device->error, cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
    device->owns_stream = status == STF_OK;
    device->stream = device->owns_stream ? stream : NULL;
    return status;
}

/* The status for the context's own stream promises that nothing was done. */
static stf_status check_capture(cudaStream_t stream, bool own, struct stfi_error *error) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t result = cudaStreamIsCapturing(stream, &capture);
    if (result != cudaSuccess && result != cudaErrorStreamCaptureImplicit)
        return stfi_cuda_check(error, "cudaStreamIsCapturing", result);
    if (stfi_cuda_try(result) && capture == cudaStreamCaptureStatusNone)
        return STF_OK;
    return stfi_fail(error, own ? STF_ERROR_CAPTURING : STF_ERROR_INVALID_ARGUMENT,
                     "the %s stream is being captured; end the capture and call again",
                     own ? "context's" : "caller's");
}

stf_status stfi_device_check_stream(struct stfi_device *device) {
    return check_capture(device->stream, true, device->error);
}

stf_status stfi_device_check_callers(const struct stfi_device *device, cudaStream_t stream) {
    int ordinal = device->ordinal;
    stf_status status = check_capture(stream, false, device->error);
    if (status == STF_OK)
        status = STFI_CUDA(device->error, cudaStreamGetDevice, stream, &ordinal);
    if (status == STF_OK && ordinal != device->ordinal)
        return stfi_fail(device->error, STF_ERROR_INVALID_ARGUMENT,
                         "the stream is on device %d, and the context runs on device %d", ordinal,
                         device->ordinal);
    return status;
}

stf_status stfi_device_side_stream(struct stfi_device *device, size_t index, cudaStream_t *stream) {
    struct stfi_buffer *streams = &device->side_streams;
    while (streams->size / sizeof(cudaStream_t) <= index) {
        cudaStream_t *added = stfi_buffer_extend(streams, sizeof *added);
        if (!added)
            return stfi_fail_host_memory(device->error, "a stream");
        const stf_status status =
            STFI_CUDA(device->error, cudaStreamCreateWithFlags, added, cudaStreamNonBlocking);
        if (status != STF_OK) {
            streams->size -= sizeof *added;
            return status;
        }
    }
    *stream = ((cudaStream_t *)streams->bytes)[index];
    return STF_OK;
}

stf_status stfi_device_reserve_events(struct stfi_device *device, size_t count) {
    while (device->events.size / sizeof(cudaEvent_t) < count) {
        cudaEvent_t *added = stfi_buffer_extend(&device->events, sizeof *added);
        if (!added)
            return stfi_fail_host_memory(device->error, "an event");
        const stf_status status =
            STFI_CUDA(device->error, cudaEventCreateWithFlags, added, cudaEventDisableTiming);
        if (status != STF_OK) {
            device->events.size -= sizeof *added;
            return status;
        }
    }
    return STF_OK;
}

stf_status stfi_device_link(struct stfi_device *device, cudaStream_t earlier, cudaStream_t later) {
    if (earlier == later)
        return STF_OK;
    stf_status status = stfi_device_reserve_events(device, 1);
    if (status != STF_OK)
        return status;
    cudaEvent_t event = *(cudaEvent_t *)device->events.bytes;
    status = STFI_CUDA(device->error, cudaEventRecord, event, earlier);
    return status == STF_OK ? STFI_CUDA(device->error, cudaStreamWaitEvent, later, event, 0)
                            : status;
}

stf_status stfi_device_is_idle(struct stfi_device *device, bool *idle) {
    const cudaError_t result = cudaStreamQuery(device->stream);
    *idle = result == cudaSuccess;
    return result == cudaErrorNotReady ? STF_OK
                                       : stfi_cuda_check(device->error, "cudaStreamQuery", result);
}

void stfi_device_close(struct stfi_device *device, stf_status *status) {
    const cudaEvent_t *events = device->events.bytes;
    for (size_t i = 0; i < device->events.size / sizeof *events; i++)
        STFI_CUDA_ANYWAY(status, device->error, cudaEventDestroy, events[i]);
    stfi_buffer_free(&device->events);
    const cudaStream_t *streams = device->side_streams.bytes;
    for (size_t i = 0; i < device->side_streams.size / sizeof *streams; i++)
        STFI_CUDA_ANYWAY(status, device->error, cudaStreamDestroy, streams[i]);
    stfi_buffer_free(&device->side_streams);
    if (device->owns_stream)
        STFI_CUDA_ANYWAY(status, device->error, cudaStreamDestroy, device->stream);
}
