#include "graph/lower/nodes.h"

#include "graph/lower/capture.h"

#define ADD_NODE(function, ...)                                                                    \
    STFI_CUDA(error, function, &node->handle, site->graph, site->parents, site->parent_count,      \
              __VA_ARGS__)

static bool has_traits(const struct stfi_buffer *traits, struct stfi_node node,
                       const struct stfi_buffer *wanted) {
    return wanted->size == node.trait_count * sizeof(uint64_t) &&
           memcmp((const uint64_t *)traits->bytes + node.first_trait, wanted->bytes,
                  wanted->size) == 0;
}

static stf_status swap_child(struct stfi_lowering *lowering, cudaGraphExec_t executable,
                             const struct stfi_buffer *traits, struct stfi_node node,
                             struct stfi_bound_job bound, const struct stfi_op *op) {
    struct stfi_error *error = lowering->device->error;
    if (node.fixed)
        return stfi_fail(error, STF_ERROR_CUDA, "a child graph that allocates cannot be swapped");
    struct stfi_capture capture;
    stf_status status = stfi_capture(lowering, bound, op, &capture);
    if (status != STF_OK)
        return status;
    if (capture.allocates)
        status =
            stfi_fail(error, STF_ERROR_CUDA, "a child graph that allocates cannot be swapped in");
    else if (!has_traits(traits, node, &lowering->traits))
        status =
            stfi_fail(error, STF_ERROR_CUDA, "its capture has changed in what CUDA cannot update");
    else
        status = STFI_CUDA(error, cudaGraphExecChildGraphNodeSetParams, executable, node.handle,
                           capture.graph);
    (void)stfi_cuda_try(cudaGraphDestroy(capture.graph));
    return status;
}

stf_status stfi_node_patch(struct stfi_lowering *lowering, cudaGraphExec_t executable,
                           const struct stfi_buffer *traits, struct stfi_node node,
                           struct stfi_bound_job bound, const struct stfi_op *op) {
    if (stfi_kind_is_stream_task(op->kind))
        return swap_child(lowering, executable, traits, node, bound, op);
    struct stfi_error *error = lowering->device->error;
    struct stfi_node_params params;
    const stf_status status =
        (node.is_kernel_move ? stfi_kernel_params_make : stfi_node_params_make)(lowering, bound, op,
                                                                                &params);
    if (status != STF_OK)
        return status;
    if (params.type == cudaGraphNodeTypeMemcpy)
        return STFI_CUDA(error, cudaGraphExecMemcpyNodeSetParams1D, executable, node.handle,
                         params.request.target, params.request.source, params.request.traversal.run,
                         cudaMemcpyDefault);
    if (params.type == cudaGraphNodeTypeMemset)
        return STFI_CUDA(error, cudaGraphExecMemsetNodeSetParams, executable, node.handle,
                         &params.memset);
    if (node.fixed_kernel && node.fixed_kernel != params.launch.params.func)
        return stfi_fail(error, STF_ERROR_CUDA, "a cooperative node cannot take another kernel");
    return stfi_kernel_node_set(error, executable, node.handle, &params.launch.params);
}

static bool touches_wraps(const struct stfi_dag *plan, const struct stfi_op *op) {
    if (stfi_kind_is_fetch(op->kind))
        return plan->data[plan->data[stfi_accesses(plan, op)->datum].whole].wrapped != 0;
    STFI_FOR_DATA (operand, plan, op)
        if (plan->data[plan->data[operand->datum].whole].wrapped != 0)
            return true;
    return false;
}

