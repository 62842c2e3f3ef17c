#include "action.h"

#include "call.h"
#include "conditional.h"
#include "handle.h"
#include "heap.h"
#include "kernel.h"
#include "snapshot.h"

#include <string.h>

struct sim_action *sim_action_new(enum sim_action_kind kind, size_t byte_count) {
    struct sim_action *action = heap_private_alloc(sizeof *action + byte_count);
    action->references = 1;
    action->kind = kind;
    action->byte_count = byte_count;
    return action;
}

struct sim_action *sim_action_on_block(enum sim_action_kind kind, struct sim_block *block) {
    struct sim_action *action = sim_action_new(kind, 0);
    action->as.block = block;
    block->references++;
    return action;
}

struct sim_action *sim_action_host(cudaHostFn_t function, void *user) {
    struct sim_action *action = sim_action_new(SIM_ACTION_HOST, 0);
    action->as.host = (struct cudaHostNodeParams){function, user};
    return action;
}

static cudaError_t check_range(const void *address, size_t size) {
    if (size == 0)
        return sim_violate(cudaErrorInvalidValue, "a copy or memset node is empty");
    if (sim_memory_of(address) == SIM_PAGEABLE)
        return sim_violate(cudaErrorInvalidValue, "%p is pageable memory", address);
    if (!sim_is_known_range(address, size))
        return sim_violate(cudaErrorInvalidValue, "%zu bytes at %p are not in one allocation", size,
                           address);
    return cudaSuccess;
}

static bool fits_side(const void *address, bool said_device) {
    enum sim_memory memory = sim_memory_of(address);
    return said_device ? memory != SIM_PAGEABLE : !sim_is_on_device(memory);
}

cudaError_t sim_check_direction(const void *target, const void *source,
                                enum cudaMemcpyKind direction) {
    bool both = direction == cudaMemcpyDeviceToDevice;
    if (direction == cudaMemcpyDefault ||
        (fits_side(target, both || direction == cudaMemcpyHostToDevice) &&
         fits_side(source, both || direction == cudaMemcpyDeviceToHost)))
        return cudaSuccess;
    return sim_violate(cudaErrorInvalidValue, "a copy's direction does not match its memory");
}

cudaError_t sim_action_copy(struct sim_action **action, void *target, const void *source,
                            size_t size, enum cudaMemcpyKind direction) {
    if (check_range(target, size) != cudaSuccess || check_range(source, size) != cudaSuccess ||
        sim_check_direction(target, source, direction) != cudaSuccess)
        return cudaErrorInvalidValue;
    if ((uintptr_t)target < (uintptr_t)source + size &&
        (uintptr_t)source < (uintptr_t)target + size)
        return sim_violate(cudaErrorInvalidValue, "a copy's source and target overlap");
    *action = sim_action_new(SIM_ACTION_COPY, 0);
    (*action)->as.copy.target = target;
    (*action)->as.copy.source = source;
    (*action)->as.copy.size = size;
    (*action)->target_memory = sim_memory_of(target);
    (*action)->source_memory = sim_memory_of(source);
    return cudaSuccess;
}

static size_t memset_span(const struct cudaMemsetParams *params) {
    if (params->width == 0 || params->height == 0)
        return 0;
    return (params->height - 1) * params->pitch + params->width * params->elementSize;
}

cudaError_t sim_action_memset(struct sim_action **action, const struct cudaMemsetParams *params) {
    unsigned unit = params->elementSize;
    if ((unit != 1 && unit != 2 && unit != 4) || (uintptr_t)params->dst % unit != 0)
        return sim_violate(cudaErrorInvalidValue, "a memset needs aligned units of 1, 2 or 4");
    if (params->height > 1 && (params->pitch < params->width * unit || params->pitch % unit != 0))
        return sim_violate(cudaErrorInvalidValue, "a memset's pitch does not fit its rows");
    if (check_range(params->dst, memset_span(params)) != cudaSuccess)
        return cudaErrorInvalidValue;
    *action = sim_action_new(SIM_ACTION_MEMSET, 0);
    (*action)->as.memset = *params;
    (*action)->target_memory = sim_memory_of(params->dst);
    return cudaSuccess;
}

