#include "graph/stream/devices.h"

#include <stdio.h>
#include <stdlib.h>

struct stfi_other_member {
    struct stfi_device device;
    struct stfi_pool pool;
};

static int ordinal_of(const struct stfi_devices *devices, unsigned member) {
    return devices->members[member].device->context.ordinal;
}

static CUcontext context_of(const struct stfi_devices *devices, unsigned member) {
    return devices->members[member].device->context.handle;
}

/* A member that still lives may be running work that uses the others' memory and the host's. So it
 * is waited for, and then left with all that it holds. */
static void give_up(const struct stfi_devices *devices) {
    for (unsigned member = 0; member < devices->count; member++) {
        struct stfi_device *device = devices->members[member].device;
        if (stfi_cuda_context_is_lost(&device->context))
            continue;
        if (stfi_cuda_context_enter(&device->context, device->error) == STF_OK) {
            (void)stfi_cuda_try(stfi_stream_synchronise(device->stream));
            stfi_cuda_context_leave(&device->context);
        }
        device->context.loss = cudaErrorIllegalState;
    }
}

stf_status stfi_devices_enter(struct stfi_devices *devices) {
    struct stfi_cuda_context *first = &devices->members[0].device->context;
    for (unsigned member = 0; first->depth == 0 && member < devices->count; member++) {
        struct stfi_cuda_context *context = &devices->members[member].device->context;
        if (!stfi_cuda_context_is_lost(context) || context->loss == cudaErrorIllegalState)
            continue;
        give_up(devices);
        return stfi_cuda_context_fail(context, devices->backend->error);
    }
    return stfi_cuda_context_enter(first, devices->backend->error);
}

/* Cleaning up goes on where entering has failed, and must then leave the caller's context alone. */
static cudaError_t make_current(const struct stfi_devices *devices, unsigned member) {
    CUcontext context = context_of(devices, member);
    return context == context_of(devices, devices->selected) ||
                   devices->members[0].device->context.depth == 0
               ? cudaSuccess
               : STFI_DRIVER_CALL(cuCtxSetCurrent, context);
}

stf_status stfi_devices_select(struct stfi_devices *devices, unsigned member) {
    const stf_status status =
        stfi_cuda_check(devices->backend->error, "cuCtxSetCurrent", make_current(devices, member));
    if (status == STF_OK)
        devices->selected = member;
    return status;
}

/* It tries twice, as all that follows counts on it. */
stf_status stfi_devices_return(struct stfi_devices *devices, stf_status status) {
    if (!stfi_cuda_try(make_current(devices, 0)))
        stfi_cuda_keep_first(&status, devices->backend->error, "cuCtxSetCurrent",
                             make_current(devices, 0));
    devices->selected = 0;
    return status;
}

/* On devices that are alike a kernel has one signature and one compiled form, and a loop one launch
 * shape. So its bits do not depend on which device it is given. */
static stf_status check_alike(const struct stfi_device *first, const struct stfi_device *other) {
    const struct cudaDeviceProp *a = &first->properties;
    const struct cudaDeviceProp *b = &other->properties;
    if (a->major == b->major && a->minor == b->minor &&
        a->multiProcessorCount == b->multiProcessorCount)
        return STF_OK;
    return stfi_fail(first->error, STF_ERROR_INVALID_ARGUMENT,
                     "a context's devices must be alike, but CUDA's device %d has compute "
                     "capability %d.%d and %d multiprocessors, and its device %d has %d.%d and %d",
                     first->context.ordinal, a->major, a->minor, a->multiProcessorCount,
                     other->context.ordinal, b->major, b->minor, b->multiProcessorCount);
}

static stf_status add_member(struct stfi_devices *devices, int ordinal) {
    const unsigned member = devices->count;
    struct stfi_other_member *other = &devices->others[member - 1];
    const stf_context_params params = {.use_device = true, .device = ordinal};
    stf_status status = stfi_device_choose(&other->device, &params, devices->backend->error);
    if (status == STF_OK)
        status = check_alike(devices->members[0].device, &other->device);
    if (status != STF_OK)
        return status;
    other->device.priority = devices->members[0].device->priority;
    other->pool.account = &devices->backend->other_memory[member - 1];
    other->pool.allocator = devices->members[0].pool->allocator;
    devices->members[devices->count++] = (struct stfi_member){&other->device, &other->pool, NULL};
    status = stfi_devices_select(devices, member);
    return stfi_devices_return(devices,
                               status == STF_OK ? stfi_device_open_stream(&other->device) : status);
}

