#include "capture.h"

#include "call.h"
#include "driver.h"
#include "graph.h"
#include "handle.h"
#include "heap.h"

#include <pthread.h>

struct capture {
    struct capture *next;
    const struct sim_stream *origin;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    bool invalidated;
    cudaGraph_t graph;
};

static struct capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode;

/* The link that holds the frontier's capture, or the NULL at the end of the list. */
static struct capture **link_of(const struct sim_frontier *frontier) {
    struct capture **link = &captures;
    while (*link && (*link)->graph != frontier->graph)
        link = &(*link)->next;
    return link;
}

static void unlink_capture(struct capture **link) {
    struct capture *capture = *link;
    *link = capture->next;
    heap_private_free(capture);
}

static bool holds(const struct sim_frontier *frontier, cudaGraphNode_t node) {
    for (size_t i = 0; i < frontier->count; i++)
        if (frontier->nodes[i] == node)
            return true;
    return false;
}

static void extend(struct sim_frontier *frontier, const cudaGraphNode_t *nodes, size_t count) {
    frontier->nodes =
        heap_private_resize(frontier->nodes, (frontier->count + count) * sizeof *frontier->nodes);
    for (size_t i = 0; i < count; i++)
        if (!holds(frontier, nodes[i]))
            frontier->nodes[frontier->count++] = nodes[i];
}

static void restart(struct sim_frontier *frontier, cudaGraph_t graph) {
    frontier->graph = graph;
    frontier->count = 0;
}

bool sim_is_capturing(const struct sim_stream *stream) {
    return *link_of(&stream->frontier) != NULL;
}

cudaError_t sim_issue(struct sim_stream *stream, struct sim_action *action) {
    struct sim_frontier *frontier = &stream->frontier;
    const struct capture *capture = *link_of(frontier);
    if (!capture) {
        sim_enqueue_action(stream, action);
        return cudaSuccess;
    }
    if (capture->invalidated) {
        sim_action_release(action);
        return cudaErrorStreamCaptureInvalidated;
    }
    cudaGraphNode_t node = NULL;
    cudaError_t error =
        sim_graph_add(&node, capture->graph, frontier->nodes, frontier->count, action);
    restart(frontier, capture->graph);
    extend(frontier, &node, 1);
    return error;
}

cudaError_t sim_capture_fail(const struct sim_frontier *frontier, cudaError_t error) {
    struct capture *capture = *link_of(frontier);
    if (capture)
        capture->invalidated = true;
    return error;
}

cudaError_t sim_uncaptured_stream(cudaStream_t handle, struct sim_stream **stream) {
    *stream = sim_stream_get(handle);
    if (!*stream)
        return cudaErrorInvalidResourceHandle;
    if (!sim_is_capturing(*stream))
        return cudaSuccess;
    return sim_capture_fail(&(*stream)->frontier, cudaErrorStreamCaptureUnsupported);
}

cudaError_t sim_capture_check_unsafe_call(void) {
    cudaError_t error = cudaSuccess;
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return error;
    for (struct capture *capture = captures; capture; capture = capture->next) {
        if (capture->mode == cudaStreamCaptureModeGlobal ||
            (capture->mode == cudaStreamCaptureModeThreadLocal &&
             pthread_equal(capture->thread, pthread_self()))) {
            capture->invalidated = true;
            error = cudaErrorStreamCaptureUnsupported;
        }
    }
    return error;
}

