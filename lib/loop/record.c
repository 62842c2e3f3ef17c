#include "lib/loop/record.h"

#include "lib/base/size.h"
#include "lib/ir/launch.h"
#include "lib/loop/arguments.h"
#include "lib/loop/compile.h"
#include "lib/loop/host.h"
#include "lib/loop/host_version.h"
#include "lib/loop/snapshots.h"

/* Not the number of cores, which would make a reduction's bits depend on the machine. */
enum { HOST_BLOCKS = 64 };

/* Any body has registers for this many. */
enum { LAUNCH_THREADS = 256 };

struct call {
    struct stfi_recorder *recorder;
    struct stfi_known_loop *known;
    const stf_widths *widths;
    const stf_site *site;
    const struct stfi_loop_part *part; /* or NULL */
    struct stfi_frame frame;
    struct stfi_loop_traits traits;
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

/* NULL for device 0. A fused kernel has all its data on its device, so a loop that asks for any
 * elsewhere counts as being on no device in particular. */
static const struct stfi_box_site *site_of(const struct call *call) {
    static const struct stfi_box_site anywhere = {STFI_ANY_DEVICE, 0};
    unsigned places = 0;
    for (size_t i = 0; i < call->known->description.loop->source.param_count; i++)
        places |= call->args[i].place;
    if (__builtin_expect(places != 0, 0))
        return &anywhere;
    return call->part ? &call->part->site : NULL;
}

/* For a loop with indices that a device will run, now or in a later process. */
static stf_status prepare_loop(struct call *call, struct stfi_registry *registry) {
    const struct stfi_epoch *epoch = &call->recorder->epoch;
    if (!epoch->has_loops)
        stfi_boxes_clear(&registry->boxes);
    stfi_traits_finish(&call->traits, &call->frame, call->args, &registry->boxes, site_of(call),
                       epoch->open_regions != 0);
    return call->known->checked_for == call->recorder->backend->capability
               ? STF_OK
               : stfi_loop_check(call->known, &call->traits, registry->count,
                                 call->recorder->backend);
}

static stf_status record_on_host(struct call *call, struct stfi_registry *registry) {
    struct stfi_recorder *recorder = call->recorder;
    const struct stfi_description *description = &call->known->description;
    const bool compiles_ahead = !recorder->at_host_place && recorder->backend->capability != 0;
    stf_status status = description->on_host
                            ? STF_OK
                            : stfi_make_host_version(&call->known->description, recorder->error);
    if (status != STF_OK)
        return status;
    call->frame.head.with.description = description;
    if (description->rank == 0) {
        const size_t blocks = call->widths->blocks != 0 ? call->widths->blocks : HOST_BLOCKS;
        call->frame.head.count[0] = description->syncs_grid ? 1 : (int64_t)blocks;
        call->frame.head.count[1] = (int64_t)call->widths->shared_bytes;
        if (compiles_ahead && call->known->checked_for != recorder->backend->capability)
            status = stfi_loop_compile(call->known, recorder->backend);
    } else if (compiles_ahead) {
        status = prepare_loop(call, registry);
        return status == STF_OK
                   ? stfi_record_with_traits(recorder, &call->traits, stfi_loop_on_host, call->site,
                                             call->args, call->arg_count)
                   : status;
    }
    const stf_host_params params = {.function = stfi_loop_on_host, .site = *call->site};
    return status == STF_OK ? stfi_record_host(recorder, &params, call->args, call->arg_count)
                            : status;
}

/* For an STF_LAUNCH. Sets the block, and *resident to how many the device holds at once, which is
 * also a cooperative launch's limit. */
static stf_status choose_block(const struct call *call, stf_launch *launch, size_t *resident) {
    struct stfi_recorder *recorder = call->recorder;
    struct stfi_signature *signature = NULL;
    *launch = stf_grid(0, call->widths->threads != 0 ? call->widths->threads : LAUNCH_THREADS);
    launch->shared_bytes = call->widths->shared_bytes;
    launch->cooperative = call->known->description.syncs_grid;
    launch->awaits = true;
    stf_status status = stfi_loop_compile(call->known, recorder->backend);
    if (status == STF_OK)
        status = stfi_signatures_find(&recorder->signatures, recorder->backend,
                                      &call->known->function, &signature);
    if (status == STF_OK)
        status =
            stfi_signature_prepare(signature, recorder->backend, launch->block.x,
                                   launch->shared_bytes, (struct stfi_attributes){0}, resident);
    if (status == STF_OK && *resident == 0)
        return stfi_fail(recorder->error, STF_ERROR_LAUNCH_SHAPE,
                         "the device cannot hold a block of %zu threads and %zu shared bytes of "
                         "this body",
                         launch->block.x, launch->shared_bytes);
    return status;
}

/* Enough for the loop alone, on any schedule. */
static size_t scratch_bytes(const struct call *call, size_t most_blocks) {
    const struct stfi_description *description = &call->known->description;
    if (description->scans == 0)
        return (description->kept != 0 ? STFI_MOST_PARTIALS : most_blocks) * description->sums_size;
    size_t words = description->sums_size / sizeof(uint32_t);
    for (uint32_t left = description->scans; left != 0; left &= left - 1)
        words += stfi_divide_up(description->loop->source.params[__builtin_ctz(left)].size,
                                sizeof(uint32_t));
    return stfi_scan_scratch_bytes(&call->traits, 1, words);
}

static stf_status record_on_device(struct call *call, struct stfi_registry *registry) {
    struct stfi_recorder *recorder = call->recorder;
    const struct stfi_description *description = &call->known->description;
    stf_launch launch;
    size_t most_blocks = STFI_MAX_STRIDING_BLOCKS;
    stf_status status = description->rank == 0 ? choose_block(call, &launch, &most_blocks)
                                               : prepare_loop(call, registry);
    if (status == STF_OK) /* any loop may come to lead a fused kernel that needs them */
        status =
            stfi_block_counters_find(&registry->counters, recorder->backend,
                                     recorder->epoch.task_count, &call->frame.head.with.counters);
    if (status != STF_OK)
        return status;
    if (description->rank == 0) {
        launch.grid.x = call->widths->blocks != 0 ? call->widths->blocks : most_blocks;
        most_blocks = stfi_larger(most_blocks, launch.grid.x);
    }
    if (stfi_loop_has_scratch(description))
        call->args[call->arg_count++] = stf_scratch(scratch_bytes(call, most_blocks));
    if (description->rank != 0)
        return stfi_record_with_traits(recorder, &call->traits, NULL, call->site, call->args,
                                       call->arg_count);
    const stf_kernel_params params = {
        .function = call->known->function, .launch = launch, .site = *call->site};
    return stfi_record_any_kernel(recorder, &params, call->args, call->arg_count);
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
    return stfi_frame_fill(&call->frame, &call->traits, description, box, recorder->table, args,
                           call->args, &call->overwritten, recorder->error);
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
    return stfi_record_part(recorder, registry, params, NULL, site, args, arg_count);
}

static bool runs_on_host(const struct stfi_recorder *recorder) {
    return recorder->on_host || !stfi_has_gpu(recorder->backend);
}

/* The body sees the blocks, and the extents, of the loop that it is part of. */
__attribute__((noinline)) static void see_undivided(struct call *call) {
    const stf_loop_source *source = &call->known->description.loop->source;
    call->frame.head.lower[0] += call->part->first_block;
    call->frame.head.lower[1] += call->part->other_blocks;
    stf_indexing_ *at = call->frame.at;
    for (size_t i = 0; i < source->param_count; at += stfi_param_is_indexed(&source->params[i++])) {
        if (!stfi_param_has_reach(source->params[i].kind))
            continue;
        const struct stfi_datum *datum =
            stfi_table_find(call->recorder->table, call->part->undivided[i].as.data);
        for (unsigned d = 0; d < STF_MAX_RANK; d++) {
            at->extent[d] = (int64_t)datum->layout.extent[d];
            if (at->extent[d] > STFI_MAX_COMPACT)
                call->traits.width = STFI_WIDE;
        }
    }
}

static stf_status record_checked(struct call *call, struct stfi_registry *registry) {
    struct stfi_recorder *recorder = call->recorder;
    if (call->part && call->part->undivided)
        see_undivided(call);
    recorder->takes_partly_out = true;
    const stf_status status =
        runs_on_host(recorder) ? record_on_host(call, registry) : record_on_device(call, registry);
    recorder->takes_partly_out = false;
    return status;
}

/* The loop's counters come first, as a shortage can be mended only while nothing is recorded. */
__attribute__((noinline)) static stf_status record_with_snapshots(struct call *call,
                                                                  struct stfi_registry *registry,
                                                                  const stf_loop_params *params,
                                                                  const stf_arg *args) {
    struct stfi_snapshots snapshots = {.inputs = call->overwritten};
    struct stfi_recorder *recorder = call->recorder;
    const uint32_t task = recorder->epoch.task_count + __builtin_popcount(snapshots.inputs);
    void *counters = NULL;
    stf_status status = STF_OK;
    if (!runs_on_host(recorder))
        status = stfi_block_counters_find(&registry->counters, recorder->backend, task, &counters);
    if (status == STF_OK)
        status = stfi_snapshots_take(&snapshots, recorder, params, call->site, args);
    if (status == STF_OK)
        status = check_call(call, &params->box, snapshots.args, params->loop->source.param_count);
    if (status == STF_OK)
        status = record_checked(call, registry);
    stfi_snapshots_end(&snapshots, recorder->table);
    return status;
}

stf_status stfi_record_part(struct stfi_recorder *recorder, struct stfi_registry *registry,
                            const stf_loop_params *params, const struct stfi_loop_part *part,
                            const stf_site *site, const stf_arg *args, size_t arg_count) {
    struct call call; /* not cleared, as most of it goes unused */
    call.recorder = recorder;
    call.widths = &params->widths;
    call.site = site;
    call.part = part;
    stf_status status = stfi_find_to_record(recorder, registry, params->loop, &call.known);
    if (status == STF_OK)
        status = check_call(&call, &params->box, args, arg_count);
    if (status != STF_OK)
        return status;
    return call.overwritten != 0 ? record_with_snapshots(&call, registry, params, args)
                                 : record_checked(&call, registry);
}
