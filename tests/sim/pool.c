/* Stream-ordered allocation. */
#include "call.h"
#include "capture.h"
#include "device.h"
#include "driver.h"
#include "handle.h"
#include "heap.h"
#include "memory.h"
#include "stream.h"

/* Allocations may outlive their pool's handle, so a pool stays until the next reset. One without
 * internal dependencies is taken to serve the whole process, and outlives that too. */
struct sim_pool {
    struct sim_pool *next;
    void *handle;
    enum sim_memory memory; /* of its blocks: pooled, pinned or managed */
    bool lasts;
    int device;
    bool is_default;
    bool destroyed;
    size_t used;
    size_t reserved; /* taken from the device or the host */
    uint64_t release_threshold;
    unsigned guests; /* for its later allocations; in a host pool, for all */
};

static struct sim_pool *pools;

static size_t in_granules(size_t bytes) {
    const size_t granule = sim_settings()->pool_granule;
    return granule != 0 ? (bytes + granule - 1) / granule * granule : bytes;
}

static void trim(struct sim_pool *pool, size_t keep) {
    keep = keep < pool->used ? in_granules(pool->used) : keep;
    if (keep >= pool->reserved)
        return;
    if (pool->memory == SIM_POOLED)
        sim_device_refund(pool->device, pool->reserved - keep);
    else
        sim_host_refund(pool->reserved - keep);
    pool->reserved = keep;
}

static bool grow(struct sim_pool *pool, size_t size) {
    const size_t needed = in_granules(pool->used + size);
    const size_t growth = needed > pool->reserved ? needed - pool->reserved : 0;
    if (!(pool->memory == SIM_POOLED ? sim_device_charge(pool->device, growth)
                                     : sim_host_charge(growth)))
        return false;
    pool->reserved += growth;
    pool->used += size;
    return true;
}

bool sim_pool_lets_in(const struct sim_pool *pool, int device) {
    return pool->guests >> device & 1;
}

size_t sim_private_pools(void) {
    size_t count = 0;
    for (const struct sim_pool *pool = pools; pool; pool = pool->next)
        count += pool->handle && !pool->destroyed && !pool->lasts;
    return count;
}

void sim_pool_refund(struct sim_pool *pool, size_t bytes) {
    pool->used -= bytes;
    if (pool->destroyed)
        trim(pool, 0);
}

void sim_pools_release_excess(void) {
    for (struct sim_pool *pool = pools; pool; pool = pool->next)
        trim(pool, pool->release_threshold);
}

void sim_reset_pools(void) {
    for (struct sim_pool **link = &pools; *link;) {
        struct sim_pool *pool = *link;
        pool->used = pool->reserved = 0;
        if (pool->lasts && !pool->destroyed) {
            link = &pool->next;
            continue;
        }
        *link = pool->next;
        sim_handle_close(pool->handle);
        heap_private_free(pool);
    }
}

static struct sim_pool *new_pool(int device, enum sim_memory memory) {
    struct sim_pool *pool = heap_private_alloc(sizeof *pool);
    *pool = (struct sim_pool){.next = pools, .device = device, .memory = memory};
    pools = pool;
    return pool;
}

static cudaError_t create(cudaMemPool_t *handle, const struct cudaMemPoolProps *properties) {
    const bool on_host = properties->location.type != cudaMemLocationTypeDevice;
    if (sim_settings()->no_memory_pools || (on_host && sim_settings()->no_host_pools))
        return cudaErrorNotSupported;
    if (properties->allocType == cudaMemAllocationTypeInvalid ||
        !sim_is_device(properties->location.id))
        return sim_violate(cudaErrorInvalidValue, "a pool needs a type and a place");
    enum sim_memory memory = on_host ? SIM_PINNED : SIM_POOLED;
    if (properties->allocType != cudaMemAllocationTypePinned)
        memory = SIM_MANAGED;
    struct sim_pool *pool = new_pool(properties->location.id, memory);
    *handle = pool->handle = sim_handle_open_lasting(SIM_POOL, pool, NULL);
    return cudaSuccess;
}

static cudaError_t destroy(cudaMemPool_t handle) {
    struct sim_pool *pool = sim_handle_get(SIM_POOL, handle);
    if (!pool)
        return cudaErrorInvalidValue;
    pool->destroyed = true;
    trim(pool, 0);
    sim_handle_close(handle);
    return cudaSuccess;
}

static cudaError_t set_attribute(cudaMemPool_t handle, enum cudaMemPoolAttr attribute,
                                 const void *value) {
    struct sim_pool *pool = sim_handle_get(SIM_POOL, handle);
    if (!pool)
        return cudaErrorInvalidValue;
    if (attribute == cudaMemPoolAttrReleaseThreshold)
        pool->release_threshold = *(const uint64_t *)value;
    if (attribute == cudaMemPoolReuseAllowInternalDependencies)
        pool->lasts = *(const int *)value == 0;
    return cudaSuccess;
}