static stf_status add_child(struct stfi_lowering *lowering, struct stfi_node_site *site,
                            struct stfi_bound_job bound, const struct stfi_op *op,
                            struct stfi_node *node) {
    struct stfi_error *error = lowering->device->error;
    struct stfi_capture capture;
    stf_status status = stfi_capture(lowering, bound, op, &capture);
    if (status != STF_OK)
        return status;
    site->has_captures = true;
    site->has_copy_nodes |= capture.has_copy_nodes && touches_wraps(bound.job->plan, op);
    site->inner_nodes += capture.node_count;
    site->fragile |= capture.allocates || capture.calls_host;
    site->uses_priorities |= op->urgent;
    node->fixed = capture.allocates;
    node->first_trait = site->traits->size / sizeof(uint64_t);
    node->trait_count = lowering->traits.size / sizeof(uint64_t);
    if (site->depth != 0 && !capture.fits_conditional) {
        lowering->backend->refused_regions = true;
        status = stfi_fail(error, STF_ERROR_NOT_CAPTURABLE,
                           "it is in a region, and captures more than kernels, copies and memsets");
    } else if (!stfi_buffer_append(site->traits, lowering->traits.bytes, lowering->traits.size)) {
        status = stfi_fail_host_memory(error, "a captured graph");
    } else if (capture.allocates) {
        struct cudaGraphNodeParams params = {.type = cudaGraphNodeTypeGraph};
        params.graph.graph = capture.graph;
        params.graph.ownership = cudaGraphChildGraphOwnershipMove;
        lowering->pool->used_graph_memory = true;

        status = STFI_CUDA(error, cudaGraphAddNode, &node->handle, site->graph, site->parents, NULL,
                           site->parent_count, &params);
    } else {
        status = ADD_NODE(cudaGraphAddChildGraphNode, capture.graph);
    }
    if (status != STF_OK || !capture.allocates)
        (void)stfi_cuda_try(cudaGraphDestroy(capture.graph));
    return status;
}

static stf_status add_kernel(struct stfi_error *error, const struct stfi_node_site *site,
                             const struct cudaKernelNodeParams *params, struct stfi_node *node) {
    if (!site->overlaps)
        return stfi_kernel_node_add(error, &node->handle, site->graph, site->parents,
                                    site->parent_count, params);
    const cudaGraphEdgeData edge = {.from_port = cudaGraphKernelNodePortProgrammatic,
                                    .type = cudaGraphDependencyTypeProgrammatic};
    const stf_status status =
        stfi_kernel_node_add(error, &node->handle, site->graph, NULL, 0, params);
    if (status != STF_OK)
        return status;
    return STFI_CUDA(error, cudaGraphAddDependencies, site->graph, site->parents, &node->handle,
                     &edge, 1);
}

/* A kernel node, unlike a memcpy or memset node, survives the memory that it names. */
static bool prefers_kernel(struct stfi_bound_job bound, const struct stfi_op *op,
                           bool outlives_memory) {
    if (op->kind != STFI_FETCH_CONTIGUOUS)
        return outlives_memory;
    return (bound.job->plan->fetches_by_kernel || outlives_memory) &&
           stfi_job_move(bound, op).traversal.run <= STFI_SMALL_MOVE_BYTES;
}

static stf_status add_patchable(struct stfi_lowering *lowering, struct stfi_node_site *site,
                                struct stfi_bound_job bound, const struct stfi_op *op,
                                struct stfi_node *node) {
    struct stfi_error *error = lowering->device->error;
    struct stfi_node_params params;
    const bool is_wrapped = touches_wraps(bound.job->plan, op);
    node->is_kernel_move =
        prefers_kernel(bound, op, is_wrapped && lowering->backend->wraps_come_and_go);
    stf_status status = (node->is_kernel_move ? stfi_kernel_params_make : stfi_node_params_make)(
        lowering, bound, op, &params);
    if (status != STF_OK)
        return status;
    site->has_copy_nodes |= is_wrapped && params.type != cudaGraphNodeTypeKernel;
    if (params.type == cudaGraphNodeTypeMemcpy)
        return ADD_NODE(cudaGraphAddMemcpyNode1D, params.request.target, params.request.source,
                        params.request.traversal.run, cudaMemcpyDefault);
    if (params.type == cudaGraphNodeTypeMemset)
        return ADD_NODE(cudaGraphAddMemsetNode, &params.memset);

    status = add_kernel(error, site, &params.launch.params, node);
    if (op->kind != STFI_KERNEL)
        return status;
    struct stfi_attributes wanted = op->attributes;
    node->fixed_kernel = wanted.cooperative ? params.launch.params.func : NULL;
    if (op->urgent)
        wanted.priority = STFI_URGENT_PRIORITY;
    site->uses_priorities |= wanted.priority != 0;
    cudaLaunchAttribute attributes[STFI_MAX_LAUNCH_ATTRIBUTES];
    const unsigned count = stfi_launch_attributes(wanted, attributes);
    for (unsigned i = 0; i < count && status == STF_OK; i++)
        status = STFI_CUDA(error, cudaGraphKernelNodeSetAttribute, node->handle, attributes[i].id,
                           &attributes[i].val);
    return status;
}

