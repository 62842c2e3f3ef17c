#include "child.h"

#include "call.h"
#include "handle.h"
#include "heap.h"
#include "snapshot.h"

static cudaGraph_t clone(const struct sim_graph *graph) {
    cudaGraph_t copy = sim_graph_open();
    for (size_t i = 0; i < graph->node_count; i++) {
        const struct sim_node *node = &graph->nodes[i];
        cudaGraphNode_t *before = heap_private_alloc(node->predecessor_count * sizeof *before);
        for (size_t k = 0; k < node->predecessor_count; k++)
            before[k] = sim_handle_of_part(copy, node->predecessors[k]);
        cudaGraphNode_t added = NULL;
        sim_graph_add(&added, copy, before, node->predecessor_count,
                      sim_action_retain(node->action));
        sim_node_get(added)->programmatic_count = node->programmatic_count;
        heap_private_free(before);
    }
    return copy;
}

// NOLINTNEXTLINE(misc-no-recursion): a clone's own children are cloned in turn
static void adopt(cudaGraphNode_t node, cudaGraph_t child, bool moves) {
    const struct sim_graph *graph = sim_handle_get(SIM_GRAPH, child);
    cudaGraph_t adopted = moves ? child : clone(graph);
    for (size_t i = 0; !moves && i < graph->node_count; i++)
        if (graph->nodes[i].child)
            adopt(sim_handle_of_part(adopted, i), graph->nodes[i].child, false);
    ((struct sim_graph *)sim_handle_get(SIM_GRAPH, adopted))->is_child = true;
    sim_node_get(node)->child = adopted;
}

cudaError_t sim_child_add(cudaGraphNode_t *node, cudaGraph_t parent,
                          const cudaGraphNode_t *dependencies, size_t dependency_count,
                          cudaGraph_t child, bool moves) {
    const struct sim_graph *graph = sim_handle_get(SIM_GRAPH, child);
    if (!graph)
        return cudaErrorInvalidValue;
    if (moves && (graph->is_child || child == parent))
        return sim_violate(cudaErrorInvalidValue, "a graph is moved twice, or into itself");
    if (sim_summarise(graph).conditionals != 0)
        return sim_violate(cudaErrorNotSupported, "a graph with conditional nodes is no child");
    if (!moves && sim_has_memory_nodes(sim_summarise(graph)))
        return sim_violate(cudaErrorNotSupported, "a graph with memory nodes cannot be cloned");
    cudaError_t error =
        sim_graph_add(node, parent, dependencies, dependency_count, sim_action_child(graph));
    if (error == cudaSuccess)
        adopt(*node, child, moves);
    return error;
}

static cudaError_t get_child(cudaGraphNode_t handle, cudaGraph_t *child) {
    const struct sim_node *node = sim_node_get(handle);
    if (!node || !node->child)
        return sim_violate(cudaErrorInvalidValue, "%p is not a child node", (void *)handle);
    *child = node->child;
    return cudaSuccess;
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                       const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                       cudaGraph_t childGraph) {
    return SIM_CALL(
        sim_child_add(pGraphNode, graph, pDependencies, numDependencies, childGraph, false));
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *pGraph) {
    return SIM_CALL(get_child(node, pGraph));
}
