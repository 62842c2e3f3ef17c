/* The graph back end: this folder's parts, behind the engine's interface. */
#include "graph/kernels.h"
#include "graph/lower/executable.h"
#include "graph/memory/classify.h"
#include "graph/memory/pinned.h"

#include <stdio.h>
#include <stdlib.h>

struct graph_backend {
    struct stfi_backend base;
    struct stfi_device device;
    struct stfi_lowering lowering;
    struct stfi_pool pool;
    struct stfi_mover mover;
    struct stfi_host_queue host_queue;
    struct stfi_pinned pinned;
};

static struct graph_backend *graph_of(struct stfi_backend *backend) {
    return (struct graph_backend *)backend;
}

static stf_status enter(struct stfi_backend *backend) {
    return stfi_device_enter(&graph_of(backend)->device);
}

static stf_status leave(struct stfi_backend *backend) {
    return stfi_device_leave(&graph_of(backend)->device);
}

static stf_status check_stream(struct stfi_backend *backend) {
    return stfi_device_check_stream(&graph_of(backend)->device);
}

static stf_status wait_for_stream(struct stfi_backend *backend) {
    const stf_status status = stfi_device_wait(&graph_of(backend)->device);
    if (status == STF_OK)
        stfi_pinned_note_idle(&graph_of(backend)->pinned);
    return status;
}

static stf_status is_idle(struct stfi_backend *backend, bool *idle) {
    return stfi_device_is_idle(&graph_of(backend)->device, idle);
}

static stf_status adopt(struct stfi_backend *backend, const void *memory, size_t size,
                        enum stfi_memory *kind) {
    struct stfi_device *device = &graph_of(backend)->device;
    const stf_status status = stfi_classify_memory(device, memory, size, kind);
    if (status != STF_OK || (*kind != STFI_MEMORY_DEVICE && *kind != STFI_MEMORY_UNIFIED))
        return status;
    /* cudaMemset, and cudaMemcpy to the device, can return before they have run. */
    return stfi_device_follow_legacy_stream(device);
}

static stf_status allocate(struct stfi_backend *backend, enum stfi_place place, size_t size,
                           bool idle, void **memory) {
    struct graph_backend *graph = graph_of(backend);
    if (place == STFI_HOST)
        return stfi_pinned_allocate(&graph->pinned, size, idle, memory, backend->error);
    return stfi_pool_allocate(&graph->pool, &graph->device, size, memory);
}

static stf_status release(struct stfi_backend *backend, enum stfi_place place, size_t size,
                          void *memory) {
    if (place == STFI_DEVICE)
        return stfi_pool_release(&graph_of(backend)->device, memory);
    stfi_pinned_release(&graph_of(backend)->pinned, size, memory);
    return STF_OK;
}

static stf_status trim(struct stfi_backend *backend) {
    struct graph_backend *graph = graph_of(backend);
    stf_status status = STF_OK;
    stfi_host_queue_trim(&graph->host_queue);
    stfi_pinned_trim(&graph->pinned, &status, backend->error);
    stfi_pool_trim(&graph->pool, &graph->device, &status);
    return status;
}

static stf_status move(struct stfi_backend *backend, const struct stfi_move_request *request) {
    return stfi_mover_run(&graph_of(backend)->mover, &graph_of(backend)->device, request);
}

static stf_status inspect_kernel(struct stfi_backend *backend, const stf_function *function,
                                 uint32_t param_count, struct stfi_kernel_info *info) {
    return stfi_kernel_inspect(&graph_of(backend)->device, function, param_count, info);
}

static stf_status prepare_launch(struct stfi_backend *backend, const struct stfi_kernel_info *info,
                                 size_t threads, size_t shared_bytes,
                                 struct stfi_attributes attributes, size_t *max_blocks) {
    return stfi_kernel_prepare(&graph_of(backend)->device, info, threads, shared_bytes, attributes,
                               max_blocks);
}

