#include "graph.h"

#include "call.h"
#include "device.h"
#include "driver.h"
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
        sim_handle_close(graph->nodes[i].child);
    }
    heap_private_free(graph->nodes);
    heap_private_free(graph);
}

cudaGraph_t sim_graph_open(void) {
    return sim_handle_open(SIM_GRAPH, heap_private_alloc(sizeof(struct sim_graph)), dispose);
}

struct sim_node *sim_node_get(cudaGraphNode_t handle) {
    const void *whole = sim_handle_whole(handle);
    struct sim_graph *graph = sim_handle_get(SIM_GRAPH, whole);
    size_t index = sim_handle_part(whole, handle);
    return graph && index < graph->node_count ? &graph->nodes[index] : NULL;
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
    struct sim_action *action = NULL;
    cudaError_t error =
        sim_action_graph_alloc(&action, &params->dptr, params->bytesize, pool->location.id);
    return error == cudaSuccess ? add(at, action) : error;
}

static cudaError_t add_free(struct position at, const void *address) {
    struct sim_action *action = NULL;
    cudaError_t error = sim_action_graph_free(&action, address);
    return error == cudaSuccess ? add(at, action) : error;
}

static struct sim_node *kernel_node(cudaGraphNode_t handle) {
    struct sim_node *node = sim_node_get(handle);
    if (node && node->action->kind == SIM_ACTION_KERNEL)
        return node;
    sim_violate(cudaErrorInvalidValue, "%p is not a kernel node", (void *)handle);
    return NULL;
}

static cudaError_t set_attribute(cudaGraphNode_t handle, cudaKernelNodeAttrID attribute,
                                 const cudaKernelNodeAttrValue *value) {
    struct sim_node *node = kernel_node(handle);
    if (!node)
        return cudaErrorInvalidValue;
    node->action = sim_action_unshare(node->action);
    const cudaError_t error = sim_kernel_set_attribute(node->action, attribute, value);
    return error == cudaSuccess && !sim_kernel_fits(node->action, SIM_MULTIPROCESSORS)
               ? cudaErrorCooperativeLaunchTooLarge
               : error;
}

static cudaError_t get_attribute(cudaGraphNode_t handle, cudaKernelNodeAttrID attribute,
                                 cudaKernelNodeAttrValue *value) {
    const struct sim_node *node = kernel_node(handle);
    return node ? sim_kernel_get_attribute(node->action, attribute, value) : cudaErrorInvalidValue;
}

static cudaError_t identify_kernel(cudaGraphNode_t handle, CUDA_KERNEL_NODE_PARAMS *params) {
    const struct sim_node *node = kernel_node(handle);
    if (!node)
        return cudaErrorInvalidValue;
    *params = (CUDA_KERNEL_NODE_PARAMS){.func = (CUfunction)node->action->as.kernel.handle,
                                        .ctx = (CUcontext)node->action->as.kernel.launch.context};
    return cudaSuccess;
}

static cudaError_t get_type(cudaGraphNode_t handle, enum cudaGraphNodeType *type) {
    static const enum cudaGraphNodeType types[] = {
        [SIM_ACTION_EMPTY] = cudaGraphNodeTypeEmpty,
        [SIM_ACTION_KERNEL] = cudaGraphNodeTypeKernel,
        [SIM_ACTION_COPY] = cudaGraphNodeTypeMemcpy,
        [SIM_ACTION_MEMSET] = cudaGraphNodeTypeMemset,
        [SIM_ACTION_HOST] = cudaGraphNodeTypeHost,
        [SIM_ACTION_ALLOC] = cudaGraphNodeTypeMemAlloc,
        [SIM_ACTION_FREE] = cudaGraphNodeTypeMemFree,
        [SIM_ACTION_CONDITIONAL] = cudaGraphNodeTypeConditional,
        [SIM_ACTION_CHILD] = cudaGraphNodeTypeGraph,
    };
    const struct sim_node *node = sim_node_get(handle);
    if (!node)
        return sim_violate(cudaErrorInvalidValue, "%p is not a node", (void *)handle);
    *type = types[node->action->kind];
    return cudaSuccess;
}

static cudaError_t create(cudaGraph_t *handle, unsigned flags) {
    if (flags != 0)
        return sim_violate(cudaErrorInvalidValue, "a graph takes no flags");
    *handle = sim_graph_open();
    return cudaSuccess;
}

static cudaError_t destroy(cudaGraph_t handle) {
    const struct sim_graph *graph = sim_handle_get(SIM_GRAPH, handle);
    if (!graph)
        return cudaErrorInvalidValue;
    if (graph->is_child)
        return sim_violate(cudaErrorInvalidValue, "a child graph is its parent's to destroy");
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

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *pType) {
    return SIM_CALL(get_type(node, pType));
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t hNode, cudaKernelNodeAttrID attr,
                                            const cudaKernelNodeAttrValue *value) {
    return SIM_CALL(set_attribute(hNode, attr, value));
}

cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t hNode, cudaKernelNodeAttrID attr,
                                            cudaKernelNodeAttrValue *value_out) {
    return SIM_CALL(get_attribute(hNode, attr, value_out));
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    return SIM_RENAMED_CALL("cuGraphKernelNodeGetParams", SIM_CALL_PLAIN,
                            identify_kernel(hNode, nodeParams));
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
