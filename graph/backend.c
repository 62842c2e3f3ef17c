/* The graph and stream back ends: this folder's parts, behind the engine's interface. The two
 * differ only in their executables. */
#include "graph/backend.h"

#include "graph/device/kernels.h"
#include "graph/device/outside.h"
#include "graph/device/spares.h"
#include "graph/device/stopwatch.h"
#include "graph/jit/compile.h"
#include "graph/lower/discard.h"
#include "graph/memory/classify.h"
#include "graph/stream/copies.h"
#include "graph/stream/executor.h"
#include "graph/stream/in_order.h"
#include "graph/stream/stores.h"

#include <stdio.h>
#include <stdlib.h>

static stf_status enter(struct stfi_backend *backend) {
    return stfi_devices_enter(&cuda_of(backend)->devices);
}

static void leave(struct stfi_backend *backend) {
    stfi_cuda_context_leave(&cuda_of(backend)->device.context);
}

static stf_status check_stream(struct stfi_backend *backend) {
    return stfi_check_uncaptured(backend->stream, true, backend->error);
}

/* It waits even if it cannot enter, as its caller may be about to free what the work uses. */
static stf_status wait_for_stream(struct stfi_backend *backend) {
    struct cuda_backend *cuda = cuda_of(backend);
    const stf_status entered = enter(backend);
    stf_status status =
        stfi_device_is_lost(&cuda->device) ? entered : stfi_device_wait(&cuda->device);
    if (status == STF_OK)
        status = stfi_devices_wait(&cuda->devices);
    if (status == STF_OK) {
        stfi_pinned_note_idle(&cuda->pinned);
        stfi_host_queue_note_idle(&cuda->host_queue);
        stfi_discarded_destroy(&cuda->lowering, true);
    } else {
        stfi_host_queue_outlast(&cuda->host_queue);
    }
    if (entered == STF_OK)
        leave(backend);
    return status;
}

static stf_status is_idle(struct stfi_backend *backend, bool *idle) {
    return stfi_device_is_idle(&cuda_of(backend)->device, idle);
}

/* It goes on after a failure, as memory is freed next. */
stf_status stfi_gpu_wait_for_device(struct stfi_backend *backend) {
    struct stfi_devices *devices = &cuda_of(backend)->devices;
    stf_status status = stfi_outside_wait(devices->members[0].device);
    for (unsigned member = 1; member < devices->count; member++) {
        if (stfi_first_store(backend->links.same[member]) != member)
            continue;
        const stf_status selected = stfi_devices_select(devices, member);
        const stf_status waited = stfi_outside_wait(devices->members[member].device);
        status = waited != STF_OK ? waited : selected != STF_OK ? selected : status;
    }
    return stfi_devices_return(devices, status);
}

static stf_status find_callers_stream(struct stfi_backend *backend, cudaStream_t handle,
                                      struct stfi_outside_stream *stream) {
    const struct stfi_devices *devices = &cuda_of(backend)->devices;
    const stf_status status = stfi_outside_locate(devices->members[0].device, handle, stream);
    for (unsigned member = 1; member < devices->count && status == STF_OK; member++)
        if (devices->members[member].device->context.ordinal == stream->ordinal)
            return STF_OK;
    return status == STF_OK ? stfi_outside_check_device(devices->members[0].device, *stream)
                            : status;
}

stf_status stfi_gpu_follow_stream(struct stfi_backend *backend, cudaStream_t stream) {
    struct stfi_outside_stream outside;
    const stf_status status = find_callers_stream(backend, stream, &outside);
    return status == STF_OK ? stfi_outside_follow(&cuda_of(backend)->device, outside) : status;
}

stf_status stfi_gpu_precede_stream(struct stfi_backend *backend, cudaStream_t stream) {
    struct stfi_outside_stream outside;
    const stf_status status = find_callers_stream(backend, stream, &outside);
    return status == STF_OK ? stfi_outside_precede(&cuda_of(backend)->device, outside) : status;
}

uint64_t stfi_gpu_losses(struct stfi_backend *backend) {
    const struct stfi_poller *poller = cuda_of(backend)->host_queue.poller;
    return poller ? stfi_poller_losses(poller) : 0;
}

