#include "graph/lower/nodes.h"

#include <string.h>

/* The parameters of a node that can be patched. It points into itself, so must not be copied. */
struct node_params {
    enum cudaGraphNodeType type;
    struct stfi_move_request request; /* a memcpy node's */
    struct cudaMemsetParams memset;
    struct stfi_move_launch launch; /* a kernel node's are launch.params */
};

static stf_status kernel_params(struct stfi_lowering *lowering, struct stfi_placed_job placed,
                                const struct stfi_op *op, struct cudaKernelNodeParams *out) {
    struct stfi_params params = stfi_job_params(placed.job, op);
    const size_t most = (size_t)(params.end - params.next);
    if (!stfi_buffer_reserve(&lowering->arguments, 2 * most * sizeof(void *)))
        return stfi_fail_host_memory(lowering->device->error, "a kernel's arguments");
    void **pointers = lowering->arguments.bytes;
    void **addresses = pointers + most;
    for (size_t i = 0; stfi_params_next(&params); i++) {
        if (!params.value)
            addresses[i] = stfi_job_address(placed, params.size_or_datum, STFI_DEVICE);
        pointers[i] = params.value ? (void *)params.value : &addresses[i];
    }

    const struct stfi_call *call = stfi_job_call(placed.job, op);
    *out = (struct cudaKernelNodeParams){
        .func = (void *)call->function.kernel,
        .gridDim = {call->grid[0], call->grid[1], call->grid[2]},
        .blockDim = {call->block[0], call->block[1], call->block[2]},
        .sharedMemBytes = (unsigned)call->shared_bytes,
        .kernelParams = pointers,
    };
    return STF_OK;
}

static struct cudaMemsetParams memset_params(const struct stfi_move_request *request) {
    struct cudaMemsetParams params = {
        .dst = request->target,
        .elementSize = (unsigned)request->value_size,
        .width = request->walk.rank == 0 ? 1 : request->walk.extent[0],
        .height = 1,
    };
    memcpy(&params.value, request->source, request->value_size); /* CUDA is little-endian */
    return params;
}

static stf_status make_params(struct stfi_lowering *lowering, struct stfi_placed_job placed,
                              const struct stfi_op *op, struct node_params *out) {
    out->type = cudaGraphNodeTypeKernel;
    if (op->kind == STFI_KERNEL)
        return kernel_params(lowering, placed, op, &out->launch.params);

    out->request = stfi_job_move(placed, op);
    if (op->kind == STFI_COPY_BLOCK || op->kind == STFI_FETCH_BLOCK) {
        out->type = cudaGraphNodeTypeMemcpy;
        return STF_OK;
    }
    if (op->kind == STFI_FILL_MEMSET) {
        out->type = cudaGraphNodeTypeMemset;
        out->memset = memset_params(&out->request);
        return STF_OK;
    }
    return stfi_mover_prepare(lowering->mover, lowering->device, &out->request, &out->launch);
}

stf_status stfi_node_patch(struct stfi_lowering *lowering, cudaGraphExec_t executable,
                           cudaGraphNode_t node, struct stfi_placed_job placed,
                           const struct stfi_op *op) {
    struct stfi_error *error = lowering->device->error;
    struct node_params params;
    const stf_status status = make_params(lowering, placed, op, &params);
    if (status != STF_OK)
        return status;
    if (params.type == cudaGraphNodeTypeMemcpy)
        return STFI_CUDA(error, cudaGraphExecMemcpyNodeSetParams1D, executable, node,
                         params.request.target, params.request.source, params.request.walk.run,
                         cudaMemcpyDefault);
    if (params.type == cudaGraphNodeTypeMemset)
        return STFI_CUDA(error, cudaGraphExecMemsetNodeSetParams, executable, node, &params.memset);
    return STFI_CUDA(error, cudaGraphExecKernelNodeSetParams, executable, node,
                     &params.launch.params);
}

static stf_status set_attributes(cudaGraphNode_t node, struct stfi_attributes attributes,
                                 struct stfi_error *error) {
    stf_status status = STF_OK;
    if (attributes.cluster[0] != 0) {
        const cudaLaunchAttributeValue value = {
            .clusterDim = {attributes.cluster[0], attributes.cluster[1], attributes.cluster[2]}};
        status = STFI_CUDA(error, cudaGraphKernelNodeSetAttribute, node,
                           cudaLaunchAttributeClusterDimension, &value);
    }
    if (status == STF_OK && attributes.cooperative) {
        const cudaLaunchAttributeValue value = {.cooperative = 1};
        status = STFI_CUDA(error, cudaGraphKernelNodeSetAttribute, node,
                           cudaLaunchAttributeCooperative, &value);
    }
    if (status == STF_OK && attributes.priority != 0) {
        const cudaLaunchAttributeValue value = {.priority = attributes.priority};
        status = STFI_CUDA(error, cudaGraphKernelNodeSetAttribute, node,
                           cudaLaunchAttributePriority, &value);
    }
    return status;
}

#define ADD_NODE(function, ...)                                                                    \
    STFI_CUDA(error, function, node, site->graph, site->parents, site->parent_count, __VA_ARGS__)

static stf_status add_patchable(struct stfi_lowering *lowering, struct stfi_node_site *site,
                                const struct stfi_job *job, const struct stfi_op *op,
                                cudaGraphNode_t *node) {
    struct stfi_error *error = lowering->device->error;
    struct node_params params;
    stf_status status =
        make_params(lowering, (struct stfi_placed_job){job, site->arena}, op, &params);
    if (status != STF_OK)
        return status;
    if (params.type == cudaGraphNodeTypeMemcpy)
        return ADD_NODE(cudaGraphAddMemcpyNode1D, params.request.target, params.request.source,
                        params.request.walk.run, cudaMemcpyDefault);
    if (params.type == cudaGraphNodeTypeMemset)
        return ADD_NODE(cudaGraphAddMemsetNode, &params.memset);

    status = ADD_NODE(cudaGraphAddKernelNode, &params.launch.params);
    if (status != STF_OK || op->kind != STFI_KERNEL)
        return status;
    const struct stfi_attributes attributes = stfi_key_task(job->key, op->task_start).attributes;
    site->uses_priorities |= attributes.priority != 0;
    return set_attributes(*node, attributes, error);
}

stf_status stfi_node_add(struct stfi_lowering *lowering, struct stfi_node_site *site,
                         const struct stfi_job *job, const struct stfi_op *op,
                         cudaGraphNode_t *node) {
    struct stfi_error *error = lowering->device->error;
    switch (op->kind) {
    case STFI_HOST_CALL: {
        struct cudaHostNodeParams params;
        const stf_status status =
            stfi_host_queue_node(lowering->host_queue, site->host_count++, &params);
        return status == STF_OK ? ADD_NODE(cudaGraphAddHostNode, &params) : status;
    }
    case STFI_ARENA_ALLOC: {
        struct cudaMemAllocNodeParams params = {
            .poolProps = stfi_pool_properties(lowering->device),
            .bytesize = job->plan->arena.size,
        };
        lowering->pool->used_graph_memory = true;
        const stf_status status = ADD_NODE(cudaGraphAddMemAllocNode, &params);
        site->arena = params.dptr;
        return status;
    }
    case STFI_ARENA_FREE:
        return ADD_NODE(cudaGraphAddMemFreeNode, site->arena);
    case STFI_NOTHING:
        return STFI_CUDA(error, cudaGraphAddEmptyNode, node, site->graph, site->parents,
                         site->parent_count);
    default:
        return add_patchable(lowering, site, job, op, node);
    }
}