static cudaError_t let_in(cudaMemPool_t handle, const struct cudaMemAccessDesc *list,
                          size_t count) {
    struct sim_pool *pool = sim_handle_get(SIM_POOL, handle);
    if (!pool)
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; i++) {
        const int guest = list[i].location.id;
        if (!sim_is_device(guest) ||
            (pool->memory == SIM_POOLED && !sim_are_peers(guest, pool->device)) ||
            list[i].flags != cudaMemAccessFlagsProtReadWrite)
            return sim_violate(cudaErrorInvalidDevice,
                               "a pool lets in only peers, and for writing");
        pool->guests |= 1U << guest;
    }
    return cudaSuccess;
}

static cudaError_t trim_to(cudaMemPool_t handle, size_t keep) {
    struct sim_pool *pool = sim_handle_get(SIM_POOL, handle);
    if (!pool)
        return cudaErrorInvalidValue;
    trim(pool, keep);
    return cudaSuccess;
}

static struct sim_pool *default_pool(int device) {
    for (struct sim_pool *pool = pools; pool; pool = pool->next)
        if (pool->is_default && pool->device == device)
            return pool;
    struct sim_pool *pool = new_pool(device, SIM_POOLED);
    pool->is_default = true;
    return pool;
}

/* Without a pool, from the default one of the stream's device. */
static cudaError_t allocate(void **address, size_t size, const cudaMemPool_t *pool_handle,
                            cudaStream_t stream_handle) {
    struct sim_stream *stream = sim_stream_get(stream_handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    if (sim_settings()->no_memory_pools)
        return cudaErrorNotSupported;
    struct sim_pool *pool =
        pool_handle ? sim_handle_get(SIM_POOL, *pool_handle) : default_pool(stream->device);
    if (!pool)
        return cudaErrorInvalidValue;
    if (size == 0) {
        *address = NULL;
        return cudaSuccess;
    }
    if (sim_is_capturing(stream)) {
        struct sim_action *action = NULL;
        cudaError_t error = sim_action_graph_alloc(&action, address, size, pool->device);
        return error == cudaSuccess ? sim_issue(stream, action) : error;
    }
    if (!grow(pool, size))
        return cudaErrorMemoryAllocation;
    const bool on_device = pool->memory == SIM_POOLED;
    struct sim_block *block =
        on_device ? sim_block_on_device(SIM_POOLED, pool->device, size, pool, stream)
                  : sim_block_on_host(pool->memory, size);
    block->pool = pool;
    block->guests = pool->guests;
    if (on_device)
        sim_enqueue_action(stream, sim_action_on_block(SIM_ACTION_ALLOC, block));
    *address = sim_memory_hand_out(block);
    return cudaSuccess;
}

static cudaError_t release(void *address, cudaStream_t handle) {
    struct sim_stream *stream = sim_stream_get(handle);
    if (!stream || !address)
        return stream ? cudaSuccess : cudaErrorInvalidResourceHandle;
    if (sim_is_capturing(stream)) {
        struct sim_action *action = NULL;
        cudaError_t error = sim_action_graph_free(&action, address);
        return error == cudaSuccess ? sim_issue(stream, action)
                                    : sim_capture_fail(&stream->frontier, error);
    }
    struct sim_block *block = sim_memory_take_back(address, false);
    if (!block)
        return cudaErrorInvalidValue;
    if (block->memory == SIM_POOLED)
        sim_block_offer_address(block, stream);
    sim_enqueue_action(stream, sim_action_on_block(SIM_ACTION_FREE, block));
    sim_block_release(block);
    return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool, const struct cudaMemPoolProps *poolProps) {
    return SIM_CALL(create(memPool, poolProps));
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
    return SIM_FINAL_CALL(destroy(memPool));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    return SIM_DRIVER_CALL(SIM_CALL_FINAL, destroy(pool));
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value) {
    return SIM_CALL(set_attribute(memPool, attr, value));
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool, const struct cudaMemAccessDesc *descList,
                                 size_t count) {
    return SIM_CALL(let_in(memPool, descList, count));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep) {
    return SIM_FINAL_CALL(trim_to(memPool, minBytesToKeep));
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream) {
    return SIM_CALL(allocate(ptr, size, &memPool, stream));
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream) {
    return SIM_CALL(allocate(devPtr, size, NULL, hStream));
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
    return SIM_FINAL_CALL(release(devPtr, hStream));
}
