/* Putting a job's nodes in a graph that is the caller's. */
#include "graph/backend.h"
#include "graph/lower/executable.h"

#if CUDART_VERSION < 13000
#undef cudaStreamGetCaptureInfo
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3 /* the ones with edge data */
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#endif

stf_status stfi_gpu_check_capture(struct stfi_backend *backend, cudaStream_t stream) {
    const struct stfi_device *device = &cuda_of(backend)->device;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUcontext context = device->context.handle;
    stf_status status = !stream || stream == cudaStreamLegacy
                            ? STF_OK
                            : STFI_DRIVER(backend->error, cuStreamIsCapturing, stream, &capture);
    if (status == STF_OK && capture != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return stfi_fail(backend->error, STF_ERROR_INVALID_ARGUMENT, "%s",
                         capture == CU_STREAM_CAPTURE_STATUS_NONE
                             ? "the stream is not being captured; begin a capture first"
                             : "the stream's capture has been invalidated");
    if (status == STF_OK)
        status = STFI_DRIVER(backend->error, cuStreamGetCtx, stream, &context);
    if (status == STF_OK && context != device->context.handle)
        return stfi_fail(backend->error, STF_ERROR_INVALID_ARGUMENT,
                         "the stream is on another device, or in another CUDA context");
    return status;
}

stf_status stfi_gpu_swap_main_queue(struct stfi_backend *backend) {
    struct cuda_backend *cuda = cuda_of(backend);
    cudaStream_t *other = &cuda->queues[STFI_MAIN_QUEUE];
    const stf_status status = *other ? STF_OK : stfi_device_make_stream(&cuda->device, other);
    if (status == STF_OK) {
        cuda->device.stream = *other;
        *other = backend->stream;
        backend->stream = cuda->device.stream;
    }
    return status;
}

stf_status stfi_gpu_export_graph(struct stfi_backend *backend, struct stfi_bound_job bound,
                                 cudaGraph_t *graph) {
    struct stfi_node_site site = {.arena = bound.arena};
    struct stfi_buffer exits = {0};
    stf_status status = STFI_CUDA(backend->error, cudaGraphCreate, &site.graph, 0);
    if (status != STF_OK)
        return status;
    status = stfi_graph_add_whole(&cuda_of(backend)->lowering, bound.job, &site, &exits);
    stfi_buffer_free(&exits);
    if (status == STF_OK)
        *graph = site.graph;
    else
        STFI_DISCARD(&cuda_of(backend)->device, cudaGraphDestroy, site.graph);
    return status;
}

stf_status stfi_gpu_export_to_capture(struct stfi_backend *backend, struct stfi_bound_job bound,
                                      cudaStream_t stream) {
    struct stfi_node_site site = {.arena = bound.arena};
    struct stfi_buffer exits = {0};
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaGraphEdgeData *weaker = NULL; /* plain edges stand in for these */
    stf_status status = STFI_CUDA(backend->error, cudaStreamGetCaptureInfo, stream, &capture, NULL,
                                  &site.graph, &site.parents, &weaker, &site.parent_count);
    if (status == STF_OK && capture != cudaStreamCaptureStatusActive)
        return stfi_fail(backend->error, STF_ERROR_INVALID_ARGUMENT,
                         "the stream's capture has been invalidated");
    if (status != STF_OK)
        return status;
    status = stfi_graph_add_whole(&cuda_of(backend)->lowering, bound.job, &site, &exits);
    if (status == STF_OK && exits.size != 0)
        status =
            STFI_CUDA(backend->error, cudaStreamUpdateCaptureDependencies, stream, exits.bytes,
                      NULL, exits.size / sizeof(cudaGraphNode_t), cudaStreamSetCaptureDependencies);
    stfi_buffer_free(&exits);
    if (status !=
        STF_OK) /* which a capture forbids, so that part of an epoch can never be launched */
        (void)stfi_cuda_try(cudaStreamQuery(stream));
    return status;
}
