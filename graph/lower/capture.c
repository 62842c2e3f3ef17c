#include "graph/lower/capture.h"

#include "graph/device/outside.h"

/* A library that trips over the capture also returns an error of its own, so what ending the
 * capture says comes before what the function returned. */
static stf_status judge(cudaError_t ended, stf_status called, struct stfi_error *error) {
    if (stfi_cuda_try(ended))
        return called;
    if (ended == cudaErrorStreamCaptureUnjoined)
        return stfi_fail(
            error, STF_ERROR_NOT_CAPTURABLE,
            "it forked a stream and never joined it; make its own stream wait for that "
            "one before it returns, or " STFI_CAPTURE_REMEDY);
    if (ended == cudaErrorStreamCaptureInvalidated || ended == cudaErrorIllegalState)
        return stfi_fail(error, STF_ERROR_NOT_CAPTURABLE,
                         "its work cannot be captured: it synchronised, or made a CUDA call that "
                         "failed. If it must synchronise, " STFI_CAPTURE_REMEDY);
    return stfi_cuda_check(error, "cudaStreamEndCapture", ended);
}

static stf_status record(struct stfi_lowering *lowering, struct stfi_placed_job placed,
                         const struct stfi_op *op, cudaStream_t stream, cudaGraph_t *graph) {
    struct stfi_error *error = lowering->device->error;

    /* Relaxed, so that a library may call cudaMalloc, and other threads are not restricted. */
    stf_status status =
        STFI_CUDA(error, cudaStreamBeginCapture, stream, cudaStreamCaptureModeRelaxed);
    if (status != STF_OK)
        return status;
    status = stfi_stream_task_call(lowering, placed, op, stream);
    if (status == STF_ERROR_STREAM_TASK)
        stfi_error_prefix(error,
                          "while being captured (if its work cannot be, " STFI_CAPTURE_REMEDY ")");
    return judge(cudaStreamEndCapture(stream, graph), status, error);
}

stf_status stfi_capture(struct stfi_lowering *lowering, struct stfi_placed_job placed,
                        const struct stfi_op *op, struct stfi_capture *capture) {
    *capture = (struct stfi_capture){.urgent = op->urgent};
    cudaStream_t stream = NULL;
    stf_status status = stfi_device_side_stream(lowering->device, op->capture_stream, &stream);
    if (status != STF_OK)
        return status;
    stfi_capture_lock();
    status = record(lowering, placed, op, stream, &capture->graph);
    stfi_capture_unlock();
    if (status == STF_OK)
        status = stfi_survey(lowering, capture);
    if (status != STF_OK)
        STFI_DISCARD(lowering->device, cudaGraphDestroy, capture->graph);
    return status;
}