static stf_status adopt(struct stfi_backend *backend, const void *memory, size_t size,
                        enum stfi_memory *kind) {
    struct stfi_device *device = &cuda_of(backend)->device;
    const stf_status status = stfi_classify_memory(device, memory, size, kind);
    if (status != STF_OK || (*kind != STFI_MEMORY_DEVICE && *kind != STFI_MEMORY_UNIFIED))
        return status;
    /* cudaMemset, and cudaMemcpy to the device, can return before they have run. */
    return stfi_gpu_follow_stream(backend, cudaStreamLegacy);
}

static stf_status allocate(struct stfi_backend *backend, enum stfi_place place, size_t size,
                           bool idle, void **memory) {
    struct cuda_backend *cuda = cuda_of(backend);
    if (place == STFI_DEVICE)
        return stfi_pool_allocate(&cuda->pool, &cuda->device, size, memory);
    const stf_status status = stfi_pinned_allocate(&cuda->pinned, size, idle, memory);
    if (status == STF_ERROR_OUT_OF_MEMORY)
        backend->shortage.kind = STFI_SHORT_OF_PINNED;
    return status;
}

stf_status stfi_gpu_memory_info(struct stfi_backend *backend, size_t *unused, size_t *total) {
    return STFI_CUDA(backend->error, cudaMemGetInfo, unused, total);
}

static stf_status release(struct stfi_backend *backend, enum stfi_place place, size_t size,
                          void *memory) {
    if (place == STFI_DEVICE)
        return stfi_pool_release(&cuda_of(backend)->pool, &cuda_of(backend)->device, size, memory);
    stfi_pinned_release(&cuda_of(backend)->pinned, size, false, memory);
    return STF_OK;
}

void stfi_gpu_release_idle(struct stfi_backend *backend, size_t size, void *memory) {
    stfi_pinned_release(&cuda_of(backend)->pinned, size, true, memory);
}

stf_status stfi_gpu_allocate_in(struct stfi_backend *backend, unsigned store, size_t size,
                                void **memory) {
    if (store == STFI_STORE_PINNED)
        return allocate(backend, STFI_HOST, size, false, memory);
    return stfi_store_allocate(&cuda_of(backend)->streams, store, size, memory);
}

stf_status stfi_gpu_release_in(struct stfi_backend *backend, unsigned store, size_t size,
                               void *memory) {
    if (store == STFI_STORE_PINNED)
        return release(backend, STFI_HOST, size, memory);
    return stfi_store_release(&cuda_of(backend)->streams, store, size, memory);
}

stf_status stfi_gpu_copy_within(struct stfi_backend *backend, unsigned device, void *target,
                                const void *source, size_t size) {
    return stfi_store_copy(&cuda_of(backend)->streams, device, target, source, size);
}

stf_status stfi_gpu_gather(struct stfi_backend *backend, const struct stfi_datum *whole,
                           const struct stfi_part *part, unsigned store) {
    return stfi_gather(&cuda_of(backend)->streams, whole, part, store);
}

stf_status stfi_gpu_download(struct stfi_backend *backend, const struct stfi_datum *whole) {
    return stfi_download(&cuda_of(backend)->streams, whole);
}

static stf_status trim(struct stfi_backend *backend) {
    struct cuda_backend *cuda = cuda_of(backend);
    stf_status status = STF_OK;
    stfi_lingering_destroy(&cuda->device.context);
    for (unsigned member = 0; member < cuda->devices.count; member++)
        stfi_spares_destroy(&cuda->devices.members[member].device->context);
    stfi_spare_chains_destroy(&cuda->lowering);
    stfi_host_queue_trim(&cuda->host_queue);
    stfi_pinned_trim(&cuda->pinned, &status);
    stfi_pool_trim(&cuda->pool, &cuda->device, &status);
    stfi_devices_trim(&cuda->devices, &status);
    return status;
}

static stf_status move(struct stfi_backend *backend, const struct stfi_move_request *request) {
    return stfi_gpu_move(backend, STFI_MAIN_QUEUE, request);
}

