#include "graph.h"

#include "call.h"
#include "device.h"
#include "handle.h"
#include "heap.h"
#include "kernel.h"

/* Where a new node goes. */
struct position {
    cudaGraphNode_t *node;
    cudaGraph_t graph;
    const cudaGraphNode_t *dependencies;
    size_t dependency_count;
};

static void dispose(void *object) {
    struct sim_graph *graph = object;
    for (size_t i = 0; i < graph->node_count; i++) {
        sim_action_release(graph->nodes[i].action);
        heap_private_free(graph->nodes[i].predecessors);
    }
    heap_private_free(graph->nodes);
    heap_private_free(graph);
}

cudaGraph_t sim_graph_open(void) {
    return sim_handle_open(SIM_GRAPH, heap_private_alloc(sizeof(struct sim_graph)), dispose);
}

static cudaError_t find_predecessors(struct sim_graph *graph, cudaGraph_t handle,
                                     const cudaGraphNode_t *dependencies, struct sim_node *added) {
    for (size_t i = 0; i < added->predecessor_count; i++) {
        size_t index = sim_handle_part(handle, dependencies[i]);
        if (index >= graph->node_count)
            return sim_violate(cudaErrorInvalidValue, "a dependency is not a node of the graph");
        if (graph->nodes[index].last_successor == graph->node_count + 1)
            return sim_violate(cudaErrorInvalidValue, "a node has a duplicate edge");
        graph->nodes[index].last_successor = graph->node_count + 1;
        added->predecessors[i] = index;
    }
    return cudaSuccess;
}

cudaError_t sim_graph_add(cudaGraphNode_t *node, cudaGraph_t handle,
                          const cudaGraphNode_t *dependencies, size_t dependency_count,
                          struct sim_action *action) {
    struct sim_graph *graph = sim_handle_get(SIM_GRAPH, handle);
    struct sim_node added = {.action = action,
                             .predecessors = heap_private_alloc(dependency_count * sizeof(size_t)),
                             .predecessor_count = dependency_count};
    if (!graph || find_predecessors(graph, handle, dependencies, &added) != cudaSuccess) {
        heap_private_free(added.predecessors);
        sim_action_release(action);
        return cudaErrorInvalidValue;
    }
    if (graph->node_count == graph->node_capacity) {
        graph->node_capacity = 2 * graph->node_capacity + 16;
        graph->nodes = heap_private_resize(graph->nodes, graph->node_capacity * sizeof added);
    }
    *node = sim_handle_of_part(handle, graph->node_count);
    graph->nodes[graph->node_count++] = added;
    return cudaSuccess;
}

static cudaError_t add(struct position at, struct sim_action *action) {
    return sim_graph_add(at.node, at.graph, at.dependencies, at.dependency_count, action);
}

static cudaError_t add_kernel(struct position at, const struct cudaKernelNodeParams *params) {
    struct sim_action *action = NULL;
    cudaError_t error = sim_kernel_action(&action, params, sim_current_device());
    return error == cudaSuccess ? add(at, action) : error;
}

static cudaError_t add_copy(struct position at, void *target, const void *source, size_t size,
                            enum cudaMemcpyKind direction) {
    struct sim_action *action = NULL;
    cudaError_t error = sim_action_copy(&action, target, source, size, direction);
    return error == cudaSuccess ? add(at, action) : error;
}

static cudaError_t add_memset(struct position at, const struct cudaMemsetParams *params) {
    struct sim_action *action = NULL;
    cudaError_t error = sim_action_memset(&action, params);
    return error == cudaSuccess ? add(at, action) : error;
}

static cudaError_t add_alloc(struct position at, struct cudaMemAllocNodeParams *params) {
    const struct cudaMemPoolProps *pool = &params->poolProps;
    if (sim_settings()->no_memory_pools)
        return cudaErrorNotSupported;
    if (params->bytesize == 0 || pool->allocType != cudaMemAllocationTypePinned ||
        pool->location.type != cudaMemLocationTypeDevice || !sim_is_device(pool->location.id))
        return sim_violate(cudaErrorInvalidValue, "a mem-alloc node needs a size and a device");
    if (params->bytesize >> 40 != 0)
        return cudaErrorMemoryAllocation; /* out of addresses; memory is taken at launch */
    struct sim_block *block =
        sim_block_on_device(SIM_GRAPH_OWNED, pool->location.id, params->bytesize, NULL);
    params->dptr = sim_pointer(block->address);
    struct sim_action *action = sim_action_on_block(SIM_ACTION_ALLOC, block);
    sim_block_release(block);
    return add(at, action);
}

