#include "graph/memory/pool.h"

#include "lib/base/process.h"
#include "lib/base/size.h"

static stf_status create_own(struct stfi_pool *pool, const struct stfi_device *device) {
    cudaMemPool_t made = NULL;
    stf_status status = stfi_pool_create(device, &made);
    for (unsigned i = 0; i < pool->guest_count && status == STF_OK; i++)
        status = stfi_pool_let_in(made, pool->guests[i], device->error);
    if (status == STF_OK)
        pool->own = made;
    else
        STFI_DISCARD(device, cudaMemPoolDestroy, made);
    return status;
}

static cudaError_t give_back(const struct stfi_pool *pool, const struct stfi_device *device,
                             size_t size, void *memory) {
    if (!pool->allocator.release)
        return stfi_pool_free(device, memory);
    if (stfi_device_is_lost(device)) /* there is no stream to give the allocator */
        return cudaSuccess;
    stfi_callback_begin();
    pool->allocator.release(pool->allocator.user, memory, size, device->context.ordinal,
                            device->stream);
    stfi_callback_end();
    return cudaSuccess;
}

static stf_status ask_caller(const struct stfi_pool *pool, const struct stfi_device *device,
                             size_t size, void **memory) {
    stfi_callback_begin();
    void *given = pool->allocator.allocate(pool->allocator.user, size, device->context.ordinal,
                                           device->stream);
    stfi_callback_end();
    if (!given)
        return stfi_fail(device->error, STF_ERROR_OUT_OF_MEMORY, "the allocator returned NULL");
    if ((uintptr_t)given % STFI_DATA_ALIGNMENT != 0) {
        (void)give_back(pool, device, size, given);
        return stfi_fail(device->error, STF_ERROR_INVALID_ARGUMENT,
                         "the allocator returned %p, which is not aligned to %d bytes", given,
                         STFI_DATA_ALIGNMENT);
    }
    *memory = given;
    return STF_OK;
}

static stf_status take_from(cudaMemPool_t pool, const struct stfi_device *device, size_t size,
                            void **memory) {
    return STFI_CUDA(device->error, cudaMallocFromPoolAsync, memory, size, pool, device->stream);
}

stf_status stfi_pool_allocate_uncounted(struct stfi_pool *pool, const struct stfi_device *device,
                                        size_t size, void **memory) {
    const stf_status status =
        pool->shared ? STF_OK : stfi_shared_pool(device, STFI_DEVICE_POOL, &pool->shared);
    return status == STF_OK ? take_from(pool->shared, device, size, memory) : status;
}

static bool passes_cap(const struct stfi_memory_account *account, size_t size) {
    return account->cap != 0 && account->held + size > account->cap;
}

static stf_status take(struct stfi_pool *pool, const struct stfi_device *device, size_t size,
                       void **memory) {
    const struct stfi_memory_account *account = pool->account;
    if (passes_cap(account, size))
        return stfi_fail(device->error, STF_ERROR_OUT_OF_MEMORY, "the cap is %zu", account->cap);
    if (pool->allocator.allocate)
        return ask_caller(pool, device, size, memory);
    if (size > device->properties.totalGlobalMem)
        return stfi_fail(device->error, STF_ERROR_OUT_OF_MEMORY, "the device has %zu",
                         device->properties.totalGlobalMem);
    if (pool->guest_count == 0 && account->held + size <= STFI_POOL_GRANULE)
        return stfi_pool_allocate_uncounted(pool, device, size, memory);
    const stf_status status = pool->own ? STF_OK : create_own(pool, device);
    return status == STF_OK ? take_from(pool->own, device, size, memory) : status;
}

stf_status stfi_pool_allocate(struct stfi_pool *pool, const struct stfi_device *device, size_t size,
                              void **memory) {
    const stf_status status = take(pool, device, size, memory);
    if (status == STF_ERROR_OUT_OF_MEMORY && pool->shortage)
        *pool->shortage = (struct stfi_shortage){
            passes_cap(pool->account, size) ? STFI_SHORT_OF_CAP : STFI_SHORT_OF_DEVICE,
            pool->account->held + size};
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

static void release_arena(struct stfi_pool *pool, const struct stfi_device *device) {
    if (pool->arena.memory)
        stfi_pool_release_quietly(pool, device, pool->arena.size, pool->arena.memory);
    pool->arena = (struct stfi_shared_arena){.users = pool->arena.users};
}

stf_status stfi_pool_share_arena(struct stfi_pool *pool, const struct stfi_device *device,
                                 size_t size, bool *moved) {
    *moved = false;
    if (pool->arena.size < size) {
        /* Rounding up lets later graphs share it, but must not push this one over a cap. */
        if (pool->account->cap == 0)
            size = stfi_size_class_bytes(stfi_size_class(size));
        void *memory = NULL;
        const stf_status status = stfi_pool_allocate(pool, device, size, &memory);
        if (status != STF_OK)
            return status;
        release_arena(pool, device);
        pool->arena.memory = memory;
        pool->arena.size = size;
        *moved = true;
    }
    pool->arena.users++;
    return STF_OK;
}

void stfi_pool_leave_arena(struct stfi_pool *pool, const struct stfi_device *device) {
    if (--pool->arena.users == 0)
        release_arena(pool, device);
}

static void trim_own(const struct stfi_pool *pool, const struct stfi_device *device,
                     stf_status *status) {
    if (pool->shared)
        STFI_CLEAN_UP(device, status, cudaMemPoolTrimTo, pool->shared, 0);
    if (pool->own)
        STFI_CLEAN_UP(device, status, cudaMemPoolTrimTo, pool->own, 0);
    if (pool->used_graph_memory)
        STFI_CLEAN_UP(device, status, cudaDeviceGraphMemTrim, device->context.ordinal);
}

void stfi_pool_trim(struct stfi_pool *pool, const struct stfi_device *device, stf_status *status) {
    trim_own(pool, device, status);
    if (!pool->allocator.trim)
        return;
    stfi_callback_begin();
    pool->allocator.trim(pool->allocator.user, device->context.ordinal);
    stfi_callback_end();
}

void stfi_pool_destroy(struct stfi_pool *pool, const struct stfi_device *device,
                       stf_status *status) {
    trim_own(pool, device, status);
    if (pool->own && device->context.loss == cudaErrorContextIsDestroyed) { /* as stfi_pool_free */
        const CUstreamCaptureMode mode = stfi_capture_mode_relax();
        (void)STFI_DRIVER_CALL(cuMemPoolDestroy, pool->own);
        stfi_capture_mode_restore(mode);
    } else if (pool->own) {
        STFI_CLEAN_UP(device, status, cudaMemPoolDestroy, pool->own);
    }
}
