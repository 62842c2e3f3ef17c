#include "graph/op/params.h"

#include "lib/exec/gpu.h"

#include <string.h>

bool stfi_reserve_arguments(struct stfi_lowering *lowering, size_t operands) {
    return stfi_buffer_reserve(&lowering->arguments, 2 * operands * sizeof(void *));
}

static stf_status kernel_params(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                                const struct stfi_op *op, struct cudaKernelNodeParams *out) {
    struct stfi_params params = stfi_job_params(bound.job, op);
    const size_t most = (size_t)(params.end - params.next);
    if (!stfi_reserve_arguments(lowering, most))
        return stfi_fail_host_memory(lowering->device->error, "a kernel's arguments");
    void **pointers = lowering->arguments.bytes;
    void **addresses = pointers + most;
    for (size_t i = 0; stfi_params_next(&params); i++) {
        if (!params.value)
            addresses[i] = stfi_job_address(bound, op, params.size_or_datum, STFI_DEVICE);
        pointers[i] = params.value ? (void *)params.value : &addresses[i];
    }

    const struct stfi_call *call = stfi_job_call(bound.job, op);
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
        .width = request->traversal.rank == 0 ? 1 : request->traversal.extent[0],
        .height = 1,
    };
    memcpy(&params.value, request->source, request->value_size); /* CUDA is little-endian */
    return params;
}

stf_status stfi_kernel_params_make(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                                   const struct stfi_op *op, struct stfi_node_params *out) {
    out->type = cudaGraphNodeTypeKernel;
    if (op->kind == STFI_KERNEL)
        return kernel_params(lowering, bound, op, &out->launch.params);
    out->request = stfi_job_move(bound, op);
    return stfi_mover_prepare(lowering->device, &out->request, &out->launch);
}

stf_status stfi_node_params_make(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                                 const struct stfi_op *op, struct stfi_node_params *out) {
    const bool is_memset = op->kind == STFI_FILL_MEMSET;
    if (stfi_op_is_kernel(op) && !is_memset)
        return stfi_kernel_params_make(lowering, bound, op, out);
    out->type = is_memset ? cudaGraphNodeTypeMemset : cudaGraphNodeTypeMemcpy;
    out->request = stfi_job_move(bound, op);
    if (is_memset)
        out->memset = memset_params(&out->request);
    return STF_OK;
}

/* CUDA reads `kern` only if `func` is NULL. */
static inline CUDA_KERNEL_NODE_PARAMS for_driver(const struct cudaKernelNodeParams *from) {
    CUfunction function = stfi_driver_function(from->func);
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = function,
        .kern = function ? NULL : from->func,
        .gridDimX = from->gridDim.x,
        .gridDimY = from->gridDim.y,
        .gridDimZ = from->gridDim.z,
        .blockDimX = from->blockDim.x,
        .blockDimY = from->blockDim.y,
        .blockDimZ = from->blockDim.z,
        .sharedMemBytes = from->sharedMemBytes,
        .kernelParams = from->kernelParams,
    };
}

stf_status stfi_kernel_node_add(struct stfi_error *error, cudaGraphNode_t *node, cudaGraph_t graph,
                                const cudaGraphNode_t *parents, size_t parent_count,
                                const struct cudaKernelNodeParams *from) {
    if (!stfi_driver_function(from->func))
        return STFI_CUDA(error, cudaGraphAddKernelNode, node, graph, parents, parent_count, from);
    const CUDA_KERNEL_NODE_PARAMS params = for_driver(from);
    return STFI_DRIVER(error, cuGraphAddKernelNode, node, graph, parents, parent_count, &params);
}

/* The driver's function takes a cudaKernel_t as it is. The runtime's first looks for it among its
 * stubs, and takes half as long again. */
stf_status stfi_kernel_node_set(struct stfi_error *error, cudaGraphExec_t executable,
                                cudaGraphNode_t node, const struct cudaKernelNodeParams *from) {
    const CUDA_KERNEL_NODE_PARAMS params = for_driver(from);
    return STFI_DRIVER(error, cuGraphExecKernelNodeSetParams, executable, node, &params);
}

_Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute) &&
                   offsetof(cudaLaunchAttribute, val) == offsetof(CUlaunchAttribute, value) &&
                   (int)cudaLaunchAttributeClusterDimension ==
                       (int)CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
                   (int)cudaLaunchAttributeCooperative == (int)CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
                   (int)cudaLaunchAttributePriority == (int)CU_LAUNCH_ATTRIBUTE_PRIORITY,
               "the runtime's launch attributes are the driver's");

stf_status stfi_kernel_launch(struct stfi_error *error, const cudaLaunchConfig_t *config,
                              const void *handle, void **args) {
    CUfunction function = stfi_driver_function(handle);
    if (!function)
        return STFI_CUDA(error, cudaLaunchKernelExC, config, handle, args);
    const CUlaunchConfig alike = {
        .gridDimX = config->gridDim.x,
        .gridDimY = config->gridDim.y,
        .gridDimZ = config->gridDim.z,
        .blockDimX = config->blockDim.x,
        .blockDimY = config->blockDim.y,
        .blockDimZ = config->blockDim.z,
        .sharedMemBytes = (unsigned)config->dynamicSmemBytes,
        .hStream = config->stream,
        .attrs = config->numAttrs != 0 ? (CUlaunchAttribute *)config->attrs : NULL,
        .numAttrs = config->numAttrs,
    };
    return STFI_DRIVER(error, cuLaunchKernelEx, &alike, function, args, NULL);
}

unsigned stfi_launch_attributes(struct stfi_attributes attributes,
                                cudaLaunchAttribute out[STFI_MAX_LAUNCH_ATTRIBUTES]) {
    const uint8_t *cluster = attributes.cluster;
    unsigned count = 0;
    if (cluster[0] != 0)
        out[count++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeClusterDimension,
                                  .val.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    if (attributes.cooperative)
        out[count++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
    if (attributes.priority != 0)
        out[count++] = (cudaLaunchAttribute){.id = cudaLaunchAttributePriority,
                                             .val.priority = attributes.priority};
    return count;
}

stf_status stfi_stream_task_call_on(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                                    const struct stfi_op *op, const struct stfi_device *current,
                                    const struct stfi_member_stream *streams, unsigned count) {
    struct stfi_error *error = current->error;
    if (!stfi_buffer_reserve(&lowering->arguments,
                             stfi_host_call_size(bound.job, op) + STFI_CALL_ALIGNMENT))
        return stfi_fail_host_memory(error, "a stream task's arguments");
    unsigned char *call = stfi_call_aligned(lowering->arguments.bytes);
    stfi_host_call_pack(bound, op, call, call);
    const int code = stfi_host_call_invoke(call, streams, count);

    /* It may have left another member's device current. All that follows counts on this one. */
    stf_status status = STF_OK;
    if (stfi_call_is_across(stfi_job_call(bound.job, op)) &&
        !stfi_cuda_try(STFI_DRIVER_CALL(cuCtxSetCurrent, current->context.handle)))
        status = STFI_DRIVER(error, cuCtxSetCurrent, current->context.handle);
    if (code != 0)
        return stfi_fail(error, STF_ERROR_STREAM_TASK, "its function returned %d", code);
    return status;
}

stf_status stfi_stream_task_call(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                                 const struct stfi_op *op, cudaStream_t stream) {
    const struct stfi_member_stream only = {stream, 0, lowering->device->context.ordinal};
    return stfi_stream_task_call_on(lowering, bound, op, lowering->device, &only, 1);
}
