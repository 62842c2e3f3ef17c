/* Stream-ordered allocation. */
#include "call.h"
#include "capture.h"
#include "device.h"
#include "handle.h"
#include "heap.h"
#include "memory.h"
#include "stream.h"

/* Allocations may outlive their pool's handle, so a pool stays until the next reset. */
struct sim_pool {
    struct sim_pool *next;
    int device;
    bool is_default;
    bool destroyed;
    size_t used;
    size_t reserved; /* taken from the device */
    uint64_t release_threshold;
    unsigned guests; /* for its later allocations */
};

static struct sim_pool *pools;

static void trim(struct sim_pool *pool, size_t keep) {
    if (keep < pool->used)
        keep = pool->used;
    if (keep < pool->reserved) {
        sim_device_refund(pool->device, pool->reserved - keep);
        pool->reserved = keep;
    }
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
    while (pools) {
        struct sim_pool *pool = pools;
        pools = pool->next;
        heap_private_free(pool);
    }
}

static struct sim_pool *new_pool(int device) {
    struct sim_pool *pool = heap_private_alloc(sizeof *pool);
    *pool = (struct sim_pool){.next = pools, .device = device};
    pools = pool;
    return pool;
}

static cudaError_t create(cudaMemPool_t *handle, const struct cudaMemPoolProps *properties) {
    if (sim_settings()->no_memory_pools)
        return cudaErrorNotSupported;
    if (properties->allocType != cudaMemAllocationTypePinned ||
        properties->location.type != cudaMemLocationTypeDevice ||
        !sim_is_device(properties->location.id))
        return sim_violate(cudaErrorInvalidValue, "a pool must be pinned memory on a device");
    *handle = sim_handle_open(SIM_POOL, new_pool(properties->location.id), NULL);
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
    return cudaSuccess;
}

static cudaError_t let_in(cudaMemPool_t handle, const struct cudaMemAccessDesc *list,
                          size_t count) {
    struct sim_pool *pool = sim_handle_get(SIM_POOL, handle);
    if (!pool)
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; i++) {
        const int guest = list[i].location.id;
        if (!sim_is_device(guest) || !sim_are_peers(guest, pool->device) ||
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
    struct sim_pool *pool = new_pool(device);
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
    size_t idle = pool->reserved - pool->used;
    size_t growth = size > idle ? size - idle : 0;
    if (!sim_device_charge(pool->device, growth))
        return cudaErrorMemoryAllocation;
    pool->reserved += growth;
    pool->used += size;

    struct sim_block *block = sim_block_on_device(SIM_POOLED, pool->device, size, stream);
    block->pool = pool;
    block->guests = pool->guests;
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
