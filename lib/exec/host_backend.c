/* The host back end: the calling thread runs a plan's operations in order, during the launch. */
#include "lib/base/size.h"
#include "lib/exec/gpu.h"
#include "lib/exec/walker.h"

#include <stdio.h>
#include <stdlib.h>

struct host_backend {
    struct stfi_backend base;
    bool gpu_may_exist;
    struct stfi_buffer call;  /* the one being run */
    struct stfi_buffer arena; /* one serves every plan, as launches never overlap */
};

static struct host_backend *host_of(struct stfi_backend *backend) {
    return (struct host_backend *)backend;
}

static stf_status nothing_to_do(struct stfi_backend *backend) {
    (void)backend;
    return STF_OK;
}

static void leave(struct stfi_backend *backend) {
    (void)backend;
}

static stf_status is_idle(struct stfi_backend *backend, bool *idle) {
    (void)backend;
    *idle = true;
    return STF_OK;
}

static stf_status trim(struct stfi_backend *backend) {
    stfi_buffer_free(&host_of(backend)->call);
    stfi_buffer_free(&host_of(backend)->arena);
    return STF_OK;
}

static stf_status destroy(struct stfi_backend *backend) {
    const stf_status status = trim(backend);
    free(backend);
    return status;
}

static stf_status adopt(struct stfi_backend *backend, const void *memory, size_t size,
                        enum stfi_memory *kind) {
    (void)size;
    if (host_of(backend)->gpu_may_exist && stfi_cuda_backend_owns(memory))
        return stfi_fail(backend->error, STF_ERROR_INVALID_ARGUMENT,
                         "the host back end cannot wrap device or managed memory");
    *kind = STFI_MEMORY_UNIFIED;
    return STF_OK;
}

static stf_status allocate(struct stfi_backend *backend, enum stfi_place place, size_t size,
                           bool idle, void **memory) {
    (void)place;
    (void)idle;
    *memory = aligned_alloc(STFI_DATA_ALIGNMENT, stfi_round_up(size, STFI_DATA_ALIGNMENT));
    if (!*memory)
        return stfi_fail(backend->error, STF_ERROR_OUT_OF_MEMORY,
                         "out of host memory for %zu bytes", size);
    return STF_OK;
}

static stf_status release(struct stfi_backend *backend, enum stfi_place place, size_t size,
                          void *memory) {
    (void)backend;
    (void)place;
    (void)size;
    free(memory);
    return STF_OK;
}

static stf_status move(struct stfi_backend *backend, const struct stfi_move_request *request) {
    (void)backend;
    stfi_traversal_run(&request->traversal, request->target, request->source);
    return STF_OK;
}

/* A launch reads every value from its job, so an executable holds nothing and needs no patches. */
static stf_status build(struct stfi_backend *backend, const struct stfi_job *job,
                        struct stfi_executable **executable) {
    (void)job;
    *executable = calloc(1, sizeof **executable);
    return *executable ? STF_OK : stfi_fail_host_memory(backend->error, "an executable");
}

static void discard(struct stfi_backend *backend, struct stfi_executable *executable) {
    (void)backend;
    free(executable);
}

static bool is_call(const struct stfi_op *op) {
    return op->kind == STFI_KERNEL || op->kind == STFI_HOST_CALL;
}

static stf_status reserve_call(struct host_backend *host, const struct stfi_job *job,
                               const struct stfi_op *op) {
    if (is_call(op) &&
        !stfi_buffer_reserve(&host->call, stfi_host_call_size(job, op) + STFI_CALL_ALIGNMENT))
        return stfi_fail_host_memory(host->base.error, "a host call's arguments");
    return STF_OK;
}