stf_status stfi_node_add_idle_kernel(struct stfi_lowering *lowering,
                                     const struct stfi_node_site *site, struct stfi_node *node) {
    struct stfi_error *error = lowering->device->error;
    struct stfi_move_launch launch;
    const stf_status status =
        stfi_mover_prepare(lowering->device, &(struct stfi_move_request){0}, &launch);
    return status == STF_OK ? ADD_NODE(cudaGraphAddKernelNode, &launch.params) : status;
}

stf_status stfi_node_add(struct stfi_lowering *lowering, struct stfi_node_site *site,
                         const struct stfi_job *job, const struct stfi_op *op,
                         struct stfi_node *node) {
    struct stfi_error *error = lowering->device->error;
    const struct stfi_bound_job bound = {job, site->arena};
    switch (op->kind) {
    case STFI_HOST_CALL: {
        struct stfi_host_node call;
        const stf_status status =
            stfi_host_queue_node(lowering->host_queue, site->host_count++, &call);
        if (status != STF_OK)
            return status;
        site->fragile = true;
        return call.is_polled ? ADD_NODE(cudaGraphAddKernelNode, &call.kernel.params)
                              : ADD_NODE(cudaGraphAddHostNode, &call.host);
    }
    case STFI_ARENA_ALLOC: {
        struct cudaMemAllocNodeParams params = {
            .poolProps = stfi_pool_properties(lowering->device),
            .bytesize = job->plan->arena_size,
        };
        lowering->pool->used_graph_memory = true;
        const stf_status status = ADD_NODE(cudaGraphAddMemAllocNode, &params);
        site->arena = params.dptr;
        return status;
    }
    case STFI_ARENA_FREE:
        return ADD_NODE(cudaGraphAddMemFreeNode, site->arena);
    case STFI_NOTHING:
        return STFI_CUDA(error, cudaGraphAddEmptyNode, &node->handle, site->graph, site->parents,
                         site->parent_count);
    case STFI_STREAM_CAPTURED:
    case STFI_STREAM_PURE:
        return add_child(lowering, site, bound, op, node);
    default:
        return add_patchable(lowering, site, bound, op, node);
    }
}

static stf_status add_stamp(const struct stfi_lowering *lowering, const struct stfi_node_site *site,
                            uint32_t op, bool ends, cudaGraphNode_t *node) {
    return stfi_stamps_add_node(&lowering->stamps, lowering->device->error, op, ends, site->graph,
                                site->parents, site->parent_count, node);
}

static stf_status add_between_stamps(struct stfi_lowering *lowering, struct stfi_node_site *site,
                                     const struct stfi_job *job, const struct stfi_op *op,
                                     struct stfi_node *node) {
    cudaGraphNode_t first = NULL;
    stf_status status = add_stamp(lowering, site, stfi_job_op_number(job, op), false, &first);
    site->parents = &first;
    site->parent_count = 1;
    site->overlaps = false; /* a kernel that starts early would be timed while it waits */
    if (status == STF_OK)
        status = stfi_node_add(lowering, site, job, op, node);
    site->parents = &node->handle;
    site->inner_nodes += 2;
    if (status == STF_OK)
        status = add_stamp(lowering, site, stfi_job_op_number(job, op), true, &node->last);
    return status;
}

stf_status stfi_node_add_probed(struct stfi_lowering *lowering, struct stfi_node_site *site,
                                const struct stfi_job *job, const struct stfi_op *op,
                                struct stfi_node *node) {
    if (!stfi_op_works(op))
        return stfi_node_add(lowering, site, job, op, node);
    stfi_probe_push(job, op);
    const stf_status status =
        (job->probe->timed ? add_between_stamps : stfi_node_add)(lowering, site, job, op, node);
    stfi_probe_pop(job);
    return status;
}
