#include "graph/lower/discard.h"

#include "lib/base/process.h"

#include <stdlib.h>

/* The first two are for one CUDA context, and each is about 64 MiB. A graph has at least two
 * streams, so there is room for eight contexts. */
enum { MOST_STREAMS = 128, MOST_NODES = 8192, ROOM = 4 * MOST_STREAMS };

static struct stfi_lock lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static size_t count;
static struct lingering {
    cudaGraphExec_t instance;
    struct stfi_graph_size size;
    struct stfi_cuda_context context;
} lingering[ROOM];

static cudaGraphExec_t take_one(const struct stfi_cuda_context *context) {
    cudaGraphExec_t found = NULL;
    if (!stfi_lock_take(&lock))
        return NULL;
    for (size_t i = count; !found && i-- > 0;) {
        if (!stfi_cuda_context_equals(&lingering[i].context, context))
            continue;
        found = lingering[i].instance;
        lingering[i] = lingering[--count];
    }
    stfi_lock_release(&lock);
    return found;
}

/* It destroys outside the lock, so that no other thread waits with it. */
void stfi_lingering_destroy(const struct stfi_cuda_context *context) {
    for (cudaGraphExec_t instance = take_one(context); instance; instance = take_one(context))
        (void)stfi_cuda_try(cudaGraphExecDestroy(instance));
}

static void forget_lost(void) {
    for (size_t i = count; i-- > 0;)
        if (stfi_cuda_context_is_lost(&lingering[i].context))
            lingering[i] = lingering[--count];
}

/* Returns false if there is no room, for the process or for the graph's CUDA context. */
static bool let_linger(struct lingering graph) {
    struct stfi_graph_size total = graph.size;
    if (!stfi_lock_take(&lock))
        return false;
    if (count == ROOM)
        forget_lost();
    for (size_t i = 0; i < count; i++) {
        if (stfi_cuda_context_equals(&lingering[i].context, &graph.context)) {
            total.nodes += lingering[i].size.nodes;
            total.streams += lingering[i].size.streams;
        }
    }
    const bool has_room =
        count < ROOM && total.streams <= MOST_STREAMS && total.nodes <= MOST_NODES;
    if (has_room)
        lingering[count++] = graph;
    stfi_lock_release(&lock);
    return has_room;
}

static void destroy_instance(const struct stfi_device *device, const struct stfi_segment *segment) {
    if (segment->lingering.streams != 0 && segment->instance && !stfi_device_is_lost(device)) {
        if (let_linger((struct lingering){segment->instance, segment->lingering, device->context}))
            return;
        stfi_lingering_destroy(&device->context);
    }
    STFI_DISCARD(device, cudaGraphExecDestroy, segment->instance);
}

static void destroy(const struct stfi_device *device, struct stfi_graph_executable *graph) {
    for (uint32_t i = 0; i < graph->segment_count; i++) {
        destroy_instance(device, &graph->segments[i]);
        STFI_DISCARD(device, cudaGraphDestroy, graph->segments[i].source);
    }
    STFI_DISCARD(device, cudaEventDestroy, graph->finished);
    free(graph->segments);
    free(graph->host_ops);
    free(graph->first_copies);
    stfi_buffer_free(&graph->traits);
    stfi_buffer_free(&graph->copies);
    free(graph);
}

void stfi_discarded_destroy(struct stfi_lowering *lowering, bool idle) {
    while (lowering->first_discarded) {
        struct stfi_graph_executable *graph = lowering->first_discarded;
        if (!idle && !stfi_cuda_try(cudaEventQuery(graph->finished)))
            return;
        lowering->first_discarded = graph->next_discarded;
        destroy(lowering->device, graph);
    }
}

static bool mark_end(struct stfi_graph_executable *graph, cudaStream_t stream) {
    cudaEvent_t event = NULL;
    if (!stfi_cuda_try(cudaEventCreateWithFlags(&event, cudaEventDisableTiming)))
        return false;
    graph->finished = event;
    return stfi_cuda_try(cudaEventRecord(event, stream));
}

void stfi_graph_discard(struct stfi_lowering *lowering, struct stfi_executable *executable) {
    struct stfi_graph_executable *graph = stfi_graph_of(executable);
    const struct stfi_device *device = lowering->device;
    const bool lost = stfi_device_is_lost(device);
    if (graph->shares_arena)
        stfi_pool_leave_arena(lowering->pool, device);
    stfi_discarded_destroy(lowering, lost);
    if (!graph->fragile || lost || stfi_cuda_try(cudaStreamQuery(device->stream))) {
        destroy(device, graph);
    } else if (mark_end(graph, device->stream)) {
        *(lowering->first_discarded ? &lowering->last_discarded->next_discarded
                                    : &lowering->first_discarded) = graph;
        lowering->last_discarded = graph;
    } else {
        /* If waiting fails too the device has faulted, which the next call finds. */
        (void)stfi_cuda_try(stfi_stream_synchronise(device->stream));
        destroy(device, graph);
    }
}
