/* The calls that take edge data. A programmatic edge runs as an ordinary one, which is one of the
 * ways in which CUDA may run it. */
#include "call.h"
#include "child.h"
#include "conditional.h"
#include "device.h"
#include "handle.h"
#include "heap.h"
#include "kernel.h"

#include <string.h>

static const cudaGraphEdgeData programmatic_edge = {
    .from_port = cudaGraphKernelNodePortProgrammatic, .type = cudaGraphDependencyTypeProgrammatic};

static bool is_ordinary(const cudaGraphEdgeData *edges, size_t i) {
    return !edges || memcmp(&edges[i], &(cudaGraphEdgeData){0}, sizeof *edges) == 0;
}

/* For an edge that is not ordinary. */
static cudaError_t check_data(const cudaGraphEdgeData *edge, cudaGraphNode_t from, bool to_kernel) {
    const struct sim_node *source = sim_node_get(from);
    if (memcmp(edge, &programmatic_edge, sizeof *edge) != 0)
        return sim_violate(cudaErrorNotSupported,
                           "only programmatic edges from the programmatic port are simulated");
    if (!source || source->action->kind != SIM_ACTION_KERNEL || !to_kernel)
        return sim_violate(cudaErrorInvalidValue, "a programmatic edge must join two kernel nodes");
    return cudaSuccess;
}

static cudaError_t add_kernel(cudaGraphNode_t *node, cudaGraph_t graph,
                              const cudaGraphNode_t *dependencies, size_t dependency_count,
                              const struct cudaKernelNodeParamsV2 *given) {
    const struct cudaKernelNodeParams params = {given->func,         given->gridDim,
                                                given->blockDim,     given->sharedMemBytes,
                                                given->kernelParams, given->extra};
    struct sim_action *action = NULL;
    const cudaError_t error = sim_kernel_action(&action, &params, sim_current_device());
    return error == cudaSuccess ? sim_graph_add(node, graph, dependencies, dependency_count, action)
                                : error;
}

static cudaError_t add_by_type(cudaGraphNode_t *node, cudaGraph_t graph,
                               const cudaGraphNode_t *dependencies, size_t dependency_count,
                               struct cudaGraphNodeParams *params) {
    switch (params->type) {
    case cudaGraphNodeTypeKernel:
        return add_kernel(node, graph, dependencies, dependency_count, &params->kernel);
    case cudaGraphNodeTypeConditional:
        return sim_conditional_add(node, graph, dependencies, dependency_count,
                                   &params->conditional);
    case cudaGraphNodeTypeGraph:
        return sim_child_add(node, graph, dependencies, dependency_count, params->graph.graph,
                             params->graph.ownership == cudaGraphChildGraphOwnershipMove);
    default:
        return sim_violate(cudaErrorNotSupported, "this call is not simulated for nodes of type %d",
                           (int)params->type);
    }
}

static cudaError_t add_node(cudaGraphNode_t *node, cudaGraph_t graph,
                            const cudaGraphNode_t *dependencies, const cudaGraphEdgeData *edges,
                            size_t dependency_count, struct cudaGraphNodeParams *params) {
    cudaError_t error = cudaSuccess;
    size_t programmatic = 0;
    for (size_t i = 0; i < dependency_count && error == cudaSuccess; i++) {
        if (is_ordinary(edges, i))
            continue;
        error = check_data(&edges[i], dependencies[i], params->type == cudaGraphNodeTypeKernel);
        programmatic++;
    }
    if (error == cudaSuccess)
        error = add_by_type(node, graph, dependencies, dependency_count, params);
    if (error == cudaSuccess)
        sim_node_get(*node)->programmatic_count = programmatic;
    return error;
}

/* `data` is NULL for an ordinary edge. */
static cudaError_t add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to,
                            const cudaGraphEdgeData *data) {
    struct sim_node *target = sim_node_get(to);
    if (!target || !sim_node_get(from) || sim_handle_whole(from) != graph ||
        sim_handle_whole(to) != graph)
        return sim_violate(cudaErrorInvalidValue, "an edge's end is not a node of the graph");
    const size_t source = sim_handle_part(graph, from);
    if (source >= sim_handle_part(graph, to))
        return sim_violate(cudaErrorNotSupported, "only edges to a later node are simulated");
    for (size_t i = 0; i < target->predecessor_count; i++)
        if (target->predecessors[i] == source)
            return sim_violate(cudaErrorInvalidValue, "a node has a duplicate edge");
    const cudaError_t error =
        data ? check_data(data, from, target->action->kind == SIM_ACTION_KERNEL) : cudaSuccess;
    if (error != cudaSuccess)
        return error;
    target->predecessors =
        heap_private_resize(target->predecessors, (target->predecessor_count + 1) * sizeof source);
    target->predecessors[target->predecessor_count++] = source;
    target->programmatic_count += data != NULL;
    struct sim_node *origin = sim_node_get(from);
    if (origin->last_successor <= sim_handle_part(graph, to))
        origin->last_successor = sim_handle_part(graph, to) + 1;
    return cudaSuccess;
}

static cudaError_t add_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                             const cudaGraphNode_t *to, const cudaGraphEdgeData *edges,
                             size_t count) {
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; i < count && error == cudaSuccess; i++)
        error = add_edge(graph, from[i], to[i], is_ordinary(edges, i) ? NULL : &edges[i]);
    return error;
}

/* A node does not know which of its edges are programmatic, so its first ones are said to be. */
static cudaError_t list_edges(cudaGraph_t handle, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *data, size_t *count) {
    const struct sim_graph *graph = sim_handle_get(SIM_GRAPH, handle);
    if (!graph)
        return cudaErrorInvalidValue;
    size_t listed = 0;
    for (size_t i = 0; i < graph->node_count; i++) {
        const struct sim_node *node = &graph->nodes[i];
        for (size_t k = 0; k < node->predecessor_count && (!from || listed < *count);
             k++, listed++) {
            if (!from)
                continue;
            from[listed] = sim_handle_of_part(handle, node->predecessors[k]);
            to[listed] = sim_handle_of_part(handle, i);
            data[listed] =
                k < node->programmatic_count ? programmatic_edge : (cudaGraphEdgeData){0};
        }
    }
    *count = listed;
    return cudaSuccess;
}

#if CUDART_VERSION < 13000
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#endif

cudaError_t cudaGraphAddNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                             const cudaGraphNode_t *pDependencies,
                             const cudaGraphEdgeData *dependencyData, size_t numDependencies,
                             struct cudaGraphNodeParams *nodeParams) {
    return SIM_CALL(
        add_node(pGraphNode, graph, pDependencies, dependencyData, numDependencies, nodeParams));
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, const cudaGraphEdgeData *edgeData,
                                     size_t numDependencies) {
    return SIM_CALL(add_edges(graph, from, to, edgeData, numDependencies));
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *edgeData, size_t *numEdges) {
    return SIM_CALL(list_edges(graph, from, to, edgeData, numEdges));
}