/* How many of the members, from the first, can run the kernel. */
static unsigned members_for(const struct stfi_devices *devices,
                            const struct stfi_kernel_info *info) {
    return stfi_driver_function(info->handle) ? 1 : devices->count;
}

stf_status stfi_gpu_inspect_kernel(struct stfi_backend *backend, const stf_function *function,
                                   uint32_t param_count, struct stfi_kernel_info *info) {
    struct stfi_devices *devices = &cuda_of(backend)->devices;
    stf_status status = stfi_kernel_inspect(&cuda_of(backend)->device, function, param_count, info);
    for (unsigned member = 1; member < members_for(devices, info) && status == STF_OK; member++) {
        status = stfi_devices_select(devices, member);
        if (status == STF_OK)
            status = stfi_kernel_limit(info, backend->error);
    }
    return stfi_devices_return(devices, status);
}

stf_status stfi_gpu_load_program(struct stfi_backend *backend, const struct stfi_program *program,
                                 const void **kernel) {
    return stfi_program_load(program, backend->capability, kernel, backend->error);
}

stf_status stfi_gpu_prepare_launch(struct stfi_backend *backend,
                                   const struct stfi_kernel_info *info, size_t threads,
                                   size_t shared_bytes, struct stfi_attributes attributes,
                                   size_t *max_blocks) {
    /* A kernel's attributes are per device, and a task's device may be chosen later. */
    struct stfi_devices *devices = &cuda_of(backend)->devices;
    stf_status status = STF_OK;
    for (unsigned member = members_for(devices, info); member-- > 0 && status == STF_OK;) {
        status = stfi_devices_select(devices, member);
        if (status == STF_OK)
            status = stfi_kernel_prepare(devices->members[member].device, info, threads,
                                         shared_bytes, attributes, max_blocks);
    }
    return stfi_devices_return(devices, status);
}

stf_status stfi_gpu_try_cooperative(struct stfi_backend *backend, const void *kernel,
                                    size_t threads, size_t blocks, bool *accepted) {
    return stfi_kernel_try_cooperative(&cuda_of(backend)->device, kernel, threads, blocks,
                                       accepted);
}

static bool uses_graphs(const struct stfi_backend *backend) {
    return backend->kind == STF_GRAPH_BACKEND;
}

static stf_status build(struct stfi_backend *backend, const struct stfi_job *job,
                        struct stfi_executable **executable) {
    const bool is_graph = uses_graphs(backend) && !job->assignment && !job->plan->runs_in_order;
    return (is_graph ? stfi_graph_build : stfi_executor_build)(&cuda_of(backend)->lowering, job,
                                                               executable);
}

stf_status stfi_gpu_patch(struct stfi_backend *backend, struct stfi_executable *executable,
                          const struct stfi_job *job, uint32_t op) {
    return stfi_graph_patch(&cuda_of(backend)->lowering, executable, job, op);
}

static stf_status launch(struct stfi_backend *backend, struct stfi_executable *executable,
                         struct stfi_job *job) {
    struct cuda_backend *cuda = cuda_of(backend);
    return executable->is_graph
               ? stfi_graph_launch(&cuda->lowering, executable, job)
               : stfi_executor_launch(&cuda->lowering, &cuda->streams, executable, job);
}

stf_status stfi_gpu_check_job(struct stfi_backend *backend, const struct stfi_job *job) {
    return stfi_admit_placed_streams(&cuda_of(backend)->device, job);
}

static stf_status run_op(struct stfi_backend *backend, struct stfi_bound_job bound, uint32_t op) {
    return stfi_issue_alone(&cuda_of(backend)->lowering, bound, op);
}

stf_status stfi_gpu_start_stamps(struct stfi_backend *backend) {
    return stfi_stamps_start(&cuda_of(backend)->lowering.stamps, &cuda_of(backend)->pool,
                             &cuda_of(backend)->device);
}

stf_status stfi_gpu_take_stamps(struct stfi_backend *backend, struct stfi_probe *probe) {
    return stfi_stamps_take(&cuda_of(backend)->lowering.stamps, &cuda_of(backend)->device, probe);
}

