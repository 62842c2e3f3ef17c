#include "graph/device/device.h"

#include "graph/device/calls.h"
#include "graph/device/spares.h"

#include <stdlib.h>

/* Whether stf can use a GPU here, and if not, why and what to do. STF_ERROR_NO_GPU lets a default
 * context run on the host, whose description then has the message. */

/* The oldest toolkit that builds stf, the driver that came with it, and the oldest GPU it knows. */
#define OLDEST_TOOLKIT "12.9"
#define OLDEST_DRIVER "575"
enum { OLDEST_MAJOR = 12, OLDEST_TOOLKITS_CAPABILITY = 50 };

enum { BUILT_MAJOR = CUDART_VERSION / 1000, BUILT_MINOR = CUDART_VERSION % 1000 / 10 };

/* The runtime has one error for a driver that is missing and for one that is too old. */
static stf_status explain_driver(struct stfi_error *error) {
    int version = 0;
    if (!stfi_cuda_try(cudaDriverGetVersion(&version)) || version == 0)
        return stfi_fail(error, STF_ERROR_NO_GPU,
                         "no driver for CUDA %d is installed, or the loader cannot find its "
                         "libcuda.so.1",
                         BUILT_MAJOR);
    stfi_error_set(error, STF_ERROR_NO_GPU,
                   "the driver is too old: it supports CUDA %d.%d, and stf was built with CUDA "
                   "%d.%d; update the driver",
                   version / 1000, version % 1000 / 10, BUILT_MAJOR, BUILT_MINOR);
    if (version / 1000 >= OLDEST_MAJOR && version / 1000 < BUILT_MAJOR)
        stfi_error_append(error, ", or build stf with CUDA " OLDEST_TOOLKIT
                                 ", which needs driver " OLDEST_DRIVER " for all its features");
    return STF_ERROR_NO_GPU;
}

static void mention_hidden_devices(struct stfi_error *error) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        stfi_error_append(error, "; CUDA_VISIBLE_DEVICES is '%.100s', so correct or unset it",
                          visible);
}

/* These mean a GPU that is out of order, which running on the host would hide. */
static stf_status explain_failure(cudaError_t result, struct stfi_error *error) {
    const stf_status status = stfi_cuda_check(error, "cudaGetDeviceCount", result);
    if (result == cudaErrorSystemDriverMismatch)
        stfi_error_append(error, "; the driver's library and its kernel module are of different "
                                 "versions: reboot if the driver was updated, or remove the other "
                                 "libcuda.so.1 from the loader's path");
    else if (result == cudaErrorCompatNotSupportedOnDevice)
        stfi_error_append(error, "; the driver's library is newer than its kernel module: reboot "
                                 "if the driver was updated, or remove the cuda-compat package");
    else if (result == cudaErrorInvalidDevice)
        mention_hidden_devices(error);
    return status;
}

/* Succeeds only if there is at least one. */
static stf_status count_devices(int *count, struct stfi_error *error) {
    const cudaError_t result = cudaGetDeviceCount(count);
    if (result == cudaSuccess && *count > 0)
        return STF_OK;
    switch (result) {
    case cudaSuccess:
    case cudaErrorNoDevice:
        stfi_error_set(error, STF_ERROR_NO_GPU, "CUDA finds no device");
        mention_hidden_devices(error);
        return STF_ERROR_NO_GPU;
    case cudaErrorInsufficientDriver:
        return explain_driver(error);
    case cudaErrorStubLibrary:
        return stfi_fail(error, STF_ERROR_NO_GPU,
                         "no driver was loaded, but the toolkit's stub of libcuda.so.1; take the "
                         "stubs folder off the loader's path, such as LD_LIBRARY_PATH");
    default:
        return explain_failure(result, error);
    }
}

