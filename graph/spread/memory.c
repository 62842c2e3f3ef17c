#include "graph/spread/memory.h"

enum { TICKET_BYTES = 8 };

/* Selects the device, with its stream ordered after the context's. */
static stf_status visit(struct stfi_spread_lanes *lanes, unsigned device) {
    cudaStream_t stream = NULL;
    const stf_status status = stfi_lanes_fork(lanes);
    if (status != STF_OK)
        return status;
    return stfi_lane_open(lanes, stfi_task_lane(device), &(struct stfi_moment){0}, &stream);
}

static stf_status end_visit(struct stfi_spread_lanes *lanes, unsigned device, stf_status status) {
    struct stfi_mark mark;
    if (status == STF_OK)
        status = stfi_lane_mark(lanes, stfi_task_lane(device), &mark);
    return stfi_lanes_join(lanes, status);
}

/* For when the device's stream could not be ordered against the context's: waiting does as well. */
static void release_after_failure(struct stfi_team *team, unsigned device, size_t size,
                                  void *memory) {
    const struct stfi_member *member = &team->members[device];
    const struct stfi_error first = *team->backend->error;
    (void)stfi_cuda_try(stfi_stream_synchronise(team->members[0].device->stream));
    (void)stfi_team_select(team, device);
    stfi_pool_release_quietly(member->pool, member->device, size, memory);
    (void)stfi_team_return(team, STF_OK);
    *team->backend->error = first;
}

static stf_status allocate_on(struct stfi_spread_lanes *lanes, unsigned device, size_t size,
                              bool cleared, void **memory) {
    const struct stfi_member *member = &lanes->team->members[device];
    struct stfi_error *error = member->device->error;
    stf_status status = visit(lanes, device);
    if (status == STF_OK)
        status = stfi_pool_allocate(member->pool, member->device, size, memory);
    const bool allocated = status == STF_OK;
    if (allocated && cleared)
        status = STFI_CUDA(error, cudaMemsetAsync, *memory, 0, size, member->device->stream);
    status = end_visit(lanes, device, status);
    if (status != STF_OK && allocated)
        release_after_failure(lanes->team, device, size, *memory);
    if (status != STF_OK)
        stfi_error_prefix(error, "on device %u, which holds %zu bytes", device,
                          member->pool->account->held);
    return status;
}

stf_status stfi_store_allocate(struct stfi_spread_lanes *lanes, unsigned store, size_t size,
                               void **memory) {
    const struct stfi_device *first = lanes->team->members[0].device;
    if (stfi_store_is_device(store))
        return allocate_on(lanes, store, size, false, memory);
    if (!first->properties.concurrentManagedAccess)
        return stfi_fail(first->error, STF_ERROR_INVALID_ARGUMENT,
                         "it is asked for in managed memory, and %.200s has no concurrent managed "
                         "access",
                         first->properties.name);
    cudaMemPool_t *pool = &lanes->team->managed_pool;
    const stf_status status = *pool ? STF_OK : stfi_shared_pool(first, STFI_MANAGED_POOL, pool);
    if (status != STF_OK)
        return status;
    return *pool ? STFI_CUDA(first->error, cudaMallocFromPoolAsync, memory, size, *pool,
                             first->stream)
                 : STFI_CUDA(first->error, cudaMallocManaged, memory, size, cudaMemAttachGlobal);
}

static stf_status release_managed(const struct stfi_team *team, void *memory) {
    const struct stfi_device *first = team->members[0].device;
    if (team->managed_pool)
        return stfi_cuda_check(first->error, "cudaFreeAsync", stfi_pool_free(first, memory));
    stf_status status = stfi_device_is_lost(first) ? STF_OK : stfi_device_wait(first);
    STFI_CLEAN_UP(first, &status, cudaFree, memory);
    return status;
}

stf_status stfi_store_release(struct stfi_spread_lanes *lanes, unsigned store, size_t size,
                              void *memory) {
    if (!stfi_store_is_device(store))
        return release_managed(lanes->team, memory);
    const struct stfi_member *member = &lanes->team->members[store];
    if (stfi_device_is_lost(member->device))
        return stfi_pool_release(member->pool, member->device, size, memory);
    stf_status status = visit(lanes, store);
    if (status == STF_OK)
        return end_visit(lanes, store,
                         stfi_pool_release(member->pool, member->device, size, memory));
    status = stfi_lanes_join(lanes, status);
    release_after_failure(lanes->team, store, size, memory);
    return status;
}

stf_status stfi_tickets_ensure(struct stfi_spread_lanes *lanes, unsigned member) {
    void **tickets = &lanes->team->members[member].tickets;
    void *memory = NULL;
    if (*tickets)
        return STF_OK;
    const stf_status status = allocate_on(lanes, member, TICKET_BYTES, true, &memory);
    *tickets = status == STF_OK ? memory : NULL;
    return status;
}

void stfi_tickets_drop(struct stfi_spread_lanes *lanes) {
    for (unsigned member = 0; member < lanes->team->count; member++)
        if (lanes->team->members[member].tickets)
            (void)stfi_store_release(lanes, member, TICKET_BYTES,
                                     lanes->team->members[member].tickets);
}
