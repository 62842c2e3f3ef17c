#include "graph/spread/team.h"

#include <stdio.h>
#include <stdlib.h>

struct stfi_other_member {
    struct stfi_device device;
    struct stfi_pool pool;
};

static int ordinal_of(const struct stfi_team *team, unsigned member) {
    return team->members[member].device->context.ordinal;
}

static CUcontext context_of(const struct stfi_team *team, unsigned member) {
    return team->members[member].device->context.handle;
}

/* A member that still lives may be running work that uses the others' memory and the host's. So it
 * is waited for, and then left with all that it holds. */
static void give_up(const struct stfi_team *team) {
    for (unsigned member = 0; member < team->count; member++) {
        struct stfi_device *device = team->members[member].device;
        if (stfi_cuda_context_is_lost(&device->context))
            continue;
        if (stfi_cuda_context_enter(&device->context, device->error) == STF_OK) {
            (void)stfi_cuda_try(stfi_stream_synchronise(device->stream));
            stfi_cuda_context_leave(&device->context);
        }
        device->context.loss = cudaErrorIllegalState;
    }
}

stf_status stfi_team_enter(struct stfi_team *team) {
    struct stfi_cuda_context *first = &team->members[0].device->context;
    for (unsigned member = 0; first->depth == 0 && member < team->count; member++) {
        struct stfi_cuda_context *context = &team->members[member].device->context;
        if (!stfi_cuda_context_is_lost(context) || context->loss == cudaErrorIllegalState)
            continue;
        give_up(team);
        return stfi_cuda_context_fail(context, team->backend->error);
    }
    return stfi_cuda_context_enter(first, team->backend->error);
}

/* Cleaning up goes on where entering has failed, and must then leave the caller's context alone. */
static cudaError_t make_current(const struct stfi_team *team, unsigned member) {
    CUcontext context = context_of(team, member);
    return context == context_of(team, team->selected) ||
                   team->members[0].device->context.depth == 0
               ? cudaSuccess
               : STFI_DRIVER_CALL(cuCtxSetCurrent, context);
}

stf_status stfi_team_select(struct stfi_team *team, unsigned member) {
    const stf_status status =
        stfi_cuda_check(team->backend->error, "cuCtxSetCurrent", make_current(team, member));
    if (status == STF_OK)
        team->selected = member;
    return status;
}

/* It tries twice, as all that follows counts on it. */
stf_status stfi_team_return(struct stfi_team *team, stf_status status) {
    if (!stfi_cuda_try(make_current(team, 0)))
        stfi_cuda_keep_first(&status, team->backend->error, "cuCtxSetCurrent",
                             make_current(team, 0));
    team->selected = 0;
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

static stf_status add_member(struct stfi_team *team, int ordinal) {
    const unsigned member = team->count;
    struct stfi_other_member *other = &team->others[member - 1];
    const stf_context_params params = {.use_device = true, .device = ordinal};
    stf_status status = stfi_device_choose(&other->device, &params, team->backend->error);
    if (status == STF_OK)
        status = check_alike(team->members[0].device, &other->device);
    if (status != STF_OK)
        return status;
    other->device.priority = team->members[0].device->priority;
    other->pool.account = &team->backend->other_memory[member - 1];
    other->pool.allocator = team->members[0].pool->allocator;
    team->members[team->count++] = (struct stfi_member){&other->device, &other->pool, NULL};
    status = stfi_team_select(team, member);
    return stfi_team_return(team,
                            status == STF_OK ? stfi_device_open_stream(&other->device) : status);
}

static stf_status are_peers(const struct stfi_team *team, int a, int b, bool *peers) {
    struct stfi_error *error = team->backend->error;
    int forth = 0;
    int back = 0;
    stf_status status = STFI_CUDA(error, cudaDeviceCanAccessPeer, &forth, a, b);
    if (status == STF_OK)
        status = STFI_CUDA(error, cudaDeviceCanAccessPeer, &back, b, a);
    *peers = forth && back;
    return status;
}

/* Nothing says who may touch memory from the caller's allocator, so only copy engines do. */
static stf_status link_to(struct stfi_team *team, unsigned a, unsigned b) {
    struct stfi_links *links = &team->backend->links;
    struct stfi_pool *pool = team->members[a].pool;
    const bool same = ordinal_of(team, a) == ordinal_of(team, b);
    bool peers = same;
    if (a != b && team->refuses_peers)
        return STF_OK;
    const stf_status status =
        same ? STF_OK : are_peers(team, ordinal_of(team, a), ordinal_of(team, b), &peers);
    const bool reach = same || (peers && !pool->allocator.allocate);
    links->same[a] |= same ? STFI_IN(b) : 0;
    links->reach[a] |= reach ? STFI_IN(b) : 0;
    links->peers[a] |= peers ? STFI_IN(b) : 0;
    if (reach && !same)
        pool->guests[pool->guest_count++] = ordinal_of(team, b);
    return status;
}

static void describe(const struct stfi_team *team) {
    char *text = team->backend->description;
    const size_t size = sizeof team->backend->description;
    for (unsigned member = 1; member < team->count; member++) {
        const size_t end = strlen(text) - 1; /* over the closing parenthesis */
        (void)snprintf(text + end, size - end, ", %d)", ordinal_of(team, member));
    }
}

stf_status stfi_team_open(struct stfi_team *team, const stf_context_params *params) {
    stf_status status = STF_OK;
    team->refuses_peers = params->no_peer_access;
    if (params->device_count > 1) {
        team->others = calloc(params->device_count - 1, sizeof *team->others);
        if (!team->others)
            return stfi_fail_host_memory(team->backend->error, "the devices");
    }
    while (team->count < params->device_count && status == STF_OK)
        status = add_member(team, params->devices[team->count]);
    team->backend->links.count = team->count;
    for (unsigned a = 0; a < team->count; a++)
        for (unsigned b = 0; b < team->count && status == STF_OK; b++)
            status = link_to(team, a, b);
    if (status == STF_OK)
        describe(team);
    else
        stfi_team_close(team, &status);
    return status;
}

bool stfi_team_matches(const struct stfi_team *team, const stf_context_params *params) {
    bool matches = team->count == (params->device_count ? params->device_count : 1) &&
                   team->refuses_peers == params->no_peer_access;
    for (unsigned member = 1; matches && member < team->count; member++)
        matches = params->devices[member] == ordinal_of(team, member);
    return matches;
}

stf_status stfi_team_wait(const struct stfi_team *team) {
    stf_status status = STF_OK;
    for (unsigned member = 1; member < team->count && status == STF_OK; member++)
        status = stfi_device_wait(team->members[member].device);
    return status;
}

/* Handles name their own device, so cleaning up goes on even if it cannot be made current. */
static void select_anyway(struct stfi_team *team, unsigned member) {
    if (stfi_cuda_try(make_current(team, member)))
        team->selected = member;
}

void stfi_team_trim(struct stfi_team *team, stf_status *status) {
    for (unsigned member = 1; member < team->count; member++) {
        select_anyway(team, member);
        stfi_pool_trim(team->members[member].pool, team->members[member].device, status);
    }
    *status = stfi_team_return(team, *status);
}

void stfi_team_close(struct stfi_team *team, stf_status *status) {
    for (unsigned i = 1; i < team->count; i++) {
        const struct stfi_member *member = &team->members[i];
        select_anyway(team, i);
        stfi_pool_destroy(member->pool, member->device, status);
        stfi_device_close(member->device, status);
    }
    *status = stfi_team_return(team, *status);
    free(team->others);
    team->others = NULL;
    team->count = 1;
}