/* All that can fail comes before the first operation, so that a failed launch changes no data. */
static stf_status reserve(struct host_backend *host, const struct stfi_job *job) {
    const struct stfi_dag *plan = job->plan;
    for (const struct stfi_op *op = plan->ops; op < plan->ops + plan->op_count; op++)
        if (reserve_call(host, job, op) != STF_OK)
            return STF_ERROR_OUT_OF_MEMORY;
    if (!stfi_buffer_reserve(&host->arena, job->plan->arena_size + STFI_DATA_ALIGNMENT))
        return stfi_fail(host->base.error, STF_ERROR_OUT_OF_MEMORY,
                         "out of host memory for %zu bytes of temporaries", job->plan->arena_size);
    return STF_OK;
}

static void run(struct host_backend *host, struct stfi_bound_job bound, uint32_t number) {
    const struct stfi_job *job = bound.job;
    const struct stfi_op *op = &job->plan->ops[number];
    const bool is_probed = job->probe && stfi_op_works(op);
    if (is_probed) {
        stfi_probe_push(job, op);
        stfi_probe_stamp(job->probe, number, false);
    }
    if (is_call(op)) {
        unsigned char *call = stfi_call_aligned(host->call.bytes);
        stfi_host_call_pack(bound, op, call, call);
        stfi_host_call_run(call, &host->base.host_failures);
    } else if (stfi_kind_is_transfer(op->kind)) {
        const struct stfi_move_request request = stfi_job_move(bound, op);
        stfi_traversal_run(&request.traversal, request.target, request.source);
    }
    if (is_probed) {
        stfi_probe_stamp(job->probe, number, true);
        stfi_probe_pop(job);
    }
}

static stf_status run_stretch(struct stfi_walker *walker, uint32_t first, uint32_t end) {
    for (uint32_t op = first; op < end; op++)
        run(host_of(walker->backend), walker->bound, op);
    return STF_OK;
}

static stf_status run_op(struct stfi_backend *backend, struct stfi_bound_job bound, uint32_t op) {
    const stf_status status = reserve_call(host_of(backend), bound.job, &bound.job->plan->ops[op]);
    if (status == STF_OK)
        run(host_of(backend), bound, op);
    return status;
}

static stf_status launch(struct stfi_backend *backend, struct stfi_executable *executable,
                         struct stfi_job *job) {
    (void)executable;
    struct host_backend *host = host_of(backend);
    const stf_status status = reserve(host, job);
    if (status != STF_OK)
        return status;

    unsigned char *arena = host->arena.bytes;
    const struct stfi_bound_job bound = {job, arena + (0 - (uintptr_t)arena) % STFI_DATA_ALIGNMENT};
    return stfi_walk_plan(
        &(struct stfi_walker){.backend = backend, .bound = bound, .run_stretch = run_stretch});
}

static const struct stfi_backend_ops host_ops = {
    .destroy = destroy,
    .enter = nothing_to_do,
    .leave = leave,
    .check_stream = nothing_to_do,
    .wait = nothing_to_do,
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

stf_status stfi_host_backend_create(const stf_context_params *params, const char *no_gpu_reason,
                                    struct stfi_error *error, struct stfi_backend **backend) {
    struct host_backend *host = calloc(1, sizeof *host);
    if (!host)
        return stfi_fail_host_memory(error, "the host back end");
    host->gpu_may_exist = !no_gpu_reason;
    host->base.ops = &host_ops;
    host->base.error = error;
    host->base.kind = STF_HOST_BACKEND;
    host->base.unified = true;
    host->base.links.count = params->device_count ? (unsigned)params->device_count : 1;

    /* Those of current GPUs, so that a launch that none could run is refused here too. */
    host->base.limits = (struct stfi_limits){
        .grid = {INT32_MAX, 65535, 65535},
        .block = {1024, 1024, 64},
        .threads = 1024,
        .shared_bytes = (size_t)227 * 1024,
        .first_priority = -5,
    };
    char *description = host->base.description;
    if (no_gpu_reason)
        (void)snprintf(description, sizeof host->base.description, "host (no GPU: %.300s)",
                       no_gpu_reason);
    else
        (void)snprintf(description, sizeof host->base.description, "host");
    *backend = &host->base;
    return STF_OK;
}