cudaError_t sim_capture_check_none(void) {
    for (struct capture *capture = captures; capture; capture = capture->next)
        capture->invalidated = true;
    return captures ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t sim_capture_record(struct sim_frontier *event, const struct sim_stream *stream) {
    const struct capture *capture = *link_of(&stream->frontier);
    if (!capture || capture->invalidated)
        return cudaErrorStreamCaptureInvalidated;
    restart(event, capture->graph);
    extend(event, stream->frontier.nodes, stream->frontier.count);
    return cudaSuccess;
}

cudaError_t sim_capture_wait(struct sim_stream *stream, const struct sim_frontier *event) {
    const struct capture *capture = *link_of(event);
    if (!capture)
        return sim_capture_fail(&stream->frontier, cudaErrorCapturedEvent);
    if (capture->invalidated)
        return cudaErrorStreamCaptureInvalidated;
    if (stream->is_legacy)
        return sim_capture_fail(event, cudaErrorStreamCaptureUnsupported);
    if (!sim_is_capturing(stream))
        restart(&stream->frontier, capture->graph);
    if (stream->frontier.graph != capture->graph)
        return sim_capture_fail(event,
                                sim_capture_fail(&stream->frontier, cudaErrorStreamCaptureMerge));
    extend(&stream->frontier, event->nodes, event->count);
    return cudaSuccess;
}

void sim_reset_captures(void) {
    thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    while (captures)
        unlink_capture(&captures);
}

static cudaError_t begin(cudaStream_t handle, enum cudaStreamCaptureMode mode) {
    struct sim_stream *stream = sim_stream_get(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    if (stream->is_legacy)
        return cudaErrorStreamCaptureUnsupported;
    struct capture **link = link_of(&stream->frontier);
    if (*link)
        return cudaErrorIllegalState;
    *link = heap_private_alloc(sizeof **link);
    **link = (struct capture){
        .origin = stream, .mode = mode, .thread = pthread_self(), .graph = sim_graph_open()};
    restart(&stream->frontier, (*link)->graph);
    return cudaSuccess;
}

static cudaError_t outcome_of(const struct capture *capture) {
    if (capture->invalidated)
        return cudaErrorStreamCaptureInvalidated;
    const struct sim_graph *graph = sim_handle_get(SIM_GRAPH, capture->graph);
    for (size_t i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].last_successor == 0 &&
            !holds(&capture->origin->frontier, sim_handle_of_part(capture->graph, i)))
            return cudaErrorStreamCaptureUnjoined;
    return cudaSuccess;
}

static cudaError_t end(cudaStream_t handle, cudaGraph_t *graph) {
    const struct sim_stream *stream = sim_stream_get(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    struct capture **link = link_of(&stream->frontier);
    if (!*link)
        return cudaErrorIllegalState;
    if ((*link)->origin != stream)
        return sim_capture_fail(&stream->frontier, cudaErrorStreamCaptureUnmatched);
    cudaError_t error = outcome_of(*link);
    *graph = (*link)->graph;
    if (error != cudaSuccess || sim_call_is_doomed()) {
        sim_handle_close(*graph);
        *graph = NULL;
    }
    unlink_capture(link);
    return error;
}

static cudaError_t get_status(cudaStream_t handle, enum cudaStreamCaptureStatus *status) {
    const struct sim_stream *stream = sim_stream_get(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    const struct capture *capture = *link_of(&stream->frontier);
    if (!capture)
        *status = cudaStreamCaptureStatusNone;
    else if (capture->invalidated)
        *status = cudaStreamCaptureStatusInvalidated;
    else
        *status = cudaStreamCaptureStatusActive;
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return SIM_CALL(begin(stream, mode));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    return SIM_FINAL_CALL(end(stream, pGraph));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                  enum cudaStreamCaptureStatus *pCaptureStatus) {
    return SIM_CALL(get_status(stream, pCaptureStatus));
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    return SIM_DRIVER_CALL(SIM_CALL_PLAIN,
                           get_status(hStream, (enum cudaStreamCaptureStatus *)captureStatus));
}

static cudaError_t get_info(cudaStream_t handle, enum cudaStreamCaptureStatus *status,
                            cudaGraph_t *graph, const cudaGraphNode_t **nodes, size_t *count) {
    const cudaError_t error = get_status(handle, status);
    if (error == cudaSuccess && *status == cudaStreamCaptureStatusActive) {
        const struct sim_frontier *frontier = &sim_stream_get(handle)->frontier;
        *graph = frontier->graph;
        *nodes = frontier->nodes;
        *count = frontier->count;
    }
    return error;
}

static cudaError_t set_frontier(cudaStream_t handle, const cudaGraphNode_t *nodes, size_t count,
                                bool replaces) {
    struct sim_stream *stream = sim_stream_get(handle);
    if (!stream || !sim_is_capturing(stream))
        return sim_violate(cudaErrorIllegalState,
                           "a stream that is not captured is given dependencies");
    if (replaces)
        restart(&stream->frontier, stream->frontier.graph);
    extend(&stream->frontier, nodes, count);
    return cudaSuccess;
}

#if CUDART_VERSION < 13000
#undef cudaStreamGetCaptureInfo
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#endif

// NOLINTBEGIN(readability-non-const-parameter): CUDA's signatures
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                     enum cudaStreamCaptureStatus *captureStatus_out,
                                     unsigned long long *id_out, cudaGraph_t *graph_out,
                                     const cudaGraphNode_t **dependencies_out,
                                     const cudaGraphEdgeData **edgeData_out,
                                     size_t *numDependencies_out) {
    (void)id_out, (void)edgeData_out;
    return SIM_CALL(
        get_info(stream, captureStatus_out, graph_out, dependencies_out, numDependencies_out));
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *dependencies,
                                                const cudaGraphEdgeData *dependencyData,
                                                size_t numDependencies, unsigned int flags) {
    (void)dependencyData;
    return SIM_CALL(set_frontier(stream, dependencies, numDependencies,
                                 flags == cudaStreamSetCaptureDependencies));
}
// NOLINTEND(readability-non-const-parameter)

static cudaError_t exchange_mode(CUstreamCaptureMode *mode) {
    const CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return cudaSuccess;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    return SIM_DRIVER_CALL(SIM_CALL_UNSEEN, exchange_mode(mode));
}
