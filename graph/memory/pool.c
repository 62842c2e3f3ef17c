#include "graph/memory/pool.h"

#include "lib/base/size_class.h"

#include <stdlib.h>

struct cudaMemPoolProps stfi_pool_properties(const struct stfi_device *device) {
    return (struct cudaMemPoolProps){
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = device->ordinal},
    };
}

static stf_status create(struct stfi_pool *pool, const struct stfi_device *device) {
    const struct cudaMemPoolProps properties = stfi_pool_properties(device);
    cudaMemPool_t handle = NULL;
    stf_status status = STFI_CUDA(device->error, cudaMemPoolCreate, &handle, &properties);
    if (status != STF_OK)
        return status;

    /* By default a pool gives its free memory back at every wait. */
    uint64_t keep = UINT64_MAX;
    status = STFI_CUDA(device->error, cudaMemPoolSetAttribute, handle,
                       cudaMemPoolAttrReleaseThreshold, &keep);
    if (status == STF_OK)
        pool->handle = handle;
    else
        (void)stfi_cuda_try(cudaMemPoolDestroy(handle));
    return status;
}

stf_status stfi_pool_allocate(struct stfi_pool *pool, const struct stfi_device *device, size_t size,
                              void **memory) {
    if (size > device->properties.totalGlobalMem)
        return stfi_fail(device->error, STF_ERROR_OUT_OF_MEMORY,
                         "allocating %zu bytes of device memory: the device has %zu", size,
                         device->properties.totalGlobalMem);
    stf_status status = pool->handle ? STF_OK : create(pool, device);
    if (status == STF_OK)
        status = STFI_CUDA(device->error, cudaMallocFromPoolAsync, memory, size, pool->handle,
                           device->stream);
    if (status != STF_OK)
        stfi_error_prefix(device->error, "allocating %zu bytes of device memory", size);
    return status;
}

stf_status stfi_pool_release(const struct stfi_device *device, void *memory) {
    return STFI_CUDA(device->error, cudaFreeAsync, memory, device->stream);
}

stf_status stfi_pool_share_arena(struct stfi_pool *pool, const struct stfi_device *device,
                                 size_t size, struct stfi_shared_arena **arena) {
    if (!pool->arena || pool->arena->size < size) {
        struct stfi_shared_arena *made = calloc(1, sizeof *made);
        if (!made)
            return stfi_fail_host_memory(device->error, "an arena");
        made->size = stfi_size_class_bytes(stfi_size_class(size));
        const stf_status status = stfi_pool_allocate(pool, device, made->size, &made->memory);
        if (status != STF_OK) {
            free(made);
            return status;
        }
        pool->arena = made;
    }
    pool->arena->users++;
    *arena = pool->arena;
    return STF_OK;
}

void stfi_pool_leave_arena(struct stfi_pool *pool, const struct stfi_device *device,
                           struct stfi_shared_arena *arena) {
    if (!arena || --arena->users != 0)
        return;
    (void)stfi_cuda_try(cudaFreeAsync(arena->memory, device->stream));
    if (pool->arena == arena)
        pool->arena = NULL;
    free(arena);
}

void stfi_pool_trim(struct stfi_pool *pool, const struct stfi_device *device, stf_status *status) {
    if (pool->handle)
        STFI_CUDA_ANYWAY(status, device->error, cudaMemPoolTrimTo, pool->handle, 0);
    if (pool->used_graph_memory)
        STFI_CUDA_ANYWAY(status, device->error, cudaDeviceGraphMemTrim, device->ordinal);
}

void stfi_pool_destroy(struct stfi_pool *pool, const struct stfi_device *device,
                       stf_status *status) {
    stfi_pool_trim(pool, device, status);
    if (pool->handle)
        STFI_CUDA_ANYWAY(status, device->error, cudaMemPoolDestroy, pool->handle);
}
