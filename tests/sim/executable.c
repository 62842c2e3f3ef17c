#include "executable.h"

#include "call.h"
#include "capture.h"
#include "chance.h"
#include "device.h"
#include "graph.h"
#include "handle.h"
#include "heap.h"
#include "kernel.h"

struct executable {
    cudaGraph_t source;
    int device;
    struct sim_topology *topology;
    struct sim_action **actions;
    struct sim_graph_summary summary;
    struct sim_point last_launch;
};

static struct sim_graph_summary last_launched;

struct sim_graph_summary sim_last_graph(void) {
    return last_launched;
}

void sim_reset_executables(void) {
    last_launched = (struct sim_graph_summary){0};
}

static struct sim_graph_summary summarise(const struct sim_graph *graph) {
    struct sim_graph_summary summary = {.nodes = graph->node_count};
    for (size_t i = 0; i < graph->node_count; i++) {
        const struct sim_action *action = graph->nodes[i].action;
        summary.edges += graph->nodes[i].predecessor_count;
        summary.roots += graph->nodes[i].predecessor_count == 0;
        summary.kernels += action->kind == SIM_ACTION_KERNEL;
        summary.copies += action->kind == SIM_ACTION_COPY;
        summary.memsets += action->kind == SIM_ACTION_MEMSET;
        summary.hosts += action->kind == SIM_ACTION_HOST;
        summary.allocs += action->kind == SIM_ACTION_ALLOC;
        summary.frees += action->kind == SIM_ACTION_FREE;
        if (action->kind == SIM_ACTION_ALLOC)
            summary.alloc_bytes += action->as.block->size;
        int priority = action->kind == SIM_ACTION_KERNEL ? action->as.kernel.launch.priority : 0;
        if (priority < summary.lowest_priority)
            summary.lowest_priority = priority;
        if (priority > summary.highest_priority)
            summary.highest_priority = priority;
    }
    return summary;
}

static struct sim_topology *topology_of(const struct sim_graph *graph, size_t edge_count) {
    size_t count = graph->node_count;
    struct sim_topology *topology = heap_private_alloc(sizeof *topology);
    *topology = (struct sim_topology){
        .references = 1,
        .node_count = count,
        .predecessor_counts = heap_private_alloc(count * sizeof(size_t)),
        .successor_starts = heap_private_alloc((count + 1) * sizeof(size_t)),
        .successors = heap_private_alloc(edge_count * sizeof(size_t)),
    };
    /* A counting sort: each start is first its list's end, and moves down as the list fills. */
    size_t *starts = topology->successor_starts;
    for (size_t i = 0; i < count; i++) {
        topology->predecessor_counts[i] = graph->nodes[i].predecessor_count;
        for (size_t k = 0; k < graph->nodes[i].predecessor_count; k++)
            starts[graph->nodes[i].predecessors[k]]++;
    }
    for (size_t i = 0; i < count; i++)
        starts[i + 1] += starts[i];
    for (size_t i = count; i-- != 0;)
        for (size_t k = 0; k < graph->nodes[i].predecessor_count; k++)
            topology->successors[--starts[graph->nodes[i].predecessors[k]]] = i;
    return topology;
}

static void dispose(void *object) {
    struct executable *executable = object;
    struct sim_graph *source = sim_handle_find(SIM_GRAPH, executable->source);
    if (source)
        source->executable_count--;
    sim_device_refund(executable->device, executable->summary.nodes * SIM_NODE_BYTES);
    for (size_t i = 0; i < executable->summary.nodes; i++)
        sim_action_release(executable->actions[i]);
    sim_topology_release(executable->topology);
    heap_private_free(executable->actions);
    heap_private_free(executable);
}

static cudaError_t check_kernels(const struct sim_graph *graph) {
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; i < graph->node_count && error == cudaSuccess; i++)
        if (graph->nodes[i].action->kind == SIM_ACTION_KERNEL)
            error = sim_kernel_check_attributes(graph->nodes[i].action);
    return error;
}

static cudaError_t instantiate(cudaGraphExec_t *handle, cudaGraph_t source, bool use_priorities) {
    struct sim_graph *graph = sim_handle_get(SIM_GRAPH, source);
    if (!graph)
        return cudaErrorInvalidValue;
    struct sim_graph_summary summary = summarise(graph);
    if (!use_priorities)
        summary.lowest_priority = summary.highest_priority = 0;
    if (summary.allocs + summary.frees != 0 && graph->executable_count != 0)
        return sim_violate(cudaErrorNotSupported,
                           "a graph with memory nodes has one executable at a time");
    cudaError_t error = check_kernels(graph);
    if (error != cudaSuccess)
        return error;
    if (!sim_device_charge(sim_current_device(), summary.nodes * SIM_NODE_BYTES))
        return cudaErrorMemoryAllocation;

    struct executable *executable = heap_private_alloc(sizeof *executable);
    *executable = (struct executable){
        .source = source,
        .device = sim_current_device(),
        .topology = topology_of(graph, summary.edges),
        .actions = heap_private_alloc(summary.nodes * sizeof(struct sim_action *)),
        .summary = summary,
    };
    for (size_t i = 0; i < summary.nodes; i++)
        executable->actions[i] = sim_action_retain(graph->nodes[i].action);
    graph->executable_count++;
    *handle = sim_handle_open(SIM_EXECUTABLE, executable, dispose);
    return cudaSuccess;
}

