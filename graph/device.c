#include "graph/device.h"

static stf_status count_devices(int *count, struct stfi_error *error) {
    const cudaError_t result = cudaGetDeviceCount(count);
    if (result == cudaSuccess && *count > 0)
        return STF_OK;
    (void)stfi_cuda_try(result);

    /* Other errors mean a GPU that is out of order, which running on the host would hide. */
    if (result == cudaSuccess || result == cudaErrorNoDevice)
        return stfi_fail(error, STF_ERROR_NO_GPU, "CUDA finds no device");
    if (result == cudaErrorInsufficientDriver || result == cudaErrorStubLibrary)
        return stfi_fail(error, STF_ERROR_NO_GPU, "no driver for CUDA %d is installed",
                         CUDART_VERSION / 1000);
    return stfi_cuda_check(error, "cudaGetDeviceCount", result);
}

stf_status stfi_device_choose(struct stfi_device *device, const stf_context_params *params,
                              struct stfi_error *error) {
    device->error = error;
    device->stream = params->stream;
    int count = 0;
    stf_status status = count_devices(&count, error);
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
    if (status == STF_OK)
        status = STFI_CUDA(error, cudaGetDeviceProperties, &device->properties, device->ordinal);
    if (status == STF_OK && !device->properties.memoryPoolsSupported)
        return stfi_fail(error, STF_ERROR_NO_GPU, "%.200s has no stream-ordered allocator",
                         device->properties.name);
    return status;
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

stf_status stfi_device_wait(const struct stfi_device *device) {
    if (stfi_cuda_try(cudaStreamSynchronize(device->stream)))
        return STF_OK;
    return STFI_CUDA(device->error, cudaStreamSynchronize, device->stream);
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

stf_status stfi_device_check_stream(struct stfi_device *device) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t result = cudaStreamIsCapturing(device->stream, &capture);
    if (result != cudaSuccess && result != cudaErrorStreamCaptureImplicit)
        return stfi_cuda_check(device->error, "cudaStreamIsCapturing", result);
    if (stfi_cuda_try(result) && capture == cudaStreamCaptureStatusNone)
        return STF_OK;
    return stfi_fail(device->error, STF_ERROR_CAPTURING,
                     "the context's stream is being captured; end the capture and call again");
}

stf_status stfi_device_follow_legacy_stream(struct stfi_device *device) {
    struct stfi_error *error = device->error;
    if (!device->legacy_event) {
        cudaEvent_t event = NULL;
        const stf_status status =
            STFI_CUDA(error, cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
        if (status != STF_OK)
            return status;
        device->legacy_event = event;
    }
    const stf_status status =
        STFI_CUDA(error, cudaEventRecord, device->legacy_event, cudaStreamLegacy);
    if (status != STF_OK)
        return status;
    return STFI_CUDA(error, cudaStreamWaitEvent, device->stream, device->legacy_event, 0);
}

stf_status stfi_device_is_idle(struct stfi_device *device, bool *idle) {
    const cudaError_t result = cudaStreamQuery(device->stream);
    *idle = result == cudaSuccess;
    return result == cudaErrorNotReady ? STF_OK
                                       : stfi_cuda_check(device->error, "cudaStreamQuery", result);
}

void stfi_device_close(struct stfi_device *device, stf_status *status) {
    if (device->legacy_event)
        STFI_CUDA_ANYWAY(status, device->error, cudaEventDestroy, device->legacy_event);
    if (device->owns_stream)
        STFI_CUDA_ANYWAY(status, device->error, cudaStreamDestroy, device->stream);
}
