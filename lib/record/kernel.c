/* Kernel tasks. A launch is checked here, where the error can name its task and line. CUDA would
 * refuse most bad ones later with a bare "invalid argument". */
#include "lib/record/task.h"

#define XYZ "%zu x %zu x %zu"
#define XYZ_OF(dim) (dim).x, (dim).y, (dim).z

enum { MAX_CLUSTER_BLOCKS = 16 };

static bool within(stf_dim3 dim, const size_t limit[3]) {
    return dim.x <= limit[0] && dim.y <= limit[1] && dim.z <= limit[2];
}

static size_t volume(stf_dim3 dim) {
    return dim.x * dim.y * dim.z;
}

static stf_status check_shape(const stf_launch *launch, const struct stfi_limits *limits,
                              size_t max_threads, size_t max_shared, struct stfi_error *error) {
    if (!within(launch->grid, limits->grid))
        return stfi_fail(error, STF_ERROR_LAUNCH_SHAPE,
                         "the grid is " XYZ ", and the limit is " XYZ, XYZ_OF(launch->grid),
                         limits->grid[0], limits->grid[1], limits->grid[2]);
    if (!within(launch->block, limits->block) || volume(launch->block) - 1 >= max_threads)
        return stfi_fail(error, STF_ERROR_LAUNCH_SHAPE,
                         "the block is " XYZ ", and must have 1 to %zu threads, within " XYZ,
                         XYZ_OF(launch->block), max_threads, limits->block[0], limits->block[1],
                         limits->block[2]);
    if (launch->shared_bytes > max_shared)
        return stfi_fail(error, STF_ERROR_LAUNCH_SHAPE,
                         "it asks for %zu bytes of dynamic shared memory, and the limit is %zu",
                         launch->shared_bytes, max_shared);
    return STF_OK;
}

/* A cluster that the kernel was compiled with goes into the key too: a node cannot be patched to a
 * kernel with another. */
static stf_status choose_cluster(const stf_launch *launch, const uint8_t fixed[3],
                                 uint8_t chosen[3], struct stfi_error *error) {
    static const size_t limit[3] = {MAX_CLUSTER_BLOCKS, MAX_CLUSTER_BLOCKS, MAX_CLUSTER_BLOCKS};
    const stf_dim3 own = stf_xyz(fixed[0], fixed[1], fixed[2]);
    const stf_dim3 asked = launch->cluster;
    const stf_dim3 cluster = asked.x | asked.y | asked.z ? asked : own;
    if ((cluster.x | cluster.y | cluster.z) == 0)
        return STF_OK;
    if (cluster.x == 0 || cluster.y == 0 || cluster.z == 0 || !within(cluster, limit) ||
        volume(cluster) > MAX_CLUSTER_BLOCKS)
        return stfi_fail(error, STF_ERROR_LAUNCH_SHAPE,
                         "the cluster is " XYZ ", and must have 1 to %d blocks", XYZ_OF(cluster),
                         MAX_CLUSTER_BLOCKS);
    if (own.x != 0 && (own.x != cluster.x || own.y != cluster.y || own.z != cluster.z))
        return stfi_fail(error, STF_ERROR_LAUNCH_SHAPE,
                         "the cluster is " XYZ ", but the kernel was compiled for " XYZ,
                         XYZ_OF(cluster), XYZ_OF(own));
    if (launch->grid.x % cluster.x || launch->grid.y % cluster.y || launch->grid.z % cluster.z)
        return stfi_fail(error, STF_ERROR_LAUNCH_SHAPE,
                         "the grid, " XYZ ", is not a whole number of clusters of " XYZ,
                         XYZ_OF(launch->grid), XYZ_OF(cluster));
    chosen[0] = (uint8_t)cluster.x;
    chosen[1] = (uint8_t)cluster.y;
    chosen[2] = (uint8_t)cluster.z;
    return STF_OK;
}

static stf_status choose_attributes(const stf_launch *launch, const struct stfi_limits *limits,
                                    const uint8_t fixed_cluster[3],
                                    struct stfi_attributes *attributes, struct stfi_error *error) {
    attributes->cooperative = launch->cooperative;
    attributes->awaits = launch->awaits;
    const int priority =
        launch->priority < limits->first_priority ? limits->first_priority : launch->priority;
    attributes->priority =
        (int16_t)(priority > limits->last_priority ? limits->last_priority : priority);
    return choose_cluster(launch, fixed_cluster, attributes->cluster, error);
}

static stf_status prepare_special(struct stfi_recorder *recorder, struct stfi_signature *signature,
                                  const stf_launch *launch, struct stfi_attributes attributes) {
    size_t max_blocks = 0;
    const stf_status status =
        stfi_signature_prepare(signature, recorder->backend, volume(launch->block),
                               launch->shared_bytes, attributes, &max_blocks);
    if (status == STF_OK && attributes.cooperative && volume(launch->grid) > max_blocks)
        return stfi_fail(recorder->error, STF_ERROR_LAUNCH_SHAPE,
                         "the grid has %zu blocks, but the device can hold %zu of them at once",
                         volume(launch->grid), max_blocks);
    return status;
}

