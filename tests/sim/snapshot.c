#include "snapshot.h"

#include "call.h"
#include "conditional.h"
#include "heap.h"
#include "kernel.h"

#include <string.h>

static struct sim_graph_summary contents_of(const struct sim_action *action) {
    if (action->kind == SIM_ACTION_CHILD)
        return action->as.child->summary;
    if (action->kind == SIM_ACTION_CONDITIONAL)
        return sim_conditional_summary(action->as.conditional);
    int priority = action->kind == SIM_ACTION_KERNEL ? action->as.kernel.launch.priority : 0;
    return (struct sim_graph_summary){
        .kernels = action->kind == SIM_ACTION_KERNEL,
        .copies = action->kind == SIM_ACTION_COPY,
        .memsets = action->kind == SIM_ACTION_MEMSET,
        .hosts = action->kind == SIM_ACTION_HOST,
        .allocs = action->kind == SIM_ACTION_ALLOC,
        .frees = action->kind == SIM_ACTION_FREE,
        .alloc_bytes = action->kind == SIM_ACTION_ALLOC ? action->as.block->size : 0,
        .lowest_priority = priority,
        .highest_priority = priority,
    };
}

struct sim_graph_summary sim_summarise(const struct sim_graph *graph) {
    struct sim_graph_summary summary = {.nodes = graph->node_count};
    for (size_t i = 0; i < graph->node_count; i++) {
        const struct sim_node *node = &graph->nodes[i];
        struct sim_graph_summary part = contents_of(node->action);
        summary.edges += node->predecessor_count;
        summary.roots += node->predecessor_count == 0;
        summary.children += node->action->kind == SIM_ACTION_CHILD;
        summary.conditionals += part.conditionals;
        summary.programmatic_edges += node->programmatic_count + part.programmatic_edges;
        summary.kernels += part.kernels;
        summary.copies += part.copies;
        summary.memsets += part.memsets;
        summary.hosts += part.hosts;
        summary.allocs += part.allocs;
        summary.frees += part.frees;
        summary.alloc_bytes += part.alloc_bytes;
        if (part.lowest_priority < summary.lowest_priority)
            summary.lowest_priority = part.lowest_priority;
        if (part.highest_priority > summary.highest_priority)
            summary.highest_priority = part.highest_priority;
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

struct sim_snapshot *sim_snapshot_take(const struct sim_graph *graph) {
    struct sim_snapshot *snapshot = heap_private_alloc(sizeof *snapshot);
    snapshot->summary = sim_summarise(graph);
    snapshot->topology = topology_of(graph, snapshot->summary.edges);
    snapshot->actions = heap_private_alloc(graph->node_count * sizeof *snapshot->actions);
    for (size_t i = 0; i < graph->node_count; i++) {
        struct sim_action *action = graph->nodes[i].action;
        snapshot->actions[i] = action->kind == SIM_ACTION_CONDITIONAL
                                   ? sim_conditional_freeze(action->as.conditional)
                                   : sim_action_retain(action);
    }
    return snapshot;
}

void sim_snapshot_free(struct sim_snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->summary.nodes; i++)
        sim_action_release(snapshot->actions[i]);
    sim_topology_release(snapshot->topology);
    heap_private_free(snapshot->actions);
    heap_private_free(snapshot);
}

struct sim_action *sim_action_child(const struct sim_graph *graph) {
    struct sim_action *action = sim_action_new(SIM_ACTION_CHILD, 0);
    action->as.child = sim_snapshot_take(graph);
    for (size_t i = 0; i < graph->node_count; i++)
        action->slow |= graph->nodes[i].action->slow;
    return action;
}

// NOLINTBEGIN(misc-no-recursion): graphs nest

cudaError_t sim_snapshot_visit(const struct sim_snapshot *snapshot,
                               cudaError_t (*visit)(const struct sim_action *)) {
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; i < snapshot->summary.nodes && error == cudaSuccess; i++) {
        const struct sim_action *action = snapshot->actions[i];
        error = action->kind == SIM_ACTION_CHILD ? sim_snapshot_visit(action->as.child, visit)
                                                 : visit(action);
        for (int b = 0; b < 2 && action->kind == SIM_ACTION_CONDITIONAL; b++)
            if (error == cudaSuccess && action->as.conditional->bodies[b])
                error = sim_snapshot_visit(action->as.conditional->bodies[b], visit);
    }
    return error;
}

static bool kernels_match(const struct sim_action *a, const struct sim_action *b) {
    const struct sim_launch *old = &a->as.kernel.launch;
    const struct sim_launch *new = &b->as.kernel.launch;
    if (memcmp(&old->cluster, &new->cluster, sizeof old->cluster) != 0 ||
        old->priority != new->priority)
        sim_violate(cudaErrorInvalidValue,
                    "a swap changes a kernel's attribute, which the driver accepts and ignores");
    return old->cooperative == new->cooperative &&
           (sim_kernel_is_dynamic(a) || !sim_kernel_is_dynamic(b));
}

static bool actions_match(const struct sim_action *a, const struct sim_action *b) {
    if (a->kind != b->kind || a->target_memory != b->target_memory ||
        a->source_memory != b->source_memory)
        return false;
    switch (a->kind) {
    case SIM_ACTION_KERNEL:
        return kernels_match(a, b);
    case SIM_ACTION_MEMSET:
        return a->as.memset.height == b->as.memset.height;
    case SIM_ACTION_CHILD:
        return sim_snapshots_match(a->as.child, b->as.child);
    default:
        return a->kind != SIM_ACTION_ALLOC && a->kind != SIM_ACTION_FREE;
    }
}

bool sim_snapshots_match(const struct sim_snapshot *a, const struct sim_snapshot *b) {
    size_t nodes = a->summary.nodes;
    size_t edges = a->summary.edges;
    if (nodes != b->summary.nodes || edges != b->summary.edges ||
        memcmp(a->topology->successor_starts, b->topology->successor_starts,
               nodes * sizeof(size_t)) ||
        memcmp(a->topology->successors, b->topology->successors, edges * sizeof(size_t)))
        return false;
    for (size_t i = 0; i < nodes; i++)
        if (!actions_match(a->actions[i], b->actions[i]))
            return false;
    return true;
}

// NOLINTEND(misc-no-recursion)
