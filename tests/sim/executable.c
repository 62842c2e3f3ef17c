#include "executable.h"

#include <time.h>

#include "call.h"
#include "capture.h"
#include "chance.h"
#include "conditional.h"
#include "cost.h"
#include "device.h"
#include "handle.h"
#include "heap.h"
#include "kernel.h"
#include "memory.h"
#include "snapshot.h"

struct executable {
    cudaGraph_t source;
    int device;
    struct sim_snapshot *snapshot;
    struct sim_point last_launch;
    bool waits_to_end;
};

static struct sim_graph_summary last_launched;
static size_t live_nodes;

size_t sim_executable_bytes(void) {
    return live_nodes * SIM_NODE_BYTES;
}

struct sim_graph_summary sim_last_graph(void) {
    return last_launched;
}

void sim_reset_executables(void) {
    last_launched = (struct sim_graph_summary){0};
}

static void dispose(void *object) {
    struct executable *executable = object;
    struct sim_graph *source = sim_handle_find(SIM_GRAPH, executable->source);
    if (source)
        source->executable_count--;
    sim_device_refund(executable->device, executable->snapshot->summary.nodes * SIM_NODE_BYTES);
    live_nodes -= executable->snapshot->summary.nodes;
    sim_snapshot_free(executable->snapshot);
    heap_private_free(executable);
}

static cudaError_t check_kernel(const struct sim_action *action) {
    if (action->kind != SIM_ACTION_KERNEL)
        return cudaSuccess;
    const cudaError_t error = sim_kernel_check_attributes(action);
    if (error == cudaSuccess &&
        !sim_kernel_fits(action, action->as.kernel.launch.context->multiprocessors))
        return sim_violate(
            cudaErrorCooperativeLaunchTooLarge,
            "a cooperative node does not fit its green context, which hangs the device");
    return error;
}

static cudaError_t admit(const struct sim_graph *graph, const struct sim_snapshot *snapshot) {
    if (graph->is_child)
        return sim_violate(cudaErrorInvalidValue, "a child graph is instantiated by itself");
    if (sim_has_memory_nodes(snapshot->summary) && graph->executable_count != 0)
        return sim_violate(cudaErrorNotSupported,
                           "a graph with memory nodes has one executable at a time");
    cudaError_t error = sim_conditional_admit(snapshot, graph->executable_count);
    if (error == cudaSuccess)
        error = sim_snapshot_visit(snapshot, check_kernel);
    if (error == cudaSuccess &&
        !sim_device_charge(sim_current_device(), snapshot->summary.nodes * SIM_NODE_BYTES))
        return cudaErrorMemoryAllocation;
    return error;
}

static bool has_join_or_wide_fork(const struct sim_graph *graph) {
    enum { WIDE = 7 };
    size_t *successors = heap_private_alloc((graph->node_count + 1) * sizeof *successors);
    bool found = false;
    for (size_t i = 0; i < graph->node_count && !found; i++) {
        const struct sim_node *node = &graph->nodes[i];
        successors[i] = 0;
        found = node->predecessor_count > 1 ||
                (node->predecessor_count == 1 && ++successors[node->predecessors[0]] == WIDE);
    }
    heap_private_free(successors);
    return found;
}

static cudaError_t instantiate(cudaGraphExec_t *handle, cudaGraph_t source, bool use_priorities) {
    struct sim_graph *graph = sim_handle_get(SIM_GRAPH, source);
    if (!graph)
        return cudaErrorInvalidValue;
    struct sim_snapshot *snapshot = sim_snapshot_take(graph);
    cudaError_t error = admit(graph, snapshot);
    if (error != cudaSuccess) {
        sim_snapshot_free(snapshot);
        return error;
    }
    if (!use_priorities)
        snapshot->summary.lowest_priority = snapshot->summary.highest_priority = 0;
    struct executable *executable = heap_private_alloc(sizeof *executable);
    *executable =
        (struct executable){.source = source, .device = sim_current_device(), .snapshot = snapshot};
    executable->waits_to_end = snapshot->summary.conditionals != 0 || has_join_or_wide_fork(graph);
    graph->executable_count++;
    live_nodes += snapshot->summary.nodes;
    *handle = sim_handle_open(SIM_EXECUTABLE, executable, dispose);
    return cudaSuccess;
}

/* Like CUDA's, this may wait until the device is idle. */
static cudaError_t destroy(cudaGraphExec_t handle) {
    const struct executable *executable = sim_handle_get(SIM_EXECUTABLE, handle);
    if (!executable)
        return cudaErrorInvalidValue;
    const bool crashes = executable->snapshot->summary.hosts != 0 && !sim_has_faulted() &&
                         !sim_is_past(executable->last_launch);
    if (executable->waits_to_end)
        (void)sim_finish_all();
    sim_handle_close(handle);
    return crashes
               ? sim_violate(
                     cudaErrorInvalidValue,
                     "a graph with host nodes is destroyed in flight, which can crash the driver")
               : cudaSuccess;
}

