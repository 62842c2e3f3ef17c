#include "memory.h"

#include "call.h"
#include "capture.h"
#include "device.h"
#include "driver.h"
#include "handle.h"
#include "stream.h"

static size_t allocation_count;
static size_t host_bytes;

void *sim_memory_hand_out(struct sim_block *block) {
    block->allocated = true;
    allocation_count++;
    if (block->memory == SIM_GRAPH_OWNED)
        sim_device_hold_graph_bytes(block->device, block->size);
    return sim_pointer(block->address);
}

bool sim_host_charge(size_t bytes) {
    const size_t limit = sim_settings()->host_bytes;
    if (bytes > limit || host_bytes > limit - bytes)
        return false;
    host_bytes += bytes;
    return true;
}

void sim_host_refund(size_t bytes) {
    host_bytes -= bytes;
}

struct sim_block *sim_memory_take_back(const void *address, bool pinned) {
    struct sim_block *block = sim_block_find(address);
    if (!block || !block->allocated || block->address != (uintptr_t)address ||
        (block->memory == SIM_PINNED && !block->pool) != pinned) {
        sim_violate(cudaErrorInvalidValue, "%p is not a live allocation of this kind", address);
        return NULL;
    }
    block->allocated = false;
    allocation_count--;
    if (block->pool)
        sim_pool_refund(block->pool, block->size);
    else if (block->memory == SIM_DEVICE)
        sim_device_refund(block->device, block->size);
    else if (block->memory == SIM_GRAPH_OWNED)
        sim_device_share_graph_bytes(block->device, block->size);
    else
        sim_host_refund(block->size);
    return block;
}

void sim_memory_usage(struct sim_usage *usage) {
    usage->allocations = allocation_count;
    usage->host_bytes = host_bytes;
}

void sim_reset_memory(void) {
    allocation_count = 0;
    host_bytes = 0;
}

static struct sim_block *new_block(enum sim_memory memory, size_t size) {
    int device = sim_current_device();
    if (memory == SIM_DEVICE) {
        if (!sim_device_charge(device, size))
            return NULL;
        struct sim_block *block = sim_block_on_device(memory, device, size, NULL, NULL);
        sim_block_map(block);
        return block;
    }
    if (!sim_host_charge(size))
        return NULL;
    struct sim_block *block = sim_block_on_host(memory, size);
    block->device = device;
    return block;
}

static cudaError_t allocate(void **address, size_t size, enum sim_memory memory) {
    cudaError_t error = sim_capture_check_unsafe_call();
    if (error != cudaSuccess)
        return error;
    if (size == 0) {
        *address = NULL;
        return cudaSuccess;
    }
    struct sim_block *block = new_block(memory, size);
    if (!block)
        return cudaErrorMemoryAllocation;
    *address = sim_memory_hand_out(block);
    return cudaSuccess;
}

/* Like CUDA's, this waits until the device is idle. */
static cudaError_t release(void *address, bool pinned) {
    if (!address)
        return cudaSuccess;
    cudaError_t error = sim_capture_check_unsafe_call();
    if (error == cudaSuccess)
        error = sim_finish_all();
    if (error != cudaSuccess)
        return error;
    struct sim_block *block = sim_memory_take_back(address, pinned);
    if (!block)
        return cudaErrorInvalidValue;
    if (block->memory == SIM_DEVICE)
        sim_block_offer_address(block, NULL);
    sim_block_unmap(block);
    sim_block_release(block);
    return cudaSuccess;
}

static cudaError_t describe(struct cudaPointerAttributes *attributes, const void *address) {
    const struct sim_block *block = sim_block_find(address);
    *attributes = (struct cudaPointerAttributes){.type = cudaMemoryTypeUnregistered,
                                                 .device = cudaInvalidDeviceId};
    if (!block || !block->allocated)
        return cudaSuccess;
    attributes->device = block->device;
    attributes->devicePointer = (void *)address;
    if (sim_is_on_device(block->memory)) {
        attributes->type = cudaMemoryTypeDevice;
    } else {
        attributes->type = block->memory == SIM_PINNED ? cudaMemoryTypeHost : cudaMemoryTypeManaged;
        attributes->hostPointer = (void *)address;
    }
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    return SIM_CALL(allocate(devPtr, size, SIM_DEVICE));
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned int flags) {
    (void)flags;
    return SIM_CALL(allocate(devPtr, size, SIM_MANAGED));
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned int flags) {
    (void)flags;
    return SIM_CALL(allocate(pHost, size, SIM_PINNED));
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
    return SIM_CALL(allocate(ptr, size, SIM_PINNED));
}

cudaError_t cudaFree(void *devPtr) {
    return SIM_FINAL_CALL(release(devPtr, false));
}

cudaError_t cudaFreeHost(void *ptr) {
    return SIM_FINAL_CALL(release(ptr, true));
}

static cudaError_t register_host(void *bytes, size_t size) {
    if (sim_block_find(bytes))
        return sim_violate(cudaErrorHostMemoryAlreadyRegistered, "memory is registered twice");
    if (!sim_host_charge(size))
        return cudaErrorMemoryAllocation;
    sim_memory_hand_out(sim_block_register(bytes, size));
    return cudaSuccess;
}

static cudaError_t find_on_device(void **on_device, void *bytes) {
    *on_device = bytes;
    return sim_memory_of(bytes) == SIM_PINNED ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned int flags) {
    (void)flags;
    return SIM_CALL(register_host(ptr, size));
}

cudaError_t cudaHostUnregister(void *ptr) {
    return SIM_FINAL_CALL(release(ptr, true));
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned int flags) {
    (void)flags;
    return SIM_CALL(find_on_device(pDevice, pHost));
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr) {
    return SIM_CALL(describe(attributes, ptr));
}

CUresult cuMemFree(CUdeviceptr dptr) {
    return SIM_DRIVER_CALL(SIM_CALL_FINAL, release(sim_pointer(dptr), false));
}

static cudaError_t get_type(unsigned *type, CUpointer_attribute attribute, const void *address) {
    const struct sim_block *block = sim_block_find(address);
    if (attribute != CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        return sim_violate(cudaErrorNotSupported, "attribute %d is not simulated", (int)attribute);
    if (!block || !block->allocated)
        return cudaErrorInvalidValue;
    *type = block->memory == SIM_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    return cudaSuccess;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr) {
    return SIM_DRIVER_CALL(SIM_CALL_QUERY, get_type(data, attribute, sim_pointer(ptr)));
}
