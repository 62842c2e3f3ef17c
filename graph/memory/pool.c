#include "graph/memory/pool.h"

#include "lib/base/reentry.h"
#include "lib/base/size_class.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 };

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
    for (unsigned i = 0; i < pool->guest_count && status == STF_OK; i++) {
        const struct cudaMemAccessDesc access = {
            .location = {.type = cudaMemLocationTypeDevice, .id = pool->guests[i]},
            .flags = cudaMemAccessFlagsProtReadWrite};
        status = STFI_CUDA(device->error, cudaMemPoolSetAccess, handle, &access, 1);
    }
    if (status == STF_OK)
        pool->handle = handle;
    else
        (void)stfi_cuda_try(cudaMemPoolDestroy(handle));
    return status;
}

static cudaError_t give_back(const struct stfi_pool *pool, const struct stfi_device *device,
                             size_t size, void *memory) {
    if (!pool->allocator.release)
        return cudaFreeAsync(memory, device->stream);
    stfi_in_callback = true;
    pool->allocator.release(pool->allocator.user, memory, size, device->ordinal, device->stream);
    stfi_in_callback = false;
    return cudaSuccess;
}

static stf_status ask_caller(const struct stfi_pool *pool, const struct stfi_device *device,
                             size_t size, void **memory) {
    stfi_in_callback = true;
    void *given =
        pool->allocator.allocate(pool->allocator.user, size, device->ordinal, device->stream);
    stfi_in_callback = false;
    if (!given)
        return stfi_fail(device->error, STF_ERROR_OUT_OF_MEMORY, "the allocator returned NULL");
    if ((uintptr_t)given % ALIGNMENT != 0) {
        (void)give_back(pool, device, size, given);
        return stfi_fail(device->error, STF_ERROR_INVALID_ARGUMENT,
                         "the allocator returned %p, which is not aligned to %d bytes", given,
                         ALIGNMENT);
    }
    *memory = given;
    return STF_OK;
}

static stf_status take(struct stfi_pool *pool, const struct stfi_device *device, size_t size,
                       void **memory) {
    const struct stfi_memory_account *account = pool->account;
    if (account->cap != 0 && account->held + size > account->cap)
        return stfi_fail(device->error, STF_ERROR_OUT_OF_MEMORY, "the cap is %zu", account->cap);
    if (pool->allocator.allocate)
        return ask_caller(pool, device, size, memory);
    if (size > device->properties.totalGlobalMem)
        return stfi_fail(device->error, STF_ERROR_OUT_OF_MEMORY, "the device has %zu",
                         device->properties.totalGlobalMem);
    const stf_status status = pool->handle ? STF_OK : create(pool, device);
    if (status != STF_OK)
        return status;
    return STFI_CUDA(device->error, cudaMallocFromPoolAsync, memory, size, pool->handle,
                     device->stream);
}

stf_status stfi_pool_allocate(struct stfi_pool *pool, const struct stfi_device *device, size_t size,
                              void **memory) {
    const stf_status status = take(pool, device, size, memory);
    if (status != STF_OK) {
        stfi_error_prefix(device->error, "allocating %zu bytes of device memory", size);
        return status;
    }
    pool->account->held += size;
    stfi_pool_note_peak(pool, 0);
    return STF_OK;
}

stf_status stfi_pool_release(struct stfi_pool *pool, const struct stfi_device *device, size_t size,
                             void *memory) {
    pool->account->held -= size;
    return stfi_cuda_check(device->error, "cudaFreeAsync", give_back(pool, device, size, memory));
}

void stfi_pool_release_quietly(struct stfi_pool *pool, const struct stfi_device *device,
                               size_t size, void *memory) {
    pool->account->held -= size;
    (void)stfi_cuda_try(give_back(pool, device, size, memory));
}

stf_status stfi_pool_share_arena(struct stfi_pool *pool, const struct stfi_device *device,
                                 size_t size, struct stfi_shared_arena **arena) {
    if (!pool->arena || pool->arena->size < size) {
        struct stfi_shared_arena *made = calloc(1, sizeof *made);
        if (!made)
            return stfi_fail_host_memory(device->error, "an arena");
        /* Rounding up lets later graphs share it, but must not push this one over a cap. */
        made->size = pool->account->cap != 0 ? size : stfi_size_class_bytes(stfi_size_class(size));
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
    stfi_pool_release_quietly(pool, device, arena->size, arena->memory);
    if (pool->arena == arena)
        pool->arena = NULL;
    free(arena);
}

static void trim_own(const struct stfi_pool *pool, const struct stfi_device *device,
                     stf_status *status) {
    if (pool->handle)
        STFI_CUDA_ANYWAY(status, device->error, cudaMemPoolTrimTo, pool->handle, 0);
    if (pool->used_graph_memory)
        STFI_CUDA_ANYWAY(status, device->error, cudaDeviceGraphMemTrim, device->ordinal);
}

void stfi_pool_trim(struct stfi_pool *pool, const struct stfi_device *device, stf_status *status) {
    trim_own(pool, device, status);
    if (!pool->allocator.trim)
        return;
    stfi_in_callback = true;
    pool->allocator.trim(pool->allocator.user, device->ordinal);
    stfi_in_callback = false;
}

void stfi_pool_destroy(struct stfi_pool *pool, const struct stfi_device *device,
                       stf_status *status) {
    trim_own(pool, device, status);
    if (pool->handle)
        STFI_CUDA_ANYWAY(status, device->error, cudaMemPoolDestroy, pool->handle);
}