cudaError_t sim_action_graph_alloc(struct sim_action **action, void **address, size_t size,
                                   int device) {
    if (size >> 40 != 0)
        return cudaErrorMemoryAllocation; /* out of addresses; memory is taken at launch */
    struct sim_block *block = sim_block_on_device(SIM_GRAPH_OWNED, device, size, NULL, NULL);
    *address = sim_pointer(block->address);
    *action = sim_action_on_block(SIM_ACTION_ALLOC, block);
    sim_block_release(block);
    return cudaSuccess;
}

cudaError_t sim_action_graph_free(struct sim_action **action, const void *address) {
    struct sim_block *block = sim_block_find(address);
    if (!block || block->memory != SIM_GRAPH_OWNED || block->address != (uintptr_t)address)
        return sim_violate(cudaErrorInvalidValue, "%p is not from a mem-alloc node", address);
    *action = sim_action_on_block(SIM_ACTION_FREE, block);
    return cudaSuccess;
}

struct sim_action *sim_action_retain(struct sim_action *action) {
    action->references++;
    return action;
}

void sim_action_release(struct sim_action *action) {
    if (--action->references != 0)
        return;
    if (action->kind == SIM_ACTION_ALLOC || action->kind == SIM_ACTION_FREE)
        sim_block_release(action->as.block);
    if (action->kind == SIM_ACTION_CHILD)
        sim_snapshot_free(action->as.child);
    if (action->kind == SIM_ACTION_CONDITIONAL)
        sim_conditional_free(action->as.conditional);
    heap_private_free(action);
}

struct sim_action *sim_action_unshare(struct sim_action *action) {
    struct sim_action *copy = sim_action_new(action->kind, action->byte_count);
    memcpy(copy, action, sizeof *action + action->byte_count);
    copy->references = 1;
    sim_action_release(action);
    return copy;
}

static void run_copy(const struct sim_action *action) {
    size_t size = action->as.copy.size;
    const void *source = action->bytes;
    if (action->as.copy.source)
        source = sim_resolve(action->as.copy.source, size, -1, "a copy");
    void *target = sim_resolve(action->as.copy.target, size, -1, "a copy");
    if (source && target)
        memcpy(target, source, size);
}

static void run_memset(const struct cudaMemsetParams *params) {
    unsigned char *target = sim_resolve(params->dst, memset_span(params), -1, "a memset");
    if (!target)
        return;
    for (size_t row = 0; row < params->height; row++)
        for (size_t i = 0; i < params->width * params->elementSize; i++)
            target[row * params->pitch + i] =
                (unsigned char)(params->value >> 8 * (i & (params->elementSize - 1)));
}

static void run_alloc(struct sim_block *block) {
    if (block->bytes)
        sim_fault(sim_violate(cudaErrorIllegalAddress, "%p is allocated again before it is freed",
                              sim_pointer(block->address)));
    else
        sim_block_map(block);
}

static void run_free(struct sim_block *block) {
    if (sim_resolve(sim_pointer(block->address), block->size, -1, "a free"))
        sim_block_unmap(block);
}

void sim_action_run(const struct sim_action *action) {
    if (sim_has_faulted())
        return;
    switch (action->kind) {
    case SIM_ACTION_EMPTY:
    case SIM_ACTION_CONDITIONAL:
    case SIM_ACTION_CHILD: /* a run steps through its nodes */
        break;
    case SIM_ACTION_KERNEL:
        sim_kernel_run(action);
        break;
    case SIM_ACTION_COPY:
        run_copy(action);
        break;
    case SIM_ACTION_MEMSET:
        run_memset(&action->as.memset);
        break;
    case SIM_ACTION_HOST:
        sim_call_host(action->as.host.fn, action->as.host.userData);
        break;
    case SIM_ACTION_ALLOC:
        run_alloc(action->as.block);
        break;
    case SIM_ACTION_FREE:
        run_free(action->as.block);
        break;
    }
}