static cudaError_t add_free(struct position at, const void *address) {
    struct sim_block *block = sim_block_find(address);
    if (!block || block->memory != SIM_GRAPH_OWNED || block->address != (uintptr_t)address)
        return sim_violate(cudaErrorInvalidValue, "%p is not from a mem-alloc node", address);
    return add(at, sim_action_on_block(SIM_ACTION_FREE, block));
}

static cudaError_t set_attribute(cudaGraphNode_t handle, cudaKernelNodeAttrID attribute,
                                 const cudaKernelNodeAttrValue *value) {
    const void *whole = sim_handle_whole(handle);
    struct sim_graph *graph = sim_handle_get(SIM_GRAPH, whole);
    size_t index = sim_handle_part(whole, handle);
    if (!graph || index >= graph->node_count ||
        graph->nodes[index].action->kind != SIM_ACTION_KERNEL)
        return sim_violate(cudaErrorInvalidValue, "%p is not a kernel node", (void *)handle);
    graph->nodes[index].action = sim_action_unshare(graph->nodes[index].action);
    struct sim_launch *launch = &graph->nodes[index].action->as.kernel.launch;
    if (attribute == cudaKernelNodeAttributeCooperative)
        launch->cooperative = value->cooperative != 0;
    else if (attribute == cudaKernelNodeAttributePriority)
        launch->priority = value->priority;
    else if (attribute == cudaKernelNodeAttributeClusterDimension)
        launch->cluster = (dim3){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    else
        return sim_violate(cudaErrorNotSupported, "attribute %d is not simulated", (int)attribute);
    return cudaSuccess;
}

static cudaError_t create(cudaGraph_t *handle, unsigned flags) {
    if (flags != 0)
        return sim_violate(cudaErrorInvalidValue, "a graph takes no flags");
    *handle = sim_graph_open();
    return cudaSuccess;
}

static cudaError_t destroy(cudaGraph_t handle) {
    if (!sim_handle_get(SIM_GRAPH, handle))
        return cudaErrorInvalidValue;
    sim_handle_close(handle);
    return cudaSuccess;
}

static cudaError_t list_nodes(cudaGraph_t handle, cudaGraphNode_t *nodes, size_t *count) {
    const struct sim_graph *graph = sim_handle_get(SIM_GRAPH, handle);
    if (!graph)
        return cudaErrorInvalidValue;
    if (!nodes || *count > graph->node_count)
        *count = graph->node_count;
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = sim_handle_of_part(handle, i);
    return cudaSuccess;
}

/* Every call that adds a node begins with these four parameters. */
#define POSITION ((struct position){pGraphNode, graph, pDependencies, numDependencies})

cudaError_t cudaGraphCreate(cudaGraph_t *pGraph, unsigned int flags) {
    return SIM_CALL(create(pGraph, flags));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return SIM_FINAL_CALL(destroy(graph));
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *numNodes) {
    return SIM_CALL(list_nodes(graph, nodes, numNodes));
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t hNode, cudaKernelNodeAttrID attr,
                                            const cudaKernelNodeAttrValue *value) {
    return SIM_CALL(set_attribute(hNode, attr, value));
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                  const cudaGraphNode_t *pDependencies, size_t numDependencies) {
    return SIM_CALL(add(POSITION, sim_action_new(SIM_ACTION_EMPTY, 0)));
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                   const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                   const struct cudaKernelNodeParams *pNodeParams) {
    return SIM_CALL(add_kernel(POSITION, pNodeParams));
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                     const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                     void *dst, const void *src, size_t count,
                                     enum cudaMemcpyKind kind) {
    return SIM_CALL(add_copy(POSITION, dst, src, count, kind));
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                   const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                   const struct cudaMemsetParams *pMemsetParams) {
    return SIM_CALL(add_memset(POSITION, pMemsetParams));
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                 const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                 const struct cudaHostNodeParams *pNodeParams) {
    return SIM_CALL(add(POSITION, sim_action_host(pNodeParams->fn, pNodeParams->userData)));
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                     const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                     struct cudaMemAllocNodeParams *nodeParams) {
    return SIM_CALL(add_alloc(POSITION, nodeParams));
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                    const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                    void *dptr) {
    return SIM_CALL(add_free(POSITION, dptr));
}