static stf_status are_peers(const struct stfi_devices *devices, int a, int b, bool *peers) {
    struct stfi_error *error = devices->backend->error;
    int forth = 0;
    int back = 0;
    stf_status status = STFI_CUDA(error, cudaDeviceCanAccessPeer, &forth, a, b);
    if (status == STF_OK)
        status = STFI_CUDA(error, cudaDeviceCanAccessPeer, &back, b, a);
    *peers = forth && back;
    return status;
}

/* Nothing says who may touch memory from the caller's allocator, so only copy engines do. */
static stf_status link_to(struct stfi_devices *devices, unsigned a, unsigned b) {
    struct stfi_links *links = &devices->backend->links;
    struct stfi_pool *pool = devices->members[a].pool;
    const bool same = ordinal_of(devices, a) == ordinal_of(devices, b);
    bool peers = same;
    if (a != b && devices->refuses_peers)
        return STF_OK;
    const stf_status status =
        same ? STF_OK : are_peers(devices, ordinal_of(devices, a), ordinal_of(devices, b), &peers);
    const bool reach = same || (peers && !pool->allocator.allocate);
    links->same[a] |= same ? STFI_IN(b) : 0;
    links->reach[a] |= reach ? STFI_IN(b) : 0;
    links->peers[a] |= peers ? STFI_IN(b) : 0;
    if (reach && !same)
        pool->guests[pool->guest_count++] = ordinal_of(devices, b);
    return status;
}

static void describe(const struct stfi_devices *devices) {
    char *text = devices->backend->description;
    const size_t size = sizeof devices->backend->description;
    for (unsigned member = 1; member < devices->count; member++) {
        const size_t end = strlen(text) - 1; /* over the closing parenthesis */
        (void)snprintf(text + end, size - end, ", %d)", ordinal_of(devices, member));
    }
}

stf_status stfi_devices_open(struct stfi_devices *devices, const stf_context_params *params) {
    stf_status status = STF_OK;
    devices->refuses_peers = params->no_peer_access;
    if (params->device_count > 1) {
        devices->others = calloc(params->device_count - 1, sizeof *devices->others);
        if (!devices->others)
            return stfi_fail_host_memory(devices->backend->error, "the devices");
    }
    while (devices->count < params->device_count && status == STF_OK)
        status = add_member(devices, params->devices[devices->count]);
    devices->backend->links.count = devices->count;
    for (unsigned a = 0; a < devices->count; a++)
        for (unsigned b = 0; b < devices->count && status == STF_OK; b++)
            status = link_to(devices, a, b);
    if (status == STF_OK)
        describe(devices);
    else
        stfi_devices_close(devices, &status);
    return status;
}

bool stfi_devices_matches(const struct stfi_devices *devices, const stf_context_params *params) {
    bool matches = devices->count == (params->device_count ? params->device_count : 1) &&
                   devices->refuses_peers == params->no_peer_access;
    for (unsigned member = 1; matches && member < devices->count; member++)
        matches = params->devices[member] == ordinal_of(devices, member);
    return matches;
}

stf_status stfi_devices_wait(const struct stfi_devices *devices) {
    stf_status status = STF_OK;
    for (unsigned member = 1; member < devices->count && status == STF_OK; member++)
        status = stfi_device_wait(devices->members[member].device);
    return status;
}

/* Handles name their own device, so cleaning up goes on even if it cannot be made current. */
static void select_anyway(struct stfi_devices *devices, unsigned member) {
    if (stfi_cuda_try(make_current(devices, member)))
        devices->selected = member;
}

void stfi_devices_trim(struct stfi_devices *devices, stf_status *status) {
    for (unsigned member = 1; member < devices->count; member++) {
        select_anyway(devices, member);
        stfi_pool_trim(devices->members[member].pool, devices->members[member].device, status);
    }
    *status = stfi_devices_return(devices, *status);
}

void stfi_devices_close(struct stfi_devices *devices, stf_status *status) {
    for (unsigned i = 1; i < devices->count; i++) {
        const struct stfi_member *member = &devices->members[i];
        select_anyway(devices, i);
        stfi_pool_destroy(member->pool, member->device, status);
        stfi_device_close(member->device, status);
    }
    *status = stfi_devices_return(devices, *status);
    free(devices->others);
    devices->others = NULL;
    devices->count = 1;
}