static stf_status check_for_device(struct stfi_recorder *recorder, const stf_kernel_params *params,
                                   struct stfi_draft *draft, struct stfi_call *call) {
    const stf_launch *launch = &params->launch;
    const struct stfi_limits *limits = &recorder->backend->limits;
    if (!params->function.kernel)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT, "the kernel is NULL");
    struct stfi_signature *signature = NULL;
    stf_status status = stfi_signatures_find(&recorder->signatures, recorder->backend,
                                             &params->function, &signature);
    if (status != STF_OK)
        return status;

    const struct stfi_kernel_info *info = &signature->info;
    call->function.kernel = info->handle;
    draft->expected.count = info->param_count;
    draft->expected.sizes = info->param_sizes.bytes;
    status = check_shape(launch, limits, info->threads, info->shared_bytes, recorder->error);
    if (status == STF_OK)
        status =
            choose_attributes(launch, limits, info->cluster, &draft->attributes, recorder->error);
    draft->attributes.awaits &= info->can_await;
    if (status == STF_OK && (launch->cooperative || draft->attributes.cluster[0] != 0 ||
                             launch->shared_bytes > info->plain_shared_bytes))
        status = prepare_special(recorder, signature, launch, draft->attributes);
    return status;
}

static stf_status check_for_host(struct stfi_recorder *recorder, const stf_kernel_params *params,
                                 struct stfi_draft *draft, struct stfi_call *call) {
    static const uint8_t no_cluster[3] = {0};
    const struct stfi_limits *limits = &recorder->backend->limits;
    if (!params->function.host)
        return stfi_fail(recorder->error, STF_ERROR_NO_HOST_VERSION,
                         "the kernel has no host version, and %s", stfi_why_on_host(recorder).text);
    call->function.host = params->function.host;
    draft->expected.count = stfi_declared_param_count(&params->function);
    draft->expected.sizes = params->function.signature_ ? params->function.signature_->sizes : NULL;
    const stf_status status = check_shape(&params->launch, limits, limits->threads,
                                          limits->shared_bytes, recorder->error);
    if (status != STF_OK)
        return status;
    return choose_attributes(&params->launch, limits, no_cluster, &draft->attributes,
                             recorder->error);
}

/* Whether the launch has no attributes, is not empty, and passes every check above. The grid's
 * dimensions are compared less one, so that a 0 fails too. */
static inline bool is_plain(const struct stfi_kernel_info *info, const stf_launch *launch,
                            const struct stfi_limits *limits) {
    const stf_dim3 grid = launch->grid;
    const stf_dim3 block = launch->block;
    return grid.x - 1 < limits->grid[0] && grid.y - 1 < limits->grid[1] &&
           grid.z - 1 < limits->grid[2] && within(block, limits->block) &&
           volume(block) - 1 < info->threads && launch->shared_bytes <= info->plain_shared_bytes &&
           (launch->cluster.x | launch->cluster.y | launch->cluster.z | (unsigned)launch->priority |
            launch->cooperative | launch->awaits | info->cluster[0]) == 0;
}

__attribute__((noinline)) static stf_status record_any(struct stfi_recorder *recorder,
                                                       const stf_kernel_params *params,
                                                       struct stfi_call *call, const stf_arg *args,
                                                       size_t arg_count) {
    struct stfi_draft draft = {
        .kind = recorder->on_host ? STFI_HOST_CALL : STFI_KERNEL,
        .empty = volume(params->launch.grid) == 0,
        .expected.non_pointers = stfi_declared_non_pointers(&params->function),
        .site = &params->site,
    };
    const stf_status status = stfi_has_gpu(recorder->backend) && !recorder->on_host
                                  ? check_for_device(recorder, params, &draft, call)
                                  : check_for_host(recorder, params, &draft, call);
    return status == STF_OK ? stfi_record_task(recorder, &draft, args, arg_count) : status;
}

STFI_INLINE struct stfi_call *begin_call(struct stfi_recorder *recorder, const stf_launch *launch) {
    struct stfi_call *call = stfi_record_call(recorder);
    if (call)
        *call = (struct stfi_call){
            .grid = {(uint32_t)launch->grid.x, (uint32_t)launch->grid.y, (uint32_t)launch->grid.z},
            .block = {(uint32_t)launch->block.x, (uint32_t)launch->block.y,
                      (uint32_t)launch->block.z},
            .shared_bytes = launch->shared_bytes,
        };
    return call;
}

stf_status stfi_record_any_kernel(struct stfi_recorder *recorder, const stf_kernel_params *params,
                                  const stf_arg *args, size_t arg_count) {
    struct stfi_call *call = begin_call(recorder, &params->launch);
    return call ? record_any(recorder, params, call, args, arg_count) : STF_ERROR_OUT_OF_MEMORY;
}

stf_status stfi_record_kernel(struct stfi_recorder *recorder, const stf_kernel_params *params,
                              const stf_arg *args, size_t arg_count) {
    struct stfi_call *call = begin_call(recorder, &params->launch);
    if (!call)
        return STF_ERROR_OUT_OF_MEMORY;

    const struct stfi_signature *known =
        stfi_signatures_known(&recorder->signatures, params->function.kernel);
    if (!known || !is_plain(&known->info, &params->launch, &recorder->backend->limits))
        return record_any(recorder, params, call, args, arg_count);
    call->function.kernel = known->info.handle;
    const struct stfi_draft draft = {
        .kind = STFI_KERNEL,
        .expected = {known->info.param_count, known->info.param_sizes.bytes,
                     stfi_declared_non_pointers(&params->function)},
        .site = &params->site,
    };
    return stfi_record_task_inline(recorder, &draft, args, arg_count);
}
