#include "graph/device/kernels.h"

enum { PORTABLE_CLUSTER_BLOCKS = 8, FIRST_PTX_THAT_WAITS = 90, MAX_PARAM_BYTES = 32764 };

/* The runtime's functions take no CUfunction, so each question has a second form, the driver's. */

/* For a CUfunction, sets only the fields that this file reads. */
static stf_status get_attributes(const void *handle, struct cudaFuncAttributes *out,
                                 struct stfi_error *error) {
    CUfunction function = stfi_driver_function(handle);
    if (!function)
        return STFI_CUDA(error, cudaFuncGetAttributes, out, handle);
    int static_shared_bytes = 0;
    const struct {
        CUfunction_attribute attribute;
        int *value;
    } fields[] = {
        {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &out->maxThreadsPerBlock},
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &static_shared_bytes},
        {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, &out->maxDynamicSharedSizeBytes},
        {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, &out->requiredClusterWidth},
        {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, &out->requiredClusterHeight},
        {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, &out->requiredClusterDepth},
        {CU_FUNC_ATTRIBUTE_PTX_VERSION, &out->ptxVersion},
    };
    stf_status status = STF_OK;
    for (size_t i = 0; i < sizeof fields / sizeof *fields && status == STF_OK; i++)
        status =
            STFI_DRIVER(error, cuFuncGetAttribute, fields[i].value, fields[i].attribute, function);
    out->sharedSizeBytes = (size_t)static_shared_bytes;
    return status;
}

static stf_status read_params(struct stfi_kernel_info *info, uint32_t count,
                              struct stfi_error *error) {
    CUfunction function = stfi_driver_function(info->handle);
    for (info->param_count = 0; info->param_count < count; info->param_count++) {
        size_t offset = 0;
        size_t size = 0;
        const cudaError_t result =
            function
                ? STFI_DRIVER_CALL(cuFuncGetParamInfo, function, info->param_count, &offset, &size)
                : cudaFuncGetParamInfo(info->handle, info->param_count, &offset, &size);
        if (result == cudaErrorInvalidValue && count == STFI_UNKNOWN_COUNT)
            return STF_OK; /* the only way to learn that there are no more */
        if (result != cudaSuccess)
            return stfi_cuda_check(error, function ? "cuFuncGetParamInfo" : "cudaFuncGetParamInfo",
                                   result);
        uint32_t *slot = stfi_buffer_extend(&info->param_sizes, sizeof *slot);
        if (!slot)
            return stfi_fail_host_memory(error, "a kernel's signature");
        *slot = (uint32_t)size;
    }
    return STF_OK;
}

stf_status stfi_kernel_inspect(const struct stfi_device *device, const stf_function *function,
                               uint32_t param_count, struct stfi_kernel_info *info) {
    struct stfi_error *error = device->error;
    stf_status status = STF_OK;
    info->handle = function->kernel;
    if (function->resolve) {
        cudaKernel_t kernel = NULL;
        status = stfi_cuda_check(error, "cudaGetKernel",
                                 (cudaError_t)function->resolve(&kernel, function->kernel));
        info->handle = kernel;
    }
    struct cudaFuncAttributes attributes = {0};
    if (status == STF_OK)
        status = get_attributes(info->handle, &attributes, error);
    if (status != STF_OK) {
        stfi_error_prefix(error, "loading the kernel");
        return status;
    }

    const size_t limit = device->properties.sharedMemPerBlockOptin;
    info->threads = (size_t)attributes.maxThreadsPerBlock;
    info->shared_bytes =
        limit > attributes.sharedSizeBytes ? limit - attributes.sharedSizeBytes : 0;
    info->plain_shared_bytes = (size_t)attributes.maxDynamicSharedSizeBytes;
    if (info->plain_shared_bytes > info->shared_bytes)
        info->plain_shared_bytes = info->shared_bytes;
    info->cluster[0] = (uint8_t)attributes.requiredClusterWidth;
    info->cluster[1] = (uint8_t)attributes.requiredClusterHeight;
    info->cluster[2] = (uint8_t)attributes.requiredClusterDepth;
    info->can_await = attributes.ptxVersion >= FIRST_PTX_THAT_WAITS;
    return read_params(info, param_count, error);
}

stf_status stfi_kernel_limit(struct stfi_kernel_info *info, struct stfi_error *error) {
    struct cudaFuncAttributes attributes = {0};
    const stf_status status = get_attributes(info->handle, &attributes, error);
    if (status == STF_OK && info->plain_shared_bytes > (size_t)attributes.maxDynamicSharedSizeBytes)
        info->plain_shared_bytes = (size_t)attributes.maxDynamicSharedSizeBytes;
    return status;
}