static void discard(struct stfi_backend *backend, struct stfi_executable *executable) {
    if (executable->is_graph)
        stfi_graph_discard(&cuda_of(backend)->lowering, executable);
    else
        stfi_executor_discard(executable);
}

stf_status stfi_gpu_start_stopwatch(struct stfi_backend *backend, struct stfi_stopwatch **watch) {
    return stfi_stopwatch_start(&cuda_of(backend)->device, watch);
}

stf_status stfi_gpu_stop_stopwatch(struct stfi_backend *backend, struct stfi_stopwatch *watch) {
    return stfi_stopwatch_stop(&cuda_of(backend)->device, watch);
}

stf_status stfi_gpu_read_stopwatch(struct stfi_backend *backend, const struct stfi_stopwatch *watch,
                                   bool *ready, double *us) {
    return stfi_stopwatch_read(&cuda_of(backend)->device, watch, ready, us);
}

void stfi_gpu_free_stopwatch(struct stfi_backend *backend, struct stfi_stopwatch *watch) {
    stfi_stopwatch_free(&cuda_of(backend)->device, watch);
}

static stf_status destroy(struct stfi_backend *backend) {
    struct cuda_backend *cuda = cuda_of(backend);
    const stf_status entered = stfi_backend_enter_to_clean(backend);
    stf_status status = entered;
    stfi_block_counters_drop(&cuda->streams);
    stfi_stamps_destroy(&cuda->lowering.stamps, &cuda->device, &status);
    if (!stfi_device_is_lost(&cuda->device)) {
        const stf_status waited = stfi_device_wait(&cuda->device);
        status = waited != STF_OK ? waited : status;
    }
    stfi_host_queue_destroy(&cuda->host_queue, &status);
    stfi_discarded_destroy(&cuda->lowering, true);
    stfi_spare_chains_destroy(&cuda->lowering);
    for (int queue = 0; queue < STFI_QUEUES; queue++)
        if (cuda->queues[queue])
            STFI_CLEAN_UP(&cuda->device, &status, cudaStreamDestroy, cuda->queues[queue]);
    stfi_pinned_destroy(&cuda->pinned, &status);
    stfi_streams_close(&cuda->streams, &status);
    stfi_devices_close(&cuda->devices, &status);
    stfi_pool_destroy(&cuda->pool, &cuda->device, &status);
    stfi_device_close(&cuda->device, &status);
    if (entered == STF_OK)
        leave(backend);
    stfi_buffer_free(&cuda->lowering.arguments);
    stfi_buffer_free(&cuda->lowering.traits);
    free(cuda);
    return status;
}

/* The borrowed stream may end before the back end. Waiting for the legacy stream in its place would
 * wait for others' work, so that is the last resort. */
void stfi_gpu_set_aside(struct stfi_backend *backend) {
    struct stfi_device *device = &cuda_of(backend)->device;
    if (!backend->borrows_stream)
        return;
    device->stream = cudaStreamLegacy;
    if (enter(backend) == STF_OK) {
        (void)stfi_device_side_stream(device, 0, &device->stream);
        leave(backend);
    }
    backend->stream = device->stream;
}

bool stfi_gpu_take_over(struct stfi_backend *backend, const stf_context_params *params) {
    struct cuda_backend *cuda = cuda_of(backend);
    const stf_allocator allocator = params->allocator ? *params->allocator : (stf_allocator){0};
    if (params->backend != backend->kind || (params->stream != NULL) != backend->borrows_stream ||
        params->max_in_flight != cuda->host_queue.capacity ||
        memcmp(&allocator, &cuda->pool.allocator, sizeof allocator) != 0 ||
        !stfi_devices_matches(&cuda->devices, params) ||
        !stfi_device_suits(&cuda->device, params) || enter(backend) != STF_OK)
        return false;
    leave(backend);
    if (params->stream)
        backend->stream = cuda->device.stream = params->stream;
    return true;
}

static const struct stfi_backend_ops cuda_ops = {
    .destroy = destroy,
    .enter = enter,
    .leave = leave,
    .check_stream = check_stream,
    .wait = wait_for_stream,
    .is_idle = is_idle,
    .adopt = adopt,
    .allocate = allocate,
    .release = release,
    .trim = trim,
    .move = move,
    .build = build,
    .launch = launch,
    .run_op = run_op,
    .discard = discard,
};