static stf_status check_usable(const struct cudaDeviceProp *properties, struct stfi_error *error) {
    const int capability = 10 * properties->major + properties->minor;
    if (!properties->memoryPoolsSupported)
        return stfi_fail(error, STF_ERROR_NO_GPU,
                         "%.100s has no stream-ordered allocator (memory pools), which stf needs",
                         properties->name);
    if (capability >= STFI_OLDEST_CAPABILITY)
        return STF_OK;
    return stfi_fail(
        error, STF_ERROR_NO_GPU,
        "%.100s is too old: it has compute capability %d.%d, and stf built with CUDA %d.%d needs "
        "%d.%d%s",
        properties->name, properties->major, properties->minor, BUILT_MAJOR, BUILT_MINOR,
        STFI_OLDEST_CAPABILITY / 10, STFI_OLDEST_CAPABILITY % 10,
        capability >= OLDEST_TOOLKITS_CAPABILITY ? "; build stf with CUDA " OLDEST_TOOLKIT : "");
}

static stf_status find_context(struct stfi_device *device, const stf_context_params *params) {
    struct stfi_error *error = device->error;
    int count = 0;
    const stf_status status = count_devices(&count, error);
    if (status != STF_OK)
        return status;
    if (params->use_device && (params->device < 0 || params->device >= count))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "device is %d, and must be from 0 to %d", params->device, count - 1);
    if (params->stream == cudaStreamPerThread)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "cudaStreamPerThread cannot be borrowed: it is another stream on every "
                         "thread, and a context may move between threads");
    return stfi_cuda_context_find(&device->context, params, error);
}

static stf_status read_priority(struct stfi_device *device) {
    if (stfi_is_default_stream(device->stream))
        return STF_OK;
    return STFI_CUDA(device->error, cudaStreamGetPriority, device->stream, &device->priority);
}

/* The properties allow for a limit that MPS sets, but not for a green context's. A graph with a
 * cooperative kernel that does not fit that is accepted, and hangs. */
static stf_status count_multiprocessors(struct stfi_device *device, bool is_green) {
    CUdevResource resource = {.sm.smCount = (unsigned)device->properties.multiProcessorCount};
    const stf_status status =
        is_green ? STFI_DRIVER(device->error, cuCtxGetDevResource, device->context.handle,
                               &resource, CU_DEV_RESOURCE_TYPE_SM)
                 : STF_OK;
    device->multiprocessors = resource.sm.smCount;
    return status;
}

static stf_status describe(struct stfi_device *device) {
    struct stfi_error *error = device->error;
    const int ordinal = device->context.ordinal;
    CUgreenCtx green = NULL;
    int has_watchdog = 0;
    stf_status status = STFI_CUDA(error, cudaGetDeviceProperties, &device->properties, ordinal);
    if (status == STF_OK)
        status = check_usable(&device->properties, error);
    if (status == STF_OK)
        status = STFI_DRIVER(error, cuStreamGetCtx_v2, cudaStreamLegacy, &device->base, &green);
    if (status == STF_OK)
        status = count_multiprocessors(device, green != NULL);
    if (status == STF_OK)
        status = STFI_CUDA(error, cudaDeviceGetAttribute, &has_watchdog,
                           cudaDevAttrKernelExecTimeout, ordinal);
    device->has_watchdog = has_watchdog;
    return status == STF_OK ? read_priority(device) : status;
}

static stf_status locate(struct stfi_device *device, const stf_context_params *params,
                         stf_status (*inspect)(struct stfi_device *)) {
    device->stream = params->stream;
    stf_status status = find_context(device, params);
    if (status == STF_OK)
        status = stfi_cuda_context_enter(&device->context, device->error);
    if (status != STF_OK)
        return status;
    status = inspect(device);
    stfi_cuda_context_leave(&device->context);
    return status;
}

stf_status stfi_device_choose(struct stfi_device *device, const stf_context_params *params,
                              struct stfi_error *error) {
    device->error = error;
    return locate(device, params, describe);
}

bool stfi_device_suits(const struct stfi_device *device, const stf_context_params *params) {
    struct stfi_error ignored; /* choosing will report it */
    struct stfi_device wanted = {.error = &ignored};
    return locate(&wanted, params, read_priority) == STF_OK &&
           wanted.context.id == device->context.id && wanted.priority == device->priority;
}

