#include "graph/lower/graveyard.h"

#include "lib/base/lock.h"

#include <stdlib.h>

/* The nodes take about 64 MiB. */
enum { MOST_LINGERING = 256, MOST_LINGERING_NODES = 8192 };

struct lingering {
    size_t count;
    size_t nodes;
    struct {
        cudaGraphExec_t instance;
        struct stfi_cuda_context context;
    } graphs[MOST_LINGERING];
};

static struct stfi_lock lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static struct lingering lingering;

/* It unlocks first, so that no other thread waits with it. */
static void unlock_and_empty(void) {
    struct lingering taken = lingering;
    lingering.count = lingering.nodes = 0;
    stfi_lock_release(&lock);
    for (size_t i = 0; i < taken.count; i++)
        if (!stfi_cuda_context_is_lost(&taken.graphs[i].context))
            (void)stfi_cuda_try(cudaGraphExecDestroy(taken.graphs[i].instance));
}

void stfi_graveyard_empty(void) {
    if (stfi_lock_take(&lock))
        unlock_and_empty();
}

static void destroy_instance(const struct stfi_device *device, const struct stfi_segment *segment) {
    if (segment->lingering_nodes == 0 || !segment->instance || stfi_device_is_lost(device) ||
        !stfi_lock_take(&lock)) {
        STFI_DISCARD(device, cudaGraphExecDestroy, segment->instance);
        return;
    }
    lingering.graphs[lingering.count].instance = segment->instance;
    lingering.graphs[lingering.count++].context = device->context;
    lingering.nodes += segment->lingering_nodes;
    if (lingering.count == MOST_LINGERING || lingering.nodes > MOST_LINGERING_NODES)
        unlock_and_empty();
    else
        stfi_lock_release(&lock);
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

void stfi_graveyard_clear(struct stfi_lowering *lowering, bool idle) {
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
    stfi_graveyard_clear(lowering, lost);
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
