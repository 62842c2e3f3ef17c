#include "graph/lower/capture.h"

#include "graph/device/outside.h"

#include <stdlib.h>

#if CUDART_VERSION < 13000
#define cudaGraphGetEdges cudaGraphGetEdges_v2 /* the one that gives edge data */
#endif

/* Every id is asked for, so that an attribute which a later driver adds counts too. */
enum { ATTRIBUTE_IDS = 32 };

struct surveyor {
    struct stfi_lowering *lowering;
    struct stfi_capture *capture;
    struct stfi_error *error;
    bool out_of_memory;
};

struct numbered_node {
    cudaGraphNode_t handle;
    size_t number;
};

static void note(struct surveyor *s, uint64_t trait) {
    s->out_of_memory |= !stfi_buffer_append(&s->lowering->traits, &trait, sizeof trait);
}

/* Asking for one that nodes do not have takes 30 times as long, so that is done once. */
static stf_status note_attribute(struct surveyor *s, cudaGraphNode_t node, unsigned id) {
    union {
        uint64_t words[sizeof(cudaLaunchAttributeValue) / sizeof(uint64_t)];
        cudaLaunchAttributeValue value;
    } read = {{0}};
    const cudaError_t result =
        cudaGraphKernelNodeGetAttribute(node, (cudaLaunchAttributeID)id, &read.value);
    if (result == cudaErrorInvalidValue || result == cudaErrorNotSupported) {
        s->lowering->absent_attributes |= 1U << id;
        return STF_OK;
    }
    for (unsigned i = 0; i < sizeof read.words / sizeof *read.words; i++) {
        if (read.words[i] == 0)
            continue;
        note(s, id << 8 | i);
        note(s, read.words[i]);
    }
    return stfi_cuda_check(s->error, "cudaGraphKernelNodeGetAttribute", result);
}

/* The runtime cannot give the parameters of a kernel that another runtime has launched. */
static stf_status survey_kernel(struct surveyor *s, cudaGraphNode_t node) {
    CUDA_KERNEL_NODE_PARAMS params = {0};
    cudaLaunchAttributeValue value = {.priority = STFI_URGENT_PRIORITY};
    stf_status status = STFI_DRIVER(s->error, cuGraphKernelNodeGetParams, node, &params);
    if (status == STF_OK && s->capture->urgent)
        status = STFI_CUDA(s->error, cudaGraphKernelNodeSetAttribute, node,
                           cudaLaunchAttributePriority, &value);
    for (unsigned id = 1; id < ATTRIBUTE_IDS && status == STF_OK; id++)
        if (!(s->lowering->absent_attributes >> id & 1))
            status = note_attribute(s, node, id);
    if (status == STF_OK)
        status = STFI_CUDA(s->error, cudaGraphKernelNodeGetAttribute, node,
                           cudaLaunchAttributeCooperative, &value);
    note(s, 0); /* ends the attributes */
    note(s, (uintptr_t)params.ctx);
    note(s, value.cooperative ? (uintptr_t)params.func : 0); /* see stfi_node_patch */
    return status;
}

static int compare_handles(const void *a, const void *b) {
    const uintptr_t left = (uintptr_t)((const struct numbered_node *)a)->handle;
    const uintptr_t right = (uintptr_t)((const struct numbered_node *)b)->handle;
    return (left > right) - (left < right);
}

static size_t number_of(cudaGraphNode_t handle, const struct numbered_node *sorted, size_t count) {
    const struct numbered_node *found =
        bsearch(&(struct numbered_node){handle, 0}, sorted, count, sizeof *sorted, compare_handles);
    return found ? found->number : count;
}

static stf_status survey_edges(struct surveyor *s, cudaGraph_t graph, const cudaGraphNode_t *nodes,
                               size_t node_count) {
    _Static_assert(sizeof(cudaGraphEdgeData) == sizeof(uint64_t), "an edge's data is one trait");
    size_t count = 0;
    stf_status status = STFI_CUDA(s->error, cudaGraphGetEdges, graph, NULL, NULL, NULL, &count);
    note(s, count);
    if (status != STF_OK || count == 0)
        return status;
    struct numbered_node *sorted =
        malloc(node_count * sizeof *sorted + count * (2 * sizeof *nodes + sizeof(uint64_t)));
    if (!sorted)
        return stfi_fail_host_memory(s->error, "a captured graph's edges");
    cudaGraphNode_t *from = (cudaGraphNode_t *)(sorted + node_count);
    cudaGraphNode_t *to = from + count;
    cudaGraphEdgeData *data = (cudaGraphEdgeData *)(to + count);
    for (size_t i = 0; i < node_count; i++)
        sorted[i] = (struct numbered_node){nodes[i], i};
    qsort(sorted, node_count, sizeof *sorted, compare_handles);

    status = STFI_CUDA(s->error, cudaGraphGetEdges, graph, from, to, data, &count);
    for (size_t i = 0; i < count && status == STF_OK; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &data[i], sizeof bits);
        note(s, number_of(from[i], sorted, node_count));
        note(s, number_of(to[i], sorted, node_count));
        note(s, bits);
    }
    free(sorted);
    return status;
}