cudaError_t stfi_stream_synchronise(cudaStream_t stream) {
    return stfi_cuda_try(cudaStreamSynchronize(stream)) ? cudaSuccess
                                                        : cudaStreamSynchronize(stream);
}

stf_status stfi_device_wait(const struct stfi_device *device) {
    return stfi_cuda_check(device->error, "cudaStreamSynchronize",
                           stfi_stream_synchronise(device->stream));
}

stf_status stfi_device_drain(const struct stfi_device *device) {
    const cudaStream_t *streams = device->side_streams.bytes;
    stf_status status = stfi_device_wait(device);
    for (size_t i = 0; i < device->side_streams.size / sizeof *streams; i++)
        stfi_cuda_keep_first(&status, device->error, "cudaStreamSynchronize",
                             stfi_stream_synchronise(streams[i]));
    return status;
}

stf_status stfi_device_make_stream(const struct stfi_device *device, cudaStream_t *stream) {
    cudaStream_t made = NULL;
    const stf_status status = STFI_CUDA(device->error, cudaStreamCreateWithPriority, &made,
                                        cudaStreamNonBlocking, device->priority);
    *stream = status == STF_OK ? made : NULL;
    return status;
}

stf_status stfi_device_open_stream(struct stfi_device *device) {
    if (device->stream)
        return STF_OK;
    const stf_status status = stfi_device_make_stream(device, &device->stream);
    device->owns_stream = status == STF_OK;
    return status;
}

stf_status stfi_device_side_stream(struct stfi_device *device, size_t index, cudaStream_t *stream) {
    struct stfi_buffer *streams = &device->side_streams;
    while (streams->size / sizeof(cudaStream_t) <= index) {
        cudaStream_t *added = stfi_buffer_extend(streams, sizeof *added);
        if (!added)
            return stfi_fail_host_memory(device->error, "a stream");
        *added = stfi_spare_take(&device->context, device->priority);
        const stf_status status = *added ? STF_OK : stfi_device_make_stream(device, added);
        if (status != STF_OK) {
            streams->size -= sizeof *added;
            return status;
        }
    }
    *stream = ((cudaStream_t *)streams->bytes)[index];
    return STF_OK;
}

static stf_status device_ensure_event(struct stfi_device *device) {
    cudaEvent_t made = device->event;
    const stf_status status =
        made ? STF_OK
             : STFI_CUDA(device->error, cudaEventCreateWithFlags, &made, cudaEventDisableTiming);
    device->event = status == STF_OK ? made : NULL;
    return status;
}

stf_status stfi_device_order(struct stfi_device *device, cudaStream_t earlier, cudaStream_t later) {
    if (earlier == later)
        return STF_OK;
    stf_status status = device_ensure_event(device);
    if (status == STF_OK)
        status = STFI_CUDA(device->error, cudaEventRecord, device->event, earlier);
    return status == STF_OK ? STFI_CUDA(device->error, cudaStreamWaitEvent, later, device->event, 0)
                            : status;
}

stf_status stfi_device_is_idle(struct stfi_device *device, bool *idle) {
    const cudaError_t result = cudaStreamQuery(device->stream);
    *idle = result == cudaSuccess;
    return result == cudaErrorNotReady ? STF_OK
                                       : stfi_cuda_check(device->error, "cudaStreamQuery", result);
}

void stfi_device_close(struct stfi_device *device, stf_status *status) {
    if (device->event)
        STFI_CLEAN_UP(device, status, cudaEventDestroy, device->event);
    const cudaStream_t *streams = device->side_streams.bytes;

    /* Destroying a green context would leak its streams. The last is kept first, so that the next
     * back end gets them in the same order. */
    const bool keeps = *status == STF_OK && device->base == device->context.handle;
    for (size_t i = device->side_streams.size / sizeof *streams; i-- > 0;)
        if (!keeps || !stfi_spare_keep(&device->context, device->priority, streams[i]))
            STFI_CLEAN_UP(device, status, cudaStreamDestroy, streams[i]);
    stfi_buffer_free(&device->side_streams);
    if (device->owns_stream)
        STFI_CLEAN_UP(device, status, cudaStreamDestroy, device->stream);
}
