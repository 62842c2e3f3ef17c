#include "kernel.h"

#include "call.h"
#include "context.h"
#include "device.h"
#include "driver.h"
#include "handle.h"
#include "heap.h"
#include "jit/grid.h"

#include <limits.h>
#include <string.h>

#define MAX_PARAM_BYTES 32764

struct kernel {
    const struct sim_stub *stub;
    struct sim_module *module; /* of a generated kernel, whose stub only describes it */
    int max_threads, static_shared_bytes;
    int shared_limit[SIM_MAX_DEVICES];

    /* For those that cudaGetKernel made, which it returns again. */
    struct kernel *next;
    void *handle;
};

struct generated_kernel {
    struct kernel kernel;
    struct sim_stub stub;
    struct sim_param params[];
};

/* A CUfunction: a kernel in one context. It ends with that, and the runtime's calls refuse it. */
struct function {
    void *kernel;
    const struct sim_context *context;
};

static struct kernel *resolved;

static void set_limits(struct kernel *kernel, unsigned max_threads, size_t static_shared_bytes) {
    kernel->max_threads = max_threads != 0 ? (int)max_threads : SIM_THREADS_PER_BLOCK;
    kernel->static_shared_bytes = (int)static_shared_bytes;
    for (int device = 0; device < SIM_MAX_DEVICES; device++)
        kernel->shared_limit[device] = SIM_SHARED_BYTES - kernel->static_shared_bytes;
}

static struct kernel *new_kernel(const struct sim_stub *stub) {
    struct kernel *kernel = heap_private_alloc(sizeof *kernel);
    kernel->stub = stub;
    set_limits(kernel, 0, 0);
    return kernel;
}

void *sim_kernel_open(const struct sim_stub *stub) {
    return sim_handle_open_lasting(SIM_KERNEL, new_kernel(stub), heap_private_free);
}

void *sim_kernel_open_generated(struct sim_module *module) {
    const size_t count = module->param_count;
    struct generated_kernel *made = heap_private_alloc(sizeof *made + count * sizeof *made->params);
    for (size_t i = 0; i < count; i++) {
        const struct sim_module_param *param = &module->params[i];
        made->params[i] = (struct sim_param){param->size, param->alignment, param->is_pointer};
    }
    made->stub =
        (struct sim_stub){.name = module->name, .params = made->params, .param_count = count};
    made->kernel = (struct kernel){.stub = &made->stub, .module = module};
    set_limits(&made->kernel, module->max_threads, module->static_shared_bytes);
    return sim_handle_open_lasting(SIM_KERNEL, made, heap_private_free);
}

void sim_reset_kernels(void) {
    resolved = NULL;
}

static size_t place(size_t *end, const struct sim_param *param) {
    size_t offset = (*end + param->alignment - 1) / param->alignment * param->alignment;
    *end = offset + param->size;
    return offset;
}

/* Where the first `count` parameters end. */
static size_t params_end(const struct sim_stub *stub, size_t count) {
    size_t end = 0;
    for (size_t i = 0; i < count; i++)
        place(&end, &stub->params[i]);
    return end;
}

static uint64_t volume(dim3 dim) {
    return (uint64_t)dim.x * dim.y * dim.z;
}

static int resident_blocks(const struct kernel *kernel, uint64_t threads, size_t shared_bytes) {
    const uint64_t most =
        kernel->module ? sim_settings()->generated_blocks : SIM_BLOCKS_PER_MULTIPROCESSOR;
    shared_bytes += (size_t)kernel->static_shared_bytes;
    uint64_t blocks = SIM_THREADS_PER_MULTIPROCESSOR / ((threads + 31) / 32 * 32);
    if (shared_bytes != 0 && blocks > SIM_SHARED_BYTES_OPT_IN / shared_bytes)
        blocks = SIM_SHARED_BYTES_OPT_IN / shared_bytes;
    return (int)(blocks < most ? blocks : most);
}

