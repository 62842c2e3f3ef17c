#include "graph/lower/graveyard.h"

#include <stdlib.h>

static void destroy(struct stfi_graph_executable *graph) {
    for (uint32_t i = 0; i < graph->segment_count; i++) {
        if (graph->segments[i].instance)
            (void)stfi_cuda_try(cudaGraphExecDestroy(graph->segments[i].instance));
        if (graph->segments[i].source)
            (void)stfi_cuda_try(cudaGraphDestroy(graph->segments[i].source));
    }
    if (graph->finished)
        (void)stfi_cuda_try(cudaEventDestroy(graph->finished));
    free(graph->segments);
    free(graph->host_ops);
    free(graph->first_copies);
    stfi_buffer_free(&graph->copies);
    free(graph);
}

void stfi_graveyard_clear(struct stfi_lowering *lowering, bool idle) {
    while (lowering->first_discarded) {
        struct stfi_graph_executable *graph = lowering->first_discarded;
        if (!idle && !stfi_cuda_is_ready(cudaEventQuery(graph->finished)))
            return;
        lowering->first_discarded = graph->next_discarded;
        destroy(graph);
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
    stfi_pool_leave_arena(lowering->pool, device, graph->shared_arena);
    stfi_graveyard_clear(lowering, false);
    if (!graph->fragile || stfi_cuda_is_ready(cudaStreamQuery(device->stream))) {
        destroy(graph);
    } else if (mark_end(graph, device->stream)) {
        *(lowering->first_discarded ? &lowering->last_discarded->next_discarded
                                    : &lowering->first_discarded) = graph;
        lowering->last_discarded = graph;
    } else {
        /* If waiting fails too the device has faulted, which the next call finds. */
        (void)stfi_cuda_try(stfi_device_synchronise(device));
        destroy(graph);
    }
}