// NOLINTBEGIN(misc-no-recursion): as deep as the callback nests its child graphs

static stf_status survey_graph(struct surveyor *s, cudaGraph_t graph);

static stf_status survey_node(struct surveyor *s, cudaGraphNode_t node) {
    enum cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
    stf_status status = STFI_CUDA(s->error, cudaGraphNodeGetType, node, &type);
    if (status != STF_OK)
        return status;
    note(s, type);
    s->capture->allocates |= type == cudaGraphNodeTypeMemAlloc || type == cudaGraphNodeTypeMemFree;
    s->capture->calls_host |= type == cudaGraphNodeTypeHost;
    s->capture->has_copy_nodes |=
        type == cudaGraphNodeTypeMemcpy || type == cudaGraphNodeTypeMemset;
    s->capture->fits_conditional &=
        type == cudaGraphNodeTypeKernel || type == cudaGraphNodeTypeMemcpy ||
        type == cudaGraphNodeTypeMemset || type == cudaGraphNodeTypeEmpty ||
        type == cudaGraphNodeTypeGraph;
    if (type == cudaGraphNodeTypeKernel)
        return survey_kernel(s, node);
    if (type == cudaGraphNodeTypeConditional)
        return stfi_fail(
            s->error, STF_ERROR_NOT_CAPTURABLE,
            "it adds a conditional node, which a child graph cannot hold; " STFI_CAPTURE_REMEDY);
    if (type != cudaGraphNodeTypeGraph)
        return STF_OK;
    cudaGraph_t child = NULL;
    status = STFI_CUDA(s->error, cudaGraphChildGraphNodeGetGraph, node, &child);
    return status == STF_OK ? survey_graph(s, child) : status;
}

static stf_status survey_graph(struct surveyor *s, cudaGraph_t graph) {
    size_t count = 0;
    stf_status status = STFI_CUDA(s->error, cudaGraphGetNodes, graph, NULL, &count);
    note(s, count);
    if (status != STF_OK || count == 0)
        return status;
    cudaGraphNode_t few[64];
    cudaGraphNode_t *nodes = count <= 64 ? few : malloc(count * sizeof *nodes);
    if (!nodes)
        return stfi_fail_host_memory(s->error, "a captured graph's nodes");
    status = STFI_CUDA(s->error, cudaGraphGetNodes, graph, nodes, &count);
    for (size_t i = 0; i < count && status == STF_OK; i++)
        status = survey_node(s, nodes[i]);
    if (status == STF_OK && count > 1)
        status = survey_edges(s, graph, nodes, count);
    s->capture->node_count += count;
    if (nodes != few)
        free(nodes);
    return status;
}

// NOLINTEND(misc-no-recursion)

/* Fills in the rest from `graph` and `urgent`, and leaves the traits, which are 64-bit words, in
 * lowering->traits. Refuses a graph that cannot be a child. */
static stf_status survey(struct stfi_lowering *lowering, struct stfi_capture *capture) {
    struct surveyor s = {lowering, capture, lowering->device->error, false};
    lowering->traits.size = 0;
    const stf_status status = survey_graph(&s, capture->graph);
    return status == STF_OK && s.out_of_memory ? stfi_fail_host_memory(s.error, "a captured graph")
                                               : status;
}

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

static stf_status record(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                         const struct stfi_op *op, cudaStream_t stream, cudaGraph_t *graph) {
    struct stfi_error *error = lowering->device->error;

    /* Relaxed, so that a library may call cudaMalloc, and other threads are not restricted. */
    stf_status status =
        STFI_CUDA(error, cudaStreamBeginCapture, stream, cudaStreamCaptureModeRelaxed);
    if (status != STF_OK)
        return status;
    status = stfi_stream_task_call(lowering, bound, op, stream);
    if (status == STF_ERROR_STREAM_TASK)
        stfi_error_prefix(error,
                          "while being captured (if its work cannot be, " STFI_CAPTURE_REMEDY ")");
    return judge(cudaStreamEndCapture(stream, graph), status, error);
}

stf_status stfi_capture(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                        const struct stfi_op *op, struct stfi_capture *capture) {
    *capture = (struct stfi_capture){.fits_conditional = true, .urgent = op->urgent};
    cudaStream_t stream = NULL;
    stf_status status = stfi_device_side_stream(lowering->device, op->capture_stream, &stream);
    if (status != STF_OK)
        return status;
    stfi_capture_lock();
    status = record(lowering, bound, op, stream, &capture->graph);
    stfi_capture_unlock();
    if (status == STF_OK)
        status = survey(lowering, capture);
    if (status != STF_OK)
        STFI_DISCARD(lowering->device, cudaGraphDestroy, capture->graph);
    return status;
}
