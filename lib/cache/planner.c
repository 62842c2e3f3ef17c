#include "lib/cache/planner.h"

#include "lib/base/disk.h"

/* Besides its loops' parameters, a kernel has its frame, second homes, a region's scalars, and
 * scratch. */
_Static_assert(STFI_MAX_USES + STFI_MAX_VERSIONS / 2 + 8 <= STFI_MAX_TRIED_PARAMS,
               "any kernel can be tried");

/* Blocks that meet start and finish sooner if they are few and large. Any body has registers for
 * 256 threads. */
static size_t most_threads(const struct stfi_generated *kernel, size_t allowed) {
    size_t threads = kernel->grid == STFI_GRID_STRIDES ? STFI_MOST_THREADS / 2 : STFI_MOST_THREADS;
    if (kernel->threads != 0)
        return kernel->threads;
    while (threads > allowed)
        threads /= 2;
    return threads;
}

static stf_status load(void *user, struct stfi_generated *kernel) {
    struct stfi_backend *backend = user;
    struct stfi_occupancy *occupancy = &kernel->occupancy;
    struct stfi_kernel_info info = {0};
    const void *handle = NULL;
    stf_status status = stfi_gpu_load_program(backend, &kernel->program, &handle);
    if (status == STF_OK)
        status = stfi_gpu_inspect_kernel(backend, &(stf_function){.kernel = handle}, 0, &info);
    *occupancy = (struct stfi_occupancy){most_threads(kernel, info.threads), 1};
    if (status == STF_OK && kernel->grid != STFI_GRID_COVERS &&
        kernel->grid != STFI_GRID_ONE_BLOCK && kernel->grid != STFI_GRID_GIVEN)
        status = stfi_gpu_prepare_launch(backend, &info, occupancy->threads, 0,
                                         (struct stfi_attributes){0}, &occupancy->blocks);
    if (status == STF_OK && occupancy->blocks == 0)
        return stfi_fail(backend->error, STF_ERROR_LAUNCH_SHAPE,
                         "the device cannot hold a block of %s", kernel->program.kernel);
    if (occupancy->blocks > STFI_MAX_STRIDING_BLOCKS && !stfi_grid_is_strips(kernel->grid))
        occupancy->blocks = STFI_MAX_STRIDING_BLOCKS;

    bool accepted = true;
    if (status == STF_OK && stfi_grid_is_cooperative(kernel->grid))
        status = stfi_gpu_try_cooperative(backend, handle, occupancy->threads, occupancy->blocks,
                                          &accepted);
    if (status != STF_OK)
        return status;
    kernel->handle = handle;
    kernel->can_await = info.can_await;
    kernel->refused = !accepted;
    return STF_OK;
}

static enum stfi_target target_of(const struct stfi_backend *backend, const struct stfi_job *job) {
    if (job->assignment)
        return STFI_FOR_DEVICES;
    if (backend->kind == STF_HOST_BACKEND)
        return STFI_FOR_SERIAL;
    return backend->kind == STF_GRAPH_BACKEND ? STFI_FOR_GRAPH : STFI_FOR_STREAMS;
}

static stf_status compile_ahead(struct stfi_key key, struct stfi_pass_options options) {
    struct stfi_dag dag;
    options.target = STFI_FOR_GRAPH;
    const stf_status status = stfi_plan_make_through(key, &options, "compile", &dag);
    if (status != STF_OK)
        return status;
    bool has_compiled = false;
    for (const struct stfi_op *op = dag.ops; op < dag.ops + dag.op_count; op++)
        has_compiled |= op->kernel && !op->kernel->program.from_disk;
    stfi_dag_free(&dag);
    return has_compiled ? stfi_disk_check_writable(options.error) : STF_OK;
}

/* A fused kernel needs all its loops' data at once, which the window may have no room for. */
static stf_status plan_to_fit(const struct stfi_job *job, struct stfi_pass_options options,
                              struct stfi_dag *plan) {
    uint32_t task = STFI_NONE;
    options.crowded_task = &task;
    stf_status status = stfi_plan_make(job->key, &options, plan);
    if (task != STFI_NONE) {
        task = STFI_NONE;
        options.settings.passes_off |=
            STF_PASS_FUSE | STF_PASS_FOLD | STF_PASS_PHASES | STF_PASS_RESIDENT;
        status = stfi_plan_make(job->key, &options, plan);
    }
    if (task != STFI_NONE)
        stfi_error_prefix(options.error, "%s", stfi_job_task_name(job, task).text);
    return status;
}

stf_status stfi_planner_plan(const struct stfi_planner *planner, const struct stfi_job *job,
                             struct stfi_plan_request request, struct stfi_dag *plan) {
    struct stfi_backend *backend = planner->backend;
    const struct stfi_limits *limits = &backend->limits;
    struct stfi_pass_options options = {
        .target = request.serial     ? STFI_FOR_SERIAL
                  : request.in_order ? STFI_FOR_IN_ORDER
                                     : target_of(backend, job),
        .settings = planner->settings,
        .compiler = {planner->kernels, backend->capability, stfi_cuda_compile,
                     stfi_has_gpu(backend) ? load : NULL, backend},
        .drives_regions = request.drives_regions,
        .chains = request.chains,
        .error = backend->error,
    };
    options.settings.passes_off |= request.passes_off;
    if (!stfi_has_gpu(backend)) {
        const stf_status status =
            backend->capability != 0 ? compile_ahead(job->key, options) : STF_OK;
        if (status != STF_OK)
            return status;
        options.compiler = (struct stfi_compiler){0};
    }
    if (!limits->holds_resident)
        options.settings.passes_off |= STF_PASS_RESIDENT;
    if (!limits->overlaps_kernels)
        options.settings.passes_off |= STF_PASS_OVERLAP;
    if (backend->borrows_stream || limits->first_priority >= 0)
        options.settings.passes_off |= STF_PASS_PRIORITIES;
    return plan_to_fit(job, options, plan);
}
