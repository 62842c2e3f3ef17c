#include "lib/loop/record.h"

#include "lib/loop/arguments.h"
#include "lib/loop/registry.h"
#include "lib/loop/snapshots.h"

static bool is_box(const stf_box *box, const struct stfi_frame_head *head, unsigned rank) {
    bool equal = box->rank == rank;
    for (unsigned d = 0; equal && d < rank; d++)
        equal = box->lower[d] == head->lower[d] && box->upper[d] == head->lower[d] + head->count[d];
    return equal;
}

/* From 1, in order of first use. */
static uint32_t boxes_number(struct stfi_boxes *boxes, const struct stfi_frame_head *head,
                             unsigned rank) {
    for (uint32_t number = boxes->count;
         number > boxes->first_valid && boxes->count - number < STFI_RECENT_BOXES; number--)
        if (is_box(&boxes->recent[number % STFI_RECENT_BOXES], head, rank))
            return number;
    stf_box *box = &boxes->recent[++boxes->count % STFI_RECENT_BOXES];
    box->rank = rank;
    for (unsigned d = 0; d < rank; d++) {
        box->lower[d] = head->lower[d];
        box->upper[d] = head->lower[d] + head->count[d];
    }
    return boxes->count;
}

enum { TASK_BYTES = 8, PAGE_TASKS = 4096, PAGE_BYTES = TASK_BYTES * PAGE_TASKS };

static stf_status allocate_cleared(struct stfi_backend *backend, void **page) {
    static const uint64_t zero = 0;
    struct stfi_move_request fill = {
        .source = &zero,
        .value_size = TASK_BYTES,
        .traversal = {.run = TASK_BYTES,
                      .rank = 1,
                      .extent = {PAGE_TASKS},
                      .target_step = {TASK_BYTES}},
    };
    stf_status status = backend->ops->check_stream(backend);
    if (status == STF_OK)
        status = backend->ops->allocate(backend, STFI_DEVICE, PAGE_BYTES, false, &fill.target);
    if (status != STF_OK)
        return status;
    status = backend->ops->move(backend, &fill);
    if (status == STF_OK) {
        *page = fill.target;
        return STF_OK;
    }
    const struct stfi_error first = *backend->error;
    (void)backend->ops->release(backend, STFI_DEVICE, PAGE_BYTES, fill.target);
    *backend->error = first;
    return status;
}

/* Called outside enter and leave. */
static stf_status block_counters_find(struct stfi_block_counters *counters,
                                      struct stfi_backend *backend, uint32_t task, void **found) {
    while (counters->pages.size / sizeof(void *) <= task / PAGE_TASKS) {
        void **added = stfi_buffer_extend(&counters->pages, sizeof *added);
        if (!added)
            return stfi_fail_host_memory(backend->error, "recording");
        *added = NULL;
    }
    void **page = (void **)counters->pages.bytes + task / PAGE_TASKS;
    if (!*page) {
        stf_status status = backend->ops->enter(backend);
        if (status == STF_OK)
            status = stfi_backend_leave(backend, allocate_cleared(backend, page));
        if (status != STF_OK)
            return status;
    }
    *found = (unsigned char *)*page + (size_t)(task % PAGE_TASKS) * TASK_BYTES;
    return STF_OK;
}

stf_status stfi_block_counters_release(struct stfi_block_counters *counters,
                                       struct stfi_backend *backend) {
    void *const *pages = counters->pages.bytes;
    stf_status status = STF_OK;
    for (size_t i = 0; status == STF_OK && i < counters->pages.size / sizeof *pages; i++)
        if (pages[i])
            status = backend->ops->release(backend, STFI_DEVICE, PAGE_BYTES, pages[i]);
    counters->pages.size = 0;
    return status;
}

/* Not the number of cores, which would make a reduction's bits depend on the machine. */
enum { HOST_BLOCKS = 64 };

/* Any body has registers for this many. */
enum { LAUNCH_THREADS = 256 };