static const char *objection(const struct kernel *kernel, const struct cudaKernelNodeParams *params,
                             int device) {
    dim3 grid = params->gridDim;
    dim3 block = params->blockDim;
    if (grid.x > INT_MAX || grid.y > SIM_MAX_GRID_YZ || grid.z > SIM_MAX_GRID_YZ)
        return "too large a grid";
    if (block.x > SIM_THREADS_PER_BLOCK || block.y > SIM_THREADS_PER_BLOCK ||
        block.z > SIM_MAX_BLOCK_Z || volume(block) > (uint64_t)kernel->max_threads)
        return "too large a block";
    if (volume(grid) == 0 || volume(block) == 0)
        return "an empty grid or block";
    if (params->sharedMemBytes > (unsigned)kernel->shared_limit[device])
        return "more dynamic shared memory than its attribute allows";
    if (params->extra || (kernel->stub->param_count != 0 && !params->kernelParams))
        return "no array of arguments";
    if (params_end(kernel->stub, kernel->stub->param_count) > MAX_PARAM_BYTES)
        return "too many bytes of arguments";
    return NULL;
}

cudaError_t sim_kernel_action(struct sim_action **action, const struct cudaKernelNodeParams *params,
                              int device) {
    const struct kernel *kernel = sim_handle_get(SIM_KERNEL, params->func);
    if (!kernel)
        return cudaErrorInvalidResourceHandle;
    const struct sim_stub *stub = kernel->stub;
    const char *what = objection(kernel, params, device);
    if (what)
        return sim_violate(cudaErrorInvalidValue, "kernel %s was given %s", stub->name, what);

    *action = sim_action_new(SIM_ACTION_KERNEL, params_end(stub, stub->param_count));
    (*action)->slow = stub->slow;
    (*action)->as.kernel.handle = params->func;
    (*action)->as.kernel.launch = (struct sim_launch){.grid = params->gridDim,
                                                      .block = params->blockDim,
                                                      .shared_bytes = params->sharedMemBytes,
                                                      .device = device,
                                                      .context = sim_current_context()};
    size_t end = 0;
    for (size_t i = 0; i < stub->param_count; i++)
        memcpy((*action)->bytes + place(&end, &stub->params[i]), params->kernelParams[i],
               stub->params[i].size);
    return cudaSuccess;
}