_Static_assert((int)cudaFuncAttributeMaxDynamicSharedMemorySize ==
                       (int)CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                   (int)cudaFuncAttributeNonPortableClusterSizeAllowed ==
                       (int)CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
               "the runtime numbers a kernel's attributes as the driver does");

static stf_status set_attribute(const struct stfi_device *device,
                                const struct stfi_kernel_info *info,
                                enum cudaFuncAttribute attribute, int value) {
    CUfunction function = stfi_driver_function(info->handle);
    if (function)
        return STFI_DRIVER(device->error, cuFuncSetAttribute, function,
                           (CUfunction_attribute)attribute, value);
    return STFI_CUDA(device->error, cudaKernelSetAttributeForDevice, (cudaKernel_t)info->handle,
                     attribute, value, device->context.ordinal);
}

static stf_status get_occupancy(const void *handle, int threads, size_t shared_bytes, int *blocks,
                                struct stfi_error *error) {
    CUfunction function = stfi_driver_function(handle);
    if (function)
        return STFI_DRIVER(error, cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, function,
                           threads, shared_bytes);
    return STFI_CUDA(error, cudaOccupancyMaxActiveBlocksPerMultiprocessor, blocks, handle, threads,
                     shared_bytes);
}

stf_status stfi_kernel_prepare(const struct stfi_device *device,
                               const struct stfi_kernel_info *info, size_t threads,
                               size_t shared_bytes, struct stfi_attributes attributes,
                               size_t *max_blocks) {
    const struct cudaDeviceProp *properties = &device->properties;
    const int cluster_blocks =
        attributes.cluster[0] * attributes.cluster[1] * attributes.cluster[2];
    if ((cluster_blocks > 0 && !properties->clusterLaunch) ||
        (attributes.cooperative && !properties->cooperativeLaunch))
        return stfi_fail(device->error, STF_ERROR_LAUNCH_SHAPE, "%.200s has no %s launches",
                         properties->name, cluster_blocks > 0 ? "cluster" : "cooperative");

    /* The limit belongs to the kernel, not to the launch. Raising it all the way means that no
     * context lowers it under another's cached graph. */
    stf_status status = STF_OK;
    if (shared_bytes > info->plain_shared_bytes)
        status = set_attribute(device, info, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               (int)info->shared_bytes);
    if (status == STF_OK && cluster_blocks > PORTABLE_CLUSTER_BLOCKS)
        status = set_attribute(device, info, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);

    int per_multiprocessor = 0;
    if (status == STF_OK && (attributes.cooperative || cluster_blocks == 0))
        status = get_occupancy(info->handle, (int)threads, shared_bytes, &per_multiprocessor,
                               device->error);
    *max_blocks = (size_t)per_multiprocessor * device->multiprocessors;
    return status;
}

/* A node is checked as a launch would be, and runs nothing. */
stf_status stfi_kernel_try_cooperative(const struct stfi_device *device, const void *kernel,
                                       size_t threads, size_t blocks, bool *accepted) {
    static unsigned char zeros[MAX_PARAM_BYTES];
    void *args[STFI_MAX_TRIED_PARAMS];
    for (size_t i = 0; i < STFI_MAX_TRIED_PARAMS; i++)
        args[i] = zeros;
    const struct cudaKernelNodeParams params = {.func = (void *)kernel,
                                                .gridDim = {(unsigned)blocks, 1, 1},
                                                .blockDim = {(unsigned)threads, 1, 1},
                                                .kernelParams = args};
    cudaGraph_t graph = NULL;
    cudaGraphNode_t node = NULL;
    stf_status status = STFI_CUDA(device->error, cudaGraphCreate, &graph, 0);
    if (status != STF_OK)
        return status;
    status = STFI_CUDA(device->error, cudaGraphAddKernelNode, &node, graph, NULL, 0, &params);
    if (status == STF_OK) {
        const cudaError_t result = cudaGraphKernelNodeSetAttribute(
            node, cudaLaunchAttributeCooperative, &(cudaLaunchAttributeValue){.cooperative = 1});
        *accepted = result == cudaSuccess;
        if (result != cudaErrorCooperativeLaunchTooLarge && result != cudaErrorNotSupported)
            status = stfi_cuda_check(device->error, "cudaGraphKernelNodeSetAttribute", result);
    }
    STFI_DISCARD(device, cudaGraphDestroy, graph);
    return status;
}