/* Past this a launch costs nothing beside its loop, whose own kernel sweeps memory up to half as
 * fast again as a resident one. */
enum { MOST_RESIDENT_POINTS = 1 << 23 };

struct call {
    struct stfi_recorder *recorder;
    struct stfi_known_loop *known;
    const stf_widths *widths;
    const stf_site *site;
    struct stfi_frame frame;
    stf_arg args[STF_MAX_LOOP_PARAMS + 2];
    size_t arg_count;
    uint32_t overwritten;
};

static stf_status check_widths(const stf_widths *widths, const struct stfi_limits *limits,
                               struct stfi_error *error) {
    if (widths->blocks <= limits->grid[0] && widths->threads <= limits->threads &&
        widths->shared_bytes <= limits->shared_bytes)
        return STF_OK;
    return stfi_fail(error, STF_ERROR_LAUNCH_SHAPE,
                     "it asks for %zu blocks of %zu threads and %zu shared bytes, and the limits "
                     "are %zu, %zu and %zu",
                     widths->blocks, widths->threads, widths->shared_bytes, limits->grid[0],
                     limits->threads, limits->shared_bytes);
}

static stf_status record_on_host(struct call *call) {
    const struct stfi_description *description = &call->known->description;
    if (!stfi_loop_is_expanded(description->loop))
        return stfi_fail(call->recorder->error, STF_ERROR_NO_HOST_VERSION,
                         "a loop that was made from text cannot run on the host");
    if (description->rank == 0) {
        const size_t blocks = call->widths->blocks != 0 ? call->widths->blocks : HOST_BLOCKS;
        call->frame.head.count[0] = description->syncs_grid ? 1 : (int64_t)blocks;
        call->frame.head.count[1] = (int64_t)call->widths->shared_bytes;
    }
    call->frame.head.with.description = description;
    const stf_host_params params = {.function = stfi_loop_on_host, .site = *call->site};
    return stfi_record_host(call->recorder, &params, call->args, call->arg_count);
}

/* Sets the block, and *resident to how many the device holds at once, which is also a cooperative
 * launch's limit. */
static stf_status choose_block(const struct call *call, stf_launch *launch, size_t *resident) {
    struct stfi_recorder *recorder = call->recorder;
    struct stfi_signature *signature = NULL;
    stf_status status = stfi_signatures_find(&recorder->signatures, recorder->backend,
                                             &call->known->function, &signature);
    if (status != STF_OK)
        return status;
    *launch = stf_grid(0, stfi_loop_threads(signature->info.threads));
    if (call->known->description.rank == 0) {
        launch->block.x = call->widths->threads != 0 ? call->widths->threads : LAUNCH_THREADS;
        launch->shared_bytes = call->widths->shared_bytes;
        launch->cooperative = call->known->description.syncs_grid;
    }
    status = stfi_signature_prepare(signature, recorder->backend, launch->block.x,
                                    launch->shared_bytes, (struct stfi_attributes){0}, resident);
    if (status == STF_OK && *resident == 0)
        return stfi_fail(recorder->error, STF_ERROR_LAUNCH_SHAPE,
                         "the device cannot hold a block of %zu threads and %zu shared bytes of "
                         "this body",
                         launch->block.x, launch->shared_bytes);
    return status;
}

/* `most_blocks` bounds the grid, and for a loop does not depend on the box. */
static stf_status choose_launch(struct call *call, stf_launch *launch, size_t *most_blocks) {
    const struct stfi_description *description = &call->known->description;
    const stf_status status = choose_block(call, launch, most_blocks);
    if (status != STF_OK)
        return status;
    if (description->rank != 0) {
        *launch = stfi_loop_grid(&call->frame, description,
                                 (struct stfi_occupancy){launch->block.x, *most_blocks});
        return STF_OK;
    }
    launch->grid.x = call->widths->blocks != 0 ? call->widths->blocks : *most_blocks;
    if (launch->grid.x > *most_blocks)
        *most_blocks = launch->grid.x;
    return STF_OK;
}