static cudaError_t destroy(cudaGraphExec_t handle) {
    if (!sim_handle_get(SIM_EXECUTABLE, handle))
        return cudaErrorInvalidValue;
    sim_handle_close(handle);
    return cudaSuccess;
}

static cudaError_t launch(cudaGraphExec_t handle, cudaStream_t stream_handle) {
    struct executable *executable = sim_handle_get(SIM_EXECUTABLE, handle);
    struct sim_stream *stream = NULL;
    cudaError_t error = sim_uncaptured_stream(stream_handle, &stream);
    if (!executable || error != cudaSuccess)
        return executable ? error : cudaErrorInvalidValue;
    size_t bytes = executable->summary.alloc_bytes;
    if (!sim_device_reserve_for_graph(executable->device, bytes))
        return cudaErrorMemoryAllocation;
    sim_enqueue_wait(stream, executable->last_launch); /* it never overlaps itself */
    sim_enqueue_run(stream, sim_run_start(executable->topology, executable->actions), bytes);
    executable->last_launch = sim_end_of(stream);
    last_launched = executable->summary;
    return cudaSuccess;
}

/* Where an executable keeps a node's action. NULL, with a violation, if it may not be patched. */
static struct sim_action **patch_site(cudaGraphExec_t handle, cudaGraphNode_t node,
                                      enum sim_action_kind kind) {
    struct executable *executable = sim_handle_get(SIM_EXECUTABLE, handle);
    if (!executable)
        return NULL;
    size_t index = sim_handle_part(executable->source, node);
    if (!sim_handle_find(SIM_GRAPH, executable->source))
        sim_violate(cudaErrorInvalidValue, "a patch needs the source graph alive");
    else if (index >= executable->summary.nodes)
        sim_violate(cudaErrorInvalidValue, "the node is not from the executable's source graph");
    else if (executable->actions[index]->kind != kind)
        sim_violate(cudaErrorInvalidValue, "the node is of another type");
    else
        return &executable->actions[index];
    return NULL;
}

/* Takes over the action's reference. */
static cudaError_t replace(struct sim_action **site, struct sim_action *action) {
    cudaError_t error = cudaSuccess;
    if (action->kind == SIM_ACTION_KERNEL)
        error = sim_kernel_check_attributes(action);
    if (action->target_memory != (*site)->target_memory ||
        action->source_memory != (*site)->source_memory ||
        sim_chance(sim_settings()->refusal_percent))
        error = cudaErrorInvalidValue;
    sim_action_release(error == cudaSuccess ? *site : action);
    if (error == cudaSuccess)
        *site = action;
    return error;
}

static cudaError_t patch_kernel(struct sim_action **site,
                                const struct cudaKernelNodeParams *params) {
    if (!site)
        return cudaErrorInvalidValue;
    const struct sim_launch *old = &(*site)->as.kernel.launch;
    struct sim_action *action = NULL;
    cudaError_t error = sim_kernel_action(&action, params, old->device);
    if (error != cudaSuccess)
        return error;
    action->as.kernel.launch.cluster = old->cluster;
    action->as.kernel.launch.priority = old->priority;
    action->as.kernel.launch.cooperative = old->cooperative;
    return replace(site, action);
}

static cudaError_t patch_copy(struct sim_action **site, void *target, const void *source,
                              size_t size, enum cudaMemcpyKind direction) {
    struct sim_action *action = NULL;
    if (!site || sim_action_copy(&action, target, source, size, direction) != cudaSuccess)
        return cudaErrorInvalidValue;
    return replace(site, action);
}

static cudaError_t patch_memset(struct sim_action **site, const struct cudaMemsetParams *params) {
    struct sim_action *action = NULL;
    if (!site || params->height != (*site)->as.memset.height ||
        sim_action_memset(&action, params) != cudaSuccess)
        return cudaErrorInvalidValue;
    return replace(site, action);
}

static cudaError_t patch_host(struct sim_action **site, const struct cudaHostNodeParams *params) {
    return site ? replace(site, sim_action_host(params->fn, params->userData))
                : cudaErrorInvalidValue;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
    return SIM_CALL(
        instantiate(pGraphExec, graph, (flags & cudaGraphInstantiateFlagUseNodePriority) != 0));
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    return SIM_FINAL_CALL(destroy(graphExec));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return SIM_CALL(launch(graphExec, stream));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *pNodeParams) {
    return SIM_CALL(patch_kernel(patch_site(hGraphExec, node, SIM_ACTION_KERNEL), pNodeParams));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                               void *dst, const void *src, size_t count,
                                               enum cudaMemcpyKind kind) {
    return SIM_CALL(
        patch_copy(patch_site(hGraphExec, node, SIM_ACTION_COPY), dst, src, count, kind));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaMemsetParams *pNodeParams) {
    return SIM_CALL(patch_memset(patch_site(hGraphExec, node, SIM_ACTION_MEMSET), pNodeParams));
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                           const struct cudaHostNodeParams *pNodeParams) {
    return SIM_CALL(patch_host(patch_site(hGraphExec, node, SIM_ACTION_HOST), pNodeParams));
}
