#include "graph/stream/stores.h"

enum { COUNTER_BYTES = 8 };

/* Selects the device, with its stream ordered after the context's. */
static stf_status visit(struct stfi_streams *streams, unsigned device) {
    cudaStream_t stream = NULL;
    const stf_status status = stfi_streams_fork(streams);
    if (status != STF_OK)
        return status;
    return stfi_stream_open(streams, stfi_task_stream(device), &(struct stfi_moment){0}, &stream);
}

/* For when the device's stream could not be ordered against the context's: waiting does as well. */
static void release_after_failure(struct stfi_devices *devices, unsigned device, size_t size,
                                  void *memory) {
    const struct stfi_member *member = &devices->members[device];
    const struct stfi_error first = *devices->backend->error;
    (void)stfi_cuda_try(stfi_stream_synchronise(devices->members[0].device->stream));
    (void)stfi_devices_select(devices, device);
    stfi_pool_release_quietly(member->pool, member->device, size, memory);
    (void)stfi_devices_return(devices, STF_OK);
    *devices->backend->error = first;
}

static stf_status allocate_on(struct stfi_streams *streams, unsigned device, size_t size,
                              bool cleared, void **memory) {
    const struct stfi_member *member = &streams->devices->members[device];
    struct stfi_error *error = member->device->error;
    stf_status status = visit(streams, device);
    if (status == STF_OK)
        status = stfi_pool_allocate(member->pool, member->device, size, memory);
    const bool allocated = status == STF_OK;
    if (allocated && cleared)
        status = STFI_CUDA(error, cudaMemsetAsync, *memory, 0, size, member->device->stream);
    status = stfi_streams_join(streams, status);
    if (status != STF_OK && allocated)
        release_after_failure(streams->devices, device, size, *memory);
    if (status != STF_OK)
        stfi_error_prefix(error, "on device %u, which holds %zu bytes", device,
                          member->pool->account->held);
    return status;
}

stf_status stfi_store_allocate(struct stfi_streams *streams, unsigned store, size_t size,
                               void **memory) {
    const struct stfi_device *first = streams->devices->members[0].device;
    if (stfi_store_is_device(store))
        return allocate_on(streams, store, size, false, memory);
    if (!first->properties.concurrentManagedAccess)
        return stfi_fail(first->error, STF_ERROR_INVALID_ARGUMENT,
                         "it is asked for in managed memory, and %.200s has no concurrent managed "
                         "access",
                         first->properties.name);
    cudaMemPool_t *pool = &streams->devices->managed_pool;
    const stf_status status = *pool ? STF_OK : stfi_shared_pool(first, STFI_MANAGED_POOL, pool);
    if (status != STF_OK)
        return status;
    return *pool ? STFI_CUDA(first->error, cudaMallocFromPoolAsync, memory, size, *pool,
                             first->stream)
                 : STFI_CUDA(first->error, cudaMallocManaged, memory, size, cudaMemAttachGlobal);
}

static stf_status release_managed(const struct stfi_devices *devices, void *memory) {
    const struct stfi_device *first = devices->members[0].device;
    if (devices->managed_pool)
        return stfi_cuda_check(first->error, "cudaFreeAsync", stfi_pool_free(first, memory));
    stf_status status = stfi_device_is_lost(first) ? STF_OK : stfi_device_wait(first);
    STFI_CLEAN_UP(first, &status, cudaFree, memory);
    return status;
}

stf_status stfi_store_release(struct stfi_streams *streams, unsigned store, size_t size,
                              void *memory) {
    if (!stfi_store_is_device(store))
        return release_managed(streams->devices, memory);
    const struct stfi_member *member = &streams->devices->members[store];
    if (stfi_device_is_lost(member->device))
        return stfi_pool_release(member->pool, member->device, size, memory);
    stf_status status = visit(streams, store);
    if (status == STF_OK)
        return stfi_streams_join(streams,
                                 stfi_pool_release(member->pool, member->device, size, memory));
    status = stfi_streams_join(streams, status);
    release_after_failure(streams->devices, store, size, memory);
    return status;
}

stf_status stfi_store_copy(struct stfi_streams *streams, unsigned device, void *target,
                           const void *source, size_t size) {
    const struct stfi_device *own = streams->devices->members[device].device;
    stf_status status = visit(streams, device);
    if (status == STF_OK)
        status = STFI_CUDA(own->error, cudaMemcpyAsync, target, source, size, cudaMemcpyDefault,
                           own->stream);
    return stfi_streams_join(streams, status);
}

stf_status stfi_block_counters_ensure(struct stfi_streams *streams, unsigned member) {
    void **counters = &streams->devices->members[member].counters;
    void *memory = NULL;
    if (*counters)
        return STF_OK;
    const stf_status status = allocate_on(streams, member, COUNTER_BYTES, true, &memory);
    *counters = status == STF_OK ? memory : NULL;
    return status;
}

void stfi_block_counters_drop(struct stfi_streams *streams) {
    for (unsigned member = 0; member < streams->devices->count; member++)
        if (streams->devices->members[member].counters)
            (void)stfi_store_release(streams, member, COUNTER_BYTES,
                                     streams->devices->members[member].counters);
}
