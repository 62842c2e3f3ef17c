#include "graph/lower/capture.h"

#include <stdlib.h>

#define REMEDY "declare it with stf_stream_uncaptured or STF_CAPTURE_NEVER"

// NOLINTBEGIN(misc-no-recursion): as deep as the callback nests its child graphs

static stf_status survey(cudaGraph_t graph, struct stfi_capture *capture, struct stfi_error *error);

static stf_status survey_node(cudaGraphNode_t node, struct stfi_capture *capture,
                              struct stfi_error *error) {
    enum cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
    stf_status status = STFI_CUDA(error, cudaGraphNodeGetType, node, &type);
    capture->allocates |= type == cudaGraphNodeTypeMemAlloc || type == cudaGraphNodeTypeMemFree;
    capture->calls_host |= type == cudaGraphNodeTypeHost;
    if (status == STF_OK && type == cudaGraphNodeTypeKernel && capture->urgent)
        return STFI_CUDA(error, cudaGraphKernelNodeSetAttribute, node, cudaLaunchAttributePriority,
                         &(cudaLaunchAttributeValue){.priority = STFI_URGENT_PRIORITY});
    if (status == STF_OK && type == cudaGraphNodeTypeConditional)
        return stfi_fail(error, STF_ERROR_NOT_CAPTURABLE,
                         "it adds a conditional node, which a child graph cannot hold; " REMEDY);
    if (status != STF_OK || type != cudaGraphNodeTypeGraph)
        return status;
    cudaGraph_t child = NULL;
    status = STFI_CUDA(error, cudaGraphChildGraphNodeGetGraph, node, &child);
    return status == STF_OK ? survey(child, capture, error) : status;
}

static stf_status survey(cudaGraph_t graph, struct stfi_capture *capture,
                         struct stfi_error *error) {
    size_t count = 0;
    stf_status status = STFI_CUDA(error, cudaGraphGetNodes, graph, NULL, &count);
    if (status != STF_OK || count == 0)
        return status;
    cudaGraphNode_t few[64];
    cudaGraphNode_t *nodes = count <= 64 ? few : malloc(count * sizeof *nodes);
    if (!nodes)
        return stfi_fail_host_memory(error, "a captured graph's nodes");
    status = STFI_CUDA(error, cudaGraphGetNodes, graph, nodes, &count);
    for (size_t i = 0; i < count && status == STF_OK; i++)
        status = survey_node(nodes[i], capture, error);
    capture->node_count += count;
    if (nodes != few)
        free(nodes);
    return status;
}

// NOLINTEND(misc-no-recursion)

/* A library that trips over the capture also returns an error of its own, so what ending the
 * capture says comes before what the function returned. */
static stf_status judge(cudaError_t ended, stf_status called, struct stfi_error *error) {
    if (stfi_cuda_try(ended))
        return called;
    if (ended == cudaErrorStreamCaptureUnjoined)
        return stfi_fail(
            error, STF_ERROR_NOT_CAPTURABLE,
            "it forked a stream and never joined it; make its own stream wait for that "
            "one before it returns, or " REMEDY);
    if (ended == cudaErrorStreamCaptureInvalidated || ended == cudaErrorIllegalState)
        return stfi_fail(error, STF_ERROR_NOT_CAPTURABLE,
                         "its work cannot be captured: it synchronised, or made a CUDA call that "
                         "failed. If it must synchronise, " REMEDY);
    return stfi_cuda_check(error, "cudaStreamEndCapture", ended);
}

stf_status stfi_capture(struct stfi_lowering *lowering, struct stfi_placed_job placed,
                        const struct stfi_op *op, struct stfi_capture *capture) {
    struct stfi_error *error = lowering->device->error;
    *capture = (struct stfi_capture){.urgent = op->urgent};
    cudaStream_t stream = NULL;
    stf_status status = stfi_device_side_stream(lowering->device, 0, &stream);

    /* Relaxed, so that a library may call cudaMalloc, and other threads are not restricted. */
    if (status == STF_OK)
        status = STFI_CUDA(error, cudaStreamBeginCapture, stream, cudaStreamCaptureModeRelaxed);
    if (status != STF_OK)
        return status;
    status = stfi_stream_task_call(lowering, placed, op, stream);
    if (status == STF_ERROR_STREAM_TASK)
        stfi_error_prefix(error, "while being captured (if its work cannot be, " REMEDY ")");
    status = judge(cudaStreamEndCapture(stream, &capture->graph), status, error);
    if (status == STF_OK)
        status = survey(capture->graph, capture, error);
    if (status != STF_OK && capture->graph)
        (void)stfi_cuda_try(cudaGraphDestroy(capture->graph));
    return status;
}