static struct stfi_loop_traits find_traits(const struct call *call, struct stfi_boxes *boxes) {
    const struct stfi_description *description = &call->known->description;
    const struct stfi_frame *frame = &call->frame;
    const int64_t points = stfi_head_points(&frame->head);
    if (!call->recorder->epoch.has_loops)
        boxes->count = boxes->first_valid = 0;
    struct stfi_loop_traits traits = {
        .description = description,
        .box = points != 0 ? boxes_number(boxes, &frame->head, description->rank) : 0,

        .scalars_only = points == 1,
        .vast = points > MOST_RESIDENT_POINTS && call->recorder->epoch.open_regions != 0,
        .wide = points != 0 && !frame->head.sharing.compact,
    };
    for (unsigned n = 0; traits.scalars_only && n < description->indexed_count; n++)
        for (unsigned d = 0; d < STF_MAX_RANK; d++)
            traits.scalars_only &= frame->at[n].extent[d] == 1;
    /* An epoch's first box is usually the one whose length varies, and a length of 1 there should
     * not be a miss. */
    traits.one_point = points == 1 && (traits.scalars_only || traits.box != 1);
    return traits;
}

static stf_status record_on_device(struct call *call, struct stfi_registry *registry) {
    struct stfi_recorder *recorder = call->recorder;
    const struct stfi_description *description = &call->known->description;
    stf_kernel_params params = {.site = *call->site};
    size_t most_blocks = 0;

    stf_status status = stfi_known_loop_compile(call->known, recorder->backend);
    if (status == STF_OK)
        status = choose_launch(call, &params.launch, &most_blocks);
    if (status == STF_OK) /* any loop may come to lead a fused kernel that needs them */
        status = block_counters_find(&registry->counters, recorder->backend,
                                     recorder->epoch.task_count, &call->frame.head.with.counters);
    if (status != STF_OK)
        return status;
    if (description->reduction_count != 0)
        call->args[call->arg_count++] = stf_scratch(most_blocks * description->sums_size);
    params.function = call->known->function;
    params.launch.awaits = true;
    if (description->rank == 0)
        return stfi_record_any_kernel(recorder, &params, NULL, call->args, call->arg_count);
    const struct stfi_loop_traits traits = find_traits(call, &registry->boxes);
    return stfi_record_any_kernel(recorder, &params, &traits, call->args, call->arg_count);
}

static stf_status check_call(struct call *call, const stf_box *box, const stf_arg *args,
                             size_t arg_count) {
    const struct stfi_recorder *recorder = call->recorder;
    const struct stfi_description *description = &call->known->description;
    const size_t param_count = description->loop->source.param_count;
    if (!args || arg_count != param_count)
        return stfi_fail(recorder->error, STF_ERROR_SIGNATURE,
                         "the loop has %zu parameters, but is given %zu arguments", param_count,
                         args ? arg_count : 0);
    if (stfi_check_reserved(recorder->error, call->widths) != STF_OK)
        return STF_ERROR_INVALID_ARGUMENT;
    if (description->rank == 0 &&
        check_widths(call->widths, &recorder->backend->limits, recorder->error) != STF_OK)
        return STF_ERROR_LAUNCH_SHAPE;
    call->args[arg_count] = stf_value_bytes(&call->frame, stfi_frame_size(description));
    call->arg_count = arg_count + 1;
    return stfi_frame_fill(&call->frame, description, box, recorder->table, args, call->args,
                           &call->overwritten, recorder->error);
}

stf_status stfi_loop_overwritten(struct stfi_recorder *recorder, struct stfi_known_loop *known,
                                 const stf_loop_params *params, const stf_arg *args,
                                 size_t arg_count, uint32_t *inputs) {
    struct call call = {.recorder = recorder, .known = known, .widths = &params->widths};
    const stf_status status = check_call(&call, &params->box, args, arg_count);
    *inputs = call.overwritten;
    return status;
}