static cudaError_t check_not_allocated(const struct sim_action *action) {
    if (action->kind == SIM_ACTION_ALLOC && action->as.block->allocated)
        return sim_violate(cudaErrorInvalidValue,
                           "a graph is launched again before its allocation is freed");
    return cudaSuccess;
}

/* What a launch allocates and does not free is afterwards an allocation like any other. */
static cudaError_t book_memory(const struct sim_action *action) {
    if (action->kind == SIM_ACTION_ALLOC) {
        action->as.block->references++;
        sim_memory_hand_out(action->as.block);
    } else if (action->kind == SIM_ACTION_FREE) {
        if (!sim_memory_take_back(sim_pointer(action->as.block->address), false))
            return cudaErrorInvalidValue;
        sim_block_release(action->as.block);
    }
    return cudaSuccess;
}

static cudaError_t take_memory(const struct executable *executable) {
    const struct sim_snapshot *snapshot = executable->snapshot;
    if (!sim_has_memory_nodes(snapshot->summary))
        return cudaSuccess;
    cudaError_t error = sim_snapshot_visit(snapshot, check_not_allocated);
    if (error != cudaSuccess)
        return error;
    if (!sim_device_reserve_for_graph(executable->device, snapshot->summary.alloc_bytes))
        return cudaErrorMemoryAllocation;
    return sim_snapshot_visit(snapshot, book_memory);
}

static uint64_t real_ns(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static cudaError_t launch(cudaGraphExec_t handle, cudaStream_t stream_handle) {
    struct executable *executable = sim_handle_get(SIM_EXECUTABLE, handle);
    struct sim_stream *stream = NULL;
    cudaError_t error = sim_uncaptured_stream(stream_handle, &stream);
    if (!executable || error != cudaSuccess)
        return executable ? error : cudaErrorInvalidValue;
    error = take_memory(executable);
    if (error != cudaSuccess)
        return error;
    const struct sim_snapshot *snapshot = executable->snapshot;
    sim_enqueue_wait(stream, executable->last_launch); /* it never overlaps itself */
    sim_enqueue_run(stream, sim_run_start(snapshot->topology, snapshot->actions),
                    snapshot->summary.alloc_bytes, sim_snapshot_cost(snapshot));
    executable->last_launch = sim_end_of(stream);
    last_launched = snapshot->summary;
    for (const uint64_t end = real_ns() + sim_launch_cost(snapshot); real_ns() < end;) {
    }
    return cudaSuccess;
}

/* Where an executable keeps a node's action. NULL, with a violation, if it may not be patched. */
static struct sim_action **patch_site(cudaGraphExec_t handle, cudaGraphNode_t node,
                                      enum sim_action_kind kind) {
    struct executable *executable = sim_handle_get(SIM_EXECUTABLE, handle);
    if (!executable)
        return NULL;
    size_t index = sim_handle_part(executable->source, node);
    struct sim_action **site = index < executable->snapshot->summary.nodes
                                   ? &executable->snapshot->actions[index]
                                   : sim_conditional_site(executable->snapshot, node);
    if (!sim_handle_find(SIM_GRAPH, executable->source))
        sim_violate(cudaErrorInvalidValue, "a patch needs the source graph alive");
    else if (!site)
        sim_violate(cudaErrorInvalidValue, "the node is not from the executable's source graph");
    else if ((*site)->kind != kind)
        sim_violate(cudaErrorInvalidValue, "the node is of another type");
    else
        return site;
    return NULL;
}

/* Takes over the action's reference. */
static cudaError_t replace(struct sim_action **site, struct sim_action *action) {
    cudaError_t error = cudaSuccess;
    if (action->kind == SIM_ACTION_KERNEL)
        error = check_kernel(action);
    if ((sim_kernel_is_dynamic(action) && !sim_kernel_is_dynamic(*site)) ||
        action->target_memory != (*site)->target_memory ||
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
    if (old->cooperative && action->as.kernel.handle != (*site)->as.kernel.handle) {
        sim_action_release(action);
        return sim_violate(cudaErrorInvalidValue,
                           "a cooperative node is given another kernel, which the driver ignores");
    }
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

static cudaError_t patch_child(struct sim_action **site, cudaGraph_t handle) {
    const struct sim_graph *graph = sim_handle_get(SIM_GRAPH, handle);
    if (!site || !graph)
        return cudaErrorInvalidValue;
    struct sim_action *action = sim_action_child(graph);
    if (sim_snapshots_match((*site)->as.child, action->as.child) &&
        sim_snapshot_visit(action->as.child, check_kernel) == cudaSuccess)
        return replace(site, action) == cudaSuccess ? cudaSuccess : cudaErrorGraphExecUpdateFailure;
    sim_action_release(action);
    return cudaErrorGraphExecUpdateFailure;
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

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                                 cudaGraph_t childGraph) {
    return SIM_CALL(patch_child(patch_site(hGraphExec, node, SIM_ACTION_CHILD), childGraph));
}