static stf_status open_device(struct cuda_backend *cuda, const stf_context_params *params) {
    struct stfi_device *device = &cuda->device;
    struct stfi_limits *limits = &cuda->base.limits;
    for (int d = 0; d < 3; d++) {
        limits->grid[d] = (size_t)device->properties.maxGridSize[d];
        limits->block[d] = (size_t)device->properties.maxThreadsDim[d];
    }
    limits->threads = (size_t)device->properties.maxThreadsPerBlock;
    cuda->base.capability = 10 * device->properties.major + device->properties.minor;
    (void)snprintf(cuda->base.device_kind, sizeof cuda->base.device_kind, "%.256s, %zu",
                   device->properties.name, (size_t)device->multiprocessors);
    cuda->base.device_size = device->properties.totalGlobalMem;
    limits->cache_bytes = (size_t)device->properties.l2CacheSize;
    limits->overlaps_kernels = device->properties.major >= 9;
    limits->holds_resident = device->properties.cooperativeLaunch && !device->has_watchdog;
    limits->shared_bytes = device->properties.sharedMemPerBlockOptin;
    (void)snprintf(cuda->base.description, sizeof cuda->base.description, "%s on %s (device %d)",
                   uses_graphs(&cuda->base) ? "graph" : "stream", device->properties.name,
                   device->context.ordinal);

    stf_status status = enter(&cuda->base);
    if (status != STF_OK)
        return status;
    status = STFI_CUDA(device->error, cudaDeviceGetStreamPriorityRange, &limits->last_priority,
                       &limits->first_priority);
    if (status == STF_OK)
        status = stfi_device_open_stream(device);
    if (status == STF_OK)
        status = stfi_devices_open(&cuda->devices, params);
    for (unsigned i = 1; i < cuda->devices.count; i++) {
        const struct stfi_device *other = cuda->devices.members[i].device;
        if (other->context.ordinal != device->context.ordinal)
            cuda->pinned.guests[cuda->pinned.guest_count++] = other->context.ordinal;
    }
    cuda->base.stream = device->stream;
    cuda->base.borrows_stream = !device->owns_stream;
    if (status != STF_OK)
        stfi_device_close(device, &status);
    return stfi_backend_leave(&cuda->base, status);
}

stf_status stfi_cuda_backend_create(const stf_context_params *params, struct stfi_error *error,
                                    struct stfi_backend **backend) {
    struct cuda_backend *cuda = calloc(1, sizeof *cuda);
    if (!cuda)
        return stfi_fail_host_memory(error, "the back end");
    cuda->base.ops = &cuda_ops;
    cuda->base.error = error;
    cuda->base.kind = params->backend;
    cuda->pool.account = &cuda->base.memory;
    cuda->pool.shortage = &cuda->base.shortage;
    cuda->base.has_allocator = params->allocator != NULL;
    if (params->allocator)
        cuda->pool.allocator = *params->allocator;
    cuda->pinned.device = &cuda->device;
    cuda->pinned.bytes = &cuda->base.pinned_bytes;
    cuda->pinned.unpinnings = &cuda->base.unpinnings;
    cuda->host_queue.device = &cuda->device;
    cuda->host_queue.failures = &cuda->base.host_failures;
    cuda->host_queue.polls = &cuda->base.polls;
    cuda->host_queue.capacity = params->max_in_flight;
    cuda->lowering = (struct stfi_lowering){
        .backend = &cuda->base,
        .device = &cuda->device,
        .host_queue = &cuda->host_queue,
        .pool = &cuda->pool,
    };
    cuda->devices = (struct stfi_devices){
        .backend = &cuda->base, .members = {{&cuda->device, &cuda->pool, NULL}}, .count = 1};
    cuda->streams.devices = &cuda->devices;

    stf_status status = stfi_device_choose(&cuda->device, params, error);
    if (status == STF_OK)
        status = open_device(cuda, params);
    if (status != STF_OK) {
        free(cuda);
        return status;
    }
    *backend = &cuda->base;
    return STF_OK;
}