stf_status stfi_loop_extent(struct stfi_recorder *recorder, struct stfi_known_loop *known,
                            const stf_loop_params *params, const stf_arg *args, size_t arg_count,
                            unsigned devices, stf_box *box) {
    struct call call = {.recorder = recorder, .known = known, .widths = &params->widths};
    size_t blocks = params->widths.blocks;
    *box = (stf_box){0};
    stf_status status = check_call(&call, &params->box, args, arg_count);
    if (status != STF_OK || stfi_head_points(&call.frame.head) == 0)
        return status;
    if (known->description.rank == 0 && blocks == 0 && stfi_has_gpu(recorder->backend)) {
        stf_launch launch;
        status = stfi_known_loop_compile(known, recorder->backend);
        if (status == STF_OK)
            status = choose_block(&call, &launch, &blocks);
        blocks *= devices;
    }
    if (known->description.rank != 0)
        *box = params->box;
    else if (blocks != 0)
        *box = stf_range((int64_t)blocks);
    return status;
}

stf_status stfi_record_loop(struct stfi_recorder *recorder, struct stfi_registry *registry,
                            const stf_loop_params *params, const stf_site *site,
                            const stf_arg *args, size_t arg_count) {
    return stfi_record_share(recorder, registry, params, (struct stfi_block_share){0}, site, args,
                             arg_count);
}

static bool runs_on_host(const struct stfi_recorder *recorder) {
    return recorder->on_host || !stfi_has_gpu(recorder->backend);
}

static stf_status record_checked(struct call *call, struct stfi_registry *registry,
                                 struct stfi_block_share share) {
    struct stfi_recorder *recorder = call->recorder;
    call->frame.head.lower[0] += share.first;
    call->frame.head.lower[1] += share.others;
    recorder->takes_partly_out = true;
    const stf_status status =
        runs_on_host(recorder) ? record_on_host(call) : record_on_device(call, registry);
    recorder->takes_partly_out = false;
    return status;
}

/* The loop's counters come first, as a shortage can be mended only while nothing is recorded. */
__attribute__((noinline)) static stf_status record_with_snapshots(struct call *call,
                                                                  struct stfi_registry *registry,
                                                                  const stf_loop_params *params,
                                                                  struct stfi_block_share share,
                                                                  const stf_arg *args) {
    struct stfi_snapshots snapshots = {.inputs = call->overwritten};
    struct stfi_recorder *recorder = call->recorder;
    const uint32_t task = recorder->epoch.task_count + __builtin_popcount(snapshots.inputs);
    void *counters = NULL;
    stf_status status = STF_OK;
    if (!runs_on_host(recorder))
        status = block_counters_find(&registry->counters, recorder->backend, task, &counters);
    if (status == STF_OK)
        status = stfi_snapshots_take(&snapshots, recorder, params, call->site, args);
    if (status == STF_OK)
        status = check_call(call, &params->box, snapshots.args, params->loop->source.param_count);
    if (status == STF_OK)
        status = record_checked(call, registry, share);
    stfi_snapshots_end(&snapshots, recorder->table);
    return status;
}

stf_status stfi_record_share(struct stfi_recorder *recorder, struct stfi_registry *registry,
                             const stf_loop_params *params, struct stfi_block_share share,
                             const stf_site *site, const stf_arg *args, size_t arg_count) {
    struct call call; /* not cleared, as most of it goes unused */
    call.recorder = recorder;
    call.widths = &params->widths;
    call.site = site;
    stf_status status = stfi_registry_find(registry, params->loop, &call.known, recorder->error);
    if (status == STF_OK)
        status = check_call(&call, &params->box, args, arg_count);
    if (status != STF_OK)
        return status;
    return call.overwritten != 0 ? record_with_snapshots(&call, registry, params, share, args)
                                 : record_checked(&call, registry, share);
}