static stf_status build(struct stfi_backend *backend, const struct stfi_job *job,
                        struct stfi_executable **executable) {
    return stfi_executable_build(&graph_of(backend)->lowering, job, executable);
}

static stf_status patch(struct stfi_backend *backend, struct stfi_executable *executable,
                        const struct stfi_job *job, uint32_t op) {
    return stfi_executable_patch(&graph_of(backend)->lowering, executable, job, op);
}

static stf_status launch(struct stfi_backend *backend, struct stfi_executable *executable,
                         const struct stfi_job *job) {
    return stfi_executable_launch(&graph_of(backend)->lowering, executable, job);
}

static void discard(struct stfi_backend *backend, struct stfi_executable *executable) {
    (void)backend;
    stfi_executable_discard(executable);
}

static stf_status destroy(struct stfi_backend *backend) {
    struct graph_backend *graph = graph_of(backend);
    const stf_status entered = stfi_device_enter(&graph->device);
    stf_status status = entered;
    if (graph->device.stream) {
        const stf_status waited = stfi_device_wait(&graph->device);
        status = waited != STF_OK ? waited : status;
    }
    stfi_host_queue_destroy(&graph->host_queue, &status);
    stfi_pinned_destroy(&graph->pinned, &status, backend->error);
    stfi_pool_destroy(&graph->pool, &graph->device, &status);
    stfi_mover_unload(&graph->mover, &graph->device, &status);
    stfi_device_close(&graph->device, &status);
    if (entered == STF_OK)
        status = stfi_backend_leave(backend, status);
    stfi_buffer_free(&graph->lowering.arguments);
    free(graph);
    return status;
}

static const struct stfi_backend_ops graph_ops = {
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
    .inspect_kernel = inspect_kernel,
    .prepare_launch = prepare_launch,
    .build = build,
    .patch = patch,
    .launch = launch,
    .discard = discard,
};

static stf_status open_device(struct graph_backend *graph) {
    struct stfi_device *device = &graph->device;
    struct stfi_limits *limits = &graph->base.limits;
    for (int d = 0; d < 3; d++) {
        limits->grid[d] = (size_t)device->properties.maxGridSize[d];
        limits->block[d] = (size_t)device->properties.maxThreadsDim[d];
    }
    limits->threads = (size_t)device->properties.maxThreadsPerBlock;
    limits->shared_bytes = device->properties.sharedMemPerBlockOptin;
    (void)snprintf(graph->base.description, sizeof graph->base.description,
                   "graph on %s (device %d)", device->properties.name, device->ordinal);

    stf_status status = stfi_device_enter(device);
    if (status != STF_OK)
        return status;
    status = STFI_CUDA(device->error, cudaDeviceGetStreamPriorityRange, &limits->last_priority,
                       &limits->first_priority);
    if (status == STF_OK)
        status = stfi_device_open_stream(device);
    graph->base.stream = device->stream;
    return stfi_backend_leave(&graph->base, status);
}

stf_status stfi_graph_backend_create(const stf_context_params *params, struct stfi_error *error,
                                     struct stfi_backend **backend) {
    struct graph_backend *graph = calloc(1, sizeof *graph);
    if (!graph)
        return stfi_fail_host_memory(error, "the graph back end");
    graph->base.ops = &graph_ops;
    graph->base.error = error;
    graph->base.kind = STF_ON_GRAPH;
    graph->host_queue.device = &graph->device;
    graph->host_queue.failures = &graph->base.host_failures;
    graph->host_queue.capacity = params->max_in_flight;
    graph->lowering = (struct stfi_lowering){
        .device = &graph->device,
        .mover = &graph->mover,
        .host_queue = &graph->host_queue,
        .pool = &graph->pool,
    };

    stf_status status = stfi_device_choose(&graph->device, params, error);
    if (status == STF_OK)
        status = open_device(graph);
    if (status != STF_OK) {
        stfi_device_close(&graph->device, &status);
        free(graph);
        return status;
    }
    *backend = &graph->base;
    return STF_OK;
}