cudaError_t sim_kernel_set_attribute(struct sim_action *action, cudaLaunchAttributeID attribute,
                                     const cudaLaunchAttributeValue *value) {
    struct sim_launch *launch = &action->as.kernel.launch;
    if (attribute == cudaLaunchAttributeCooperative)
        launch->cooperative = value->cooperative != 0;
    else if (attribute == cudaLaunchAttributePriority)
        launch->priority = value->priority;
    else if (attribute == cudaLaunchAttributeClusterDimension)
        launch->cluster = (dim3){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    else
        return sim_violate(cudaErrorNotSupported, "attribute %d is not simulated", (int)attribute);
    return cudaSuccess;
}

cudaError_t sim_kernel_get_attribute(const struct sim_action *action,
                                     cudaLaunchAttributeID attribute,
                                     cudaLaunchAttributeValue *value) {
    const struct sim_launch *launch = &action->as.kernel.launch;
    if (attribute == cudaLaunchAttributeCooperative)
        value->cooperative = launch->cooperative;
    else if (attribute == cudaLaunchAttributePriority)
        value->priority = launch->priority;
    else if (attribute == cudaLaunchAttributeClusterDimension)
        memcpy(&value->clusterDim, &launch->cluster, sizeof launch->cluster);
    else
        return cudaErrorInvalidValue;
    return cudaSuccess;
}

bool sim_kernel_is_dynamic(const struct sim_action *action) {
    const char *name = sim_settings()->dynamic_kernel;
    return name && action->kind == SIM_ACTION_KERNEL && strcmp(sim_kernel_name(action), name) == 0;
}

bool sim_kernel_fits(const struct sim_action *action, int multiprocessors) {
    const struct sim_launch *launch = &action->as.kernel.launch;
    const struct kernel *kernel = sim_handle_find(SIM_KERNEL, action->as.kernel.handle);
    if (!launch->cooperative || !kernel)
        return true;
    const int each = resident_blocks(kernel, volume(launch->block), launch->shared_bytes);
    return !sim_settings()->refuses_cooperative_grids &&
           volume(launch->grid) <= (uint64_t)each * (uint64_t)multiprocessors;
}

cudaError_t sim_kernel_check_attributes(const struct sim_action *action) {
    const struct sim_launch *launch = &action->as.kernel.launch;
    dim3 cluster = launch->cluster;
    bool clustered = (cluster.x | cluster.y | cluster.z) != 0;
    if ((launch->cooperative && sim_settings()->no_cooperative_launch) ||
        (clustered && sim_settings()->no_clusters))
        return cudaErrorNotSupported;
    if (!sim_handle_get(SIM_KERNEL, action->as.kernel.handle))
        return cudaErrorInvalidResourceHandle;
    if (!sim_kernel_fits(action, SIM_MULTIPROCESSORS))
        return cudaErrorCooperativeLaunchTooLarge;
    if (clustered && (volume(cluster) == 0 || volume(cluster) > SIM_MAX_CLUSTER ||
                      launch->grid.x % cluster.x != 0 || launch->grid.y % cluster.y != 0 ||
                      launch->grid.z % cluster.z != 0))
        return cudaErrorInvalidClusterSize;
    return cudaSuccess;
}

const char *sim_kernel_name(const struct sim_action *action) {
    const struct kernel *kernel = sim_handle_find(SIM_KERNEL, action->as.kernel.handle);
    return kernel ? kernel->stub->name : "";
}

void sim_kernel_run(const struct sim_action *action) {
    const struct kernel *kernel = sim_handle_get(SIM_KERNEL, action->as.kernel.handle);
    if (!kernel) {
        sim_fault(cudaErrorLaunchFailure); /* its library was unloaded first */
        return;
    }
    const struct sim_stub *stub = kernel->stub;
    const struct sim_launch *launch = &action->as.kernel.launch;
    void **args = heap_private_alloc(2 * stub->param_count * sizeof *args);
    void **pointers = args + stub->param_count;
    size_t end = 0;
    for (size_t i = 0; i < stub->param_count; i++) {
        args[i] = (void *)(action->bytes + place(&end, &stub->params[i]));
        if (!stub->params[i].is_pointer)
            continue;
        memcpy(&pointers[i], args[i], sizeof *pointers);
        if (pointers[i])
            pointers[i] = sim_resolve(pointers[i], 0, launch->device, stub->name);
        args[i] = &pointers[i];
    }
    if (!sim_has_faulted() && kernel->module)
        sim_grid_run(kernel->module, launch, args);
    else if (!sim_has_faulted())
        stub->run(launch, args);
    heap_private_free(args);
}

static cudaError_t resolve(cudaKernel_t *handle, const void *address) {
    uint64_t magic = 0;
    if (address)
        memcpy(&magic, address, sizeof magic);
    if (magic != SIM_STUB_MAGIC)
        return cudaErrorInvalidDeviceFunction;
    struct kernel *kernel = resolved;
    while (kernel && kernel->stub != address)
        kernel = kernel->next;
    if (!kernel) {
        kernel = new_kernel(address);
        kernel->handle = sim_handle_open(SIM_KERNEL, kernel, heap_private_free);
        kernel->next = resolved;
        resolved = kernel;
    }
    *handle = kernel->handle;
    return cudaSuccess;
}

/* Asking about a handle is the only way to learn that it is bad, so that is no violation. */
static cudaError_t get_attributes(struct cudaFuncAttributes *attributes, const void *handle) {
    const struct kernel *kernel = sim_handle_find(SIM_KERNEL, handle);
    if (!kernel)
        return cudaErrorInvalidResourceHandle;
    *attributes = (struct cudaFuncAttributes){
        .sharedSizeBytes = (size_t)kernel->static_shared_bytes,
        .maxThreadsPerBlock = kernel->max_threads,
        .numRegs = 32,
        .ptxVersion = kernel->module ? 90 : sim_settings()->ptx_version,
        .binaryVersion = 90,
        .maxDynamicSharedSizeBytes = kernel->shared_limit[sim_current_device()],
    };
    return cudaSuccess;
}

static cudaError_t get_param(const void *handle, size_t index, size_t *offset, size_t *size) {
    const struct kernel *kernel = sim_handle_find(SIM_KERNEL, handle);
    if (!kernel)
        return cudaErrorInvalidResourceHandle;
    if (index >= kernel->stub->param_count)
        return cudaErrorInvalidValue;
    size_t end = params_end(kernel->stub, index);
    *offset = place(&end, &kernel->stub->params[index]);
    if (size)
        *size = kernel->stub->params[index].size;
    return cudaSuccess;
}

static cudaError_t set_attribute(const void *handle, enum cudaFuncAttribute attribute, int value,
                                 int device) {
    struct kernel *kernel = sim_handle_get(SIM_KERNEL, handle);
    if (!kernel)
        return cudaErrorInvalidResourceHandle;
    if (!sim_is_device(device))
        return cudaErrorInvalidDevice;
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
        return cudaErrorNotSupported;
    if (value < 0 || value > SIM_SHARED_BYTES_OPT_IN - kernel->static_shared_bytes)
        return cudaErrorInvalidValue;
    kernel->shared_limit[device] = value;
    return cudaSuccess;
}

static cudaError_t get_occupancy(int *blocks, const void *handle, int threads, size_t shared) {
    const struct kernel *kernel = sim_handle_get(SIM_KERNEL, handle);
    if (!kernel)
        return cudaErrorInvalidResourceHandle;
    if (threads <= 0)
        return cudaErrorInvalidValue;
    bool fits = threads <= kernel->max_threads &&
                shared <= (size_t)kernel->shared_limit[sim_current_device()];
    *blocks = fits ? resident_blocks(kernel, (uint64_t)threads, shared) : 0;
    return cudaSuccess;
}

static cudaError_t open_function(cudaFunction_t *handle, const void *stub) {
    cudaKernel_t kernel = NULL;
    const cudaError_t error = resolve(&kernel, stub);
    if (error != cudaSuccess)
        return error;
    struct function *function = heap_private_alloc(sizeof *function);
    *function = (struct function){kernel, sim_current_context()->base};
    *handle = sim_handle_open(SIM_FUNCTION, function, heap_private_free);
    return cudaSuccess;
}

void *sim_kernel_of_function(const void *handle) {
    const struct function *function = sim_handle_find(SIM_FUNCTION, handle);
    const struct sim_context *current = sim_current_context();
    if (!function)
        return NULL;
    if (current && current->base == function->context)
        return function->kernel;
    (void)sim_violate(cudaErrorInvalidResourceHandle, "a CUfunction is used outside its context");
    return NULL;
}

static cudaError_t get_attribute(int *value, CUfunction_attribute attribute, const void *handle) {
    struct cudaFuncAttributes all;
    const cudaError_t error = get_attributes(&all, handle);
    if (error != cudaSuccess)
        return error;
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = all.maxThreadsPerBlock;
    else if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        *value = (int)all.sharedSizeBytes;
    else if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        *value = all.maxDynamicSharedSizeBytes;
    else if (attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION)
        *value = all.ptxVersion;
    else if (attribute >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
             attribute <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)
        *value = 0;
    else
        return sim_violate(cudaErrorNotSupported, "attribute %d is not simulated", (int)attribute);
    return cudaSuccess;
}

cudaError_t cudaGetKernel(cudaKernel_t *kernelPtr, const void *entryFuncAddr) {
    return SIM_CALL(resolve(kernelPtr, entryFuncAddr));
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
    return SIM_CALL(get_attributes(attr, func));
}

cudaError_t cudaFuncGetParamInfo(const void *func, size_t paramIndex, size_t *paramOffset,
                                 size_t *paramSize) {
    return SIM_CALL(get_param(func, paramIndex, paramOffset, paramSize));
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attr,
                                            int value, int device) {
    return SIM_CALL(set_attribute(kernel, attr, value, device));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize) {
    return SIM_CALL(get_occupancy(numBlocks, func, blockSize, dynamicSMemSize));
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *functionPtr, const void *symbolPtr) {
    return SIM_CALL(open_function(functionPtr, symbolPtr));
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    return SIM_DRIVER_CALL(SIM_CALL_PLAIN,
                           get_attribute(pi, attrib, sim_kernel_of_function(hfunc)));
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    return SIM_DRIVER_CALL(SIM_CALL_PLAIN, set_attribute(sim_kernel_of_function(hfunc),
                                                         (enum cudaFuncAttribute)attrib, value,
                                                         sim_current_device()));
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize) {
    return SIM_DRIVER_CALL(SIM_CALL_PLAIN, get_param(sim_kernel_of_function(func), paramIndex,
                                                     paramOffset, paramSize));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
    return SIM_DRIVER_CALL(SIM_CALL_PLAIN, get_occupancy(numBlocks, sim_kernel_of_function(func),
                                                         blockSize, dynamicSMemSize));
}
