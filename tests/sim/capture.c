#include "capture.h"

#include "call.h"
#include "graph.h"
#include "handle.h"
#include "heap.h"

#include <pthread.h>

struct capture {
    struct capture *next;
    const struct sim_stream *stream;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    bool invalidated;
    cudaGraph_t graph;
    cudaGraphNode_t last_node;
};

static struct capture *captures;

/* The link that holds the stream's capture, or the NULL at the end of the list. */
static struct capture **link_of(const struct sim_stream *stream) {
    struct capture **link = &captures;
    while (*link && (*link)->stream != stream)
        link = &(*link)->next;
    return link;
}

static void unlink_capture(struct capture **link) {
    struct capture *capture = *link;
    *link = capture->next;
    heap_private_free(capture);
}

cudaError_t sim_issue(struct sim_stream *stream, struct sim_action *action) {
    struct capture *capture = *link_of(stream);
    if (!capture) {
        sim_enqueue_action(stream, action);
        return cudaSuccess;
    }
    if (capture->invalidated) {
        sim_action_release(action);
        return cudaErrorStreamCaptureInvalidated;
    }
    cudaGraphNode_t before = capture->last_node;
    return sim_graph_add(&capture->last_node, capture->graph, &before, before ? 1 : 0, action);
}

cudaError_t sim_uncaptured_stream(cudaStream_t handle, struct sim_stream **stream) {
    *stream = sim_stream_get(handle);
    if (!*stream)
        return cudaErrorInvalidResourceHandle;
    struct capture *capture = *link_of(*stream);
    if (!capture)
        return cudaSuccess;
    capture->invalidated = true;
    return cudaErrorStreamCaptureUnsupported;
}

cudaError_t sim_capture_check_unsafe_call(void) {
    cudaError_t error = cudaSuccess;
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

void sim_reset_captures(void) {
    while (captures)
        unlink_capture(&captures);
}

static cudaError_t begin(cudaStream_t handle, enum cudaStreamCaptureMode mode) {
    const struct sim_stream *stream = sim_stream_get(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    if (stream->is_legacy)
        return cudaErrorStreamCaptureUnsupported;
    struct capture **link = link_of(stream);
    if (*link)
        return cudaErrorIllegalState;
    *link = heap_private_alloc(sizeof **link);
    **link = (struct capture){
        .stream = stream, .mode = mode, .thread = pthread_self(), .graph = sim_graph_open()};
    return cudaSuccess;
}

static cudaError_t end(cudaStream_t handle, cudaGraph_t *graph) {
    const struct sim_stream *stream = sim_stream_get(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    struct capture **link = link_of(stream);
    if (!*link)
        return cudaErrorIllegalState;
    *graph = (*link)->graph;
    if ((*link)->invalidated) {
        sim_handle_close(*graph);
        *graph = NULL;
    }
    unlink_capture(link);
    return *graph ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
}

static cudaError_t get_status(cudaStream_t handle, enum cudaStreamCaptureStatus *status) {
    const struct sim_stream *stream = sim_stream_get(handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    const struct capture *capture = *link_of(stream);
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
    return SIM_CALL(end(stream, pGraph));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                  enum cudaStreamCaptureStatus *pCaptureStatus) {
    return SIM_CALL(get_status(stream, pCaptureStatus));
}
