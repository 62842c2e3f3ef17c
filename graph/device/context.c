#include "graph/device/context.h"

#include "lib/base/process.h"

stf_status stfi_check_uncaptured(cudaStream_t stream, bool own, struct stfi_error *error) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    const cudaError_t result = STFI_DRIVER_CALL(cuStreamIsCapturing, stream, &capture);
    if (result != cudaSuccess && result != cudaErrorStreamCaptureImplicit)
        return stfi_cuda_check(error, "cuStreamIsCapturing", result);
    if (result == cudaSuccess && capture == CU_STREAM_CAPTURE_STATUS_NONE)
        return STF_OK;
    return stfi_fail(error, own ? STF_ERROR_CAPTURING : STF_ERROR_INVALID_ARGUMENT,
                     "the %s stream is being captured%s; end the capture and call again",
                     own ? "context's" : "caller's",
                     result == cudaSuccess ? "" : ", or a blocking stream that it would wait for");
}

stf_status stfi_cuda_ordinal_of(CUcontext handle, int *ordinal, struct stfi_error *error) {
    stf_status status = stfi_cuda_push(handle, error);
    if (status != STF_OK)
        return status;
    status = STFI_DRIVER(error, cuCtxGetDevice, ordinal);
    stfi_cuda_pop();
    return status;
}

/* This fails only for a mode that is none, or once CUDA has shut down. */
static CUstreamCaptureMode exchange_capture_mode(CUstreamCaptureMode mode) {
    (void)STFI_DRIVER_CALL(cuThreadExchangeStreamCaptureMode, &mode);
    return mode;
}

CUstreamCaptureMode stfi_capture_mode_relax(void) {
    return exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
}

void stfi_capture_mode_restore(CUstreamCaptureMode mode) {
    (void)exchange_capture_mode(mode);
}

static stf_status find_by_stream(struct stfi_cuda_context *context,
                                 const stf_context_params *params, struct stfi_error *error) {
    stf_status status = stfi_check_uncaptured(params->stream, true, error);
    if (status == STF_OK)
        status = STFI_DRIVER(error, cuStreamGetCtx, params->stream, &context->handle);
    if (status == STF_OK)
        status = stfi_cuda_ordinal_of(context->handle, &context->ordinal, error);
    if (status == STF_OK && params->use_device && context->ordinal != params->device)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "device is %d, but the stream is on device %d", params->device,
                         context->ordinal);
    return status;
}

/* The runtime starts it, and keeps it for the life of the process. */
static stf_status find_primary(struct stfi_cuda_context *context, CUcontext current,
                               struct stfi_error *error) {
    const CUstreamCaptureMode mode = stfi_capture_mode_relax();
    stf_status status = STFI_CUDA(error, cudaSetDevice, context->ordinal);
    if (status == STF_OK)
        status = STFI_DRIVER(error, cuCtxGetCurrent, &context->handle);
    if (!stfi_cuda_try(STFI_DRIVER_CALL(cuCtxSetCurrent, current)))
        stfi_cuda_keep_first(&status, error, "cuCtxSetCurrent",
                             STFI_DRIVER_CALL(cuCtxSetCurrent, current));
    stfi_capture_mode_restore(mode);
    return status;
}

static stf_status find_by_device(struct stfi_cuda_context *context,
                                 const stf_context_params *params, struct stfi_error *error) {
    CUcontext current = NULL;
    int ordinal = 0;
    stf_status status = STFI_DRIVER(error, cuCtxGetCurrent, &current);
    if (status == STF_OK && current)
        status = STFI_DRIVER(error, cuCtxGetDevice, &ordinal);
    if (status != STF_OK)
        return status;
    context->handle = current;
    context->ordinal = params->use_device ? params->device : ordinal;

    /* After a reset the primary context is still current, and has to be started again. */
    const bool suits = current && ordinal == context->ordinal &&
                       stfi_cuda_try(STFI_DRIVER_CALL(cuCtxGetId, current, &context->id));
    return suits ? STF_OK : find_primary(context, current, error);
}

stf_status stfi_cuda_context_find(struct stfi_cuda_context *context,
                                  const stf_context_params *params, struct stfi_error *error) {
    *context = (struct stfi_cuda_context){.fork_count = stfi_fork_count};
    stf_status status = stfi_cuda_driver_load(error);
    if (status == STF_OK)
        status = stfi_is_default_stream(params->stream) ? find_by_device(context, params, error)
                                                        : find_by_stream(context, params, error);
    return status == STF_OK ? STFI_DRIVER(error, cuCtxGetId, context->handle, &context->id)
                            : status;
}

bool stfi_cuda_context_is_lost(struct stfi_cuda_context *context) {
    if (context->fork_count != stfi_fork_count)
        context->loss = cudaErrorInitializationError;
    if (context->loss != cudaSuccess)
        return true;
    unsigned long long id = context->id;
    const cudaError_t result = STFI_DRIVER_CALL(cuCtxGetId, context->handle, &id);
    if (result == cudaErrorCudartUnloading)
        context->loss = result;
    else if (result == cudaErrorContextIsDestroyed || result == cudaErrorDeviceUninitialized ||
             id != context->id)
        context->loss = cudaErrorContextIsDestroyed;
    return context->loss != cudaSuccess;
}

stf_status stfi_cuda_context_fail(const struct stfi_cuda_context *context,
                                  struct stfi_error *error) {
    (void)stfi_cuda_fail(error, "entering the CUDA context", context->loss);
    return error->status = STF_ERROR_DEVICE_FAULT;
}

stf_status stfi_cuda_context_enter(struct stfi_cuda_context *context, struct stfi_error *error) {
    if (context->depth == 0) {
        stf_status status = STFI_DRIVER(error, cuCtxGetCurrent, &context->callers);
        if (status == STF_OK)
            status = stfi_cuda_push(context->handle, error);
        if (status != STF_OK)
            return status;
        context->callers_mode = stfi_capture_mode_relax();
    }
    context->depth++;
    return STF_OK;
}

void stfi_cuda_context_leave(struct stfi_cuda_context *context) {
    if (--context->depth != 0)
        return;
    stfi_capture_mode_restore(context->callers_mode);
    stfi_cuda_pop();
}
