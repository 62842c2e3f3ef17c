#include "lib/codegen/unit.h"
#include "lib/loop/arguments.h"
#include "lib/loop/neighbourhoods.h"
#include "lib/loop/record.h"
#include "lib/loop/registry.h"
#include "lib/loop/snapshots.h"
#include "lib/place/partition.h"
#include "lib/record/recorder.h"
#include "lib/record/task.h"

#include <stdio.h>
#include <stdlib.h>
#include <stf/data.h>

/* The loops that a grid needs besides one that reduces: one that reduces a part, and for each
 * reduction one that folds the parts' results. */

#define FOLD_BODY "*stf_total_ = %s(*stf_total_, stf_term_);"

/* One allocation, which the registry frees by its first member. Other text is the original's. */
struct derived {
    stf_loop loop;
    stf_param params[STF_MAX_LOOP_PARAMS];
    char body[];
};

static struct derived *copy_of(const stf_loop *loop, size_t body_size) {
    struct derived *made = calloc(1, sizeof *made + body_size);
    if (!made)
        return NULL;
    made->loop = *loop;
    made->loop.source.params =
        memcpy(made->params, loop->source.params, loop->source.param_count * sizeof(stf_param));
    return made;
}

static stf_status adopt(struct stfi_registry *registry, struct derived *made, const stf_loop **kept,
                        struct stfi_error *error) {
    const stf_status status = stfi_registry_adopt(registry, &made->loop, error);
    if (status == STF_OK)
        *kept = &made->loop;
    return status;
}

static bool accumulates(const stf_loop_source *source) {
    for (size_t i = 0; i < source->param_count; i++)
        if (source->params[i].accumulate)
            return true;
    return false;
}

/* The loop itself, or if it accumulates, the same without that. */
static stf_status loop_for_part(struct stfi_registry *registry, struct stfi_known_loop *known,
                                const stf_loop **loop, struct stfi_error *error) {
    *loop = known->for_part ? known->for_part : known->description.loop;
    if (!accumulates(&(*loop)->source))
        return STF_OK;
    struct derived *made = copy_of(*loop, 0);
    if (!made)
        return stfi_fail_host_memory(error, "a loop");
    for (size_t i = 0; i < made->loop.source.param_count; i++)
        made->params[i].accumulate = false;
    const stf_status status = adopt(registry, made, &known->for_part, error);
    *loop = known->for_part;
    return status;
}

/* Its box is the parts, and it takes their results and then the datum of parameter `param`. It runs
 * only on a device. */
static stf_status loop_for_total(struct stfi_registry *registry, struct stfi_known_loop *known,
                                 size_t param, const stf_loop **loop, struct stfi_error *error) {
    *loop = known->for_total[param];
    if (*loop)
        return STF_OK;
    const stf_param *total = &known->description.loop->source.params[param];
    const size_t body_size = sizeof FOLD_BODY + strlen(stfi_combine_of(total));
    struct derived *made = copy_of(known->description.loop, body_size);
    if (!made)
        return stfi_fail_host_memory(error, "a loop");
    (void)snprintf(made->body, body_size, FOLD_BODY, stfi_combine_of(total));
    made->params[0] = (stf_param){.kind = STF_PARAM_EACH_IN,
                                  .type = total->type,
                                  .name = "stf_term_",
                                  .size = total->size,
                                  .alignment = total->alignment};
    made->params[1] = *total;
    made->params[1].name = "stf_total_";
    made->loop.source.param_count = 2;
    made->loop.source.indices = "stf_part_";
    made->loop.source.body = made->body;
    const stf_status status = adopt(registry, made, &known->for_total[param], error);
    *loop = known->for_total[param];
    return status;
}

struct grid_call {
    struct stfi_recorder *recorder;
    struct stfi_registry *registry;
    const stf_place *place;
    const stf_site *site;
    size_t label_size; /* each of its tasks gets the label */
    struct stfi_known_loop *known;
    const stf_loop_source *source;
    const stf_arg *args;

    /* By parameter, for data at the point and reductions. Parameters that are given the same datum
     * share their slices, or the parts would have to wait for each other. */
    stf_data sliced[STF_MAX_LOOP_PARAMS]; /* the datum, or one with a result for each part */
    stf_data slicings[STF_MAX_LOOP_PARAMS];
    size_t twins[STF_MAX_LOOP_PARAMS]; /* the first parameter with the same datum */
};

static stf_status record_one(const struct grid_call *call, const stf_place *place,
                             const stf_loop_params *params, struct stfi_block_share share,
                             const stf_arg *args, size_t arg_count) {
    struct stfi_recorder *recorder = call->recorder;
    recorder->next_label.size = call->label_size;
    const stf_status status =
        stfi_record_share(recorder, call->registry, params, share, call->site, args, arg_count);
    return status == STF_OK ? stfi_place_task(recorder, place, true) : status;
}

static stf_status check_divisible(const struct stfi_description *description,
                                  struct stfi_error *error) {
    const stf_loop_source *source = &description->loop->source;
    if (description->syncs_grid)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "it synchronises its grid, so it cannot be split among devices");
    if (description->kept != 0)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "its reductions keep indices, so it cannot be split among devices");
    if (stfi_loop_shapes_kernel(description))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "'%.100s' %s, so the loop cannot be split among devices",
                         source->params[__builtin_ctz(description->bins | description->scans)].name,
                         description->bins != 0 ? "has bins" : "is a scan");
    for (size_t i = 0; i < source->param_count; i++)
        if (source->params[i].kind == STF_PARAM_OUT || source->params[i].kind == STF_PARAM_INOUT)
            return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                             "argument %zu '%.100s' is a whole output, which a grid cannot "
                             "partition; make it per-element or a reduction",
                             i + 1, source->params[i].name);
    return STF_OK;
}

static bool is_seen_flat(const struct grid_call *call, size_t param) {
    return stfi_is_seen_flat(call->source->params[param].kind, call->known->description.rank,
                             stfi_table_find(call->recorder->table, call->args[param].as.data));
}

/* Every device takes all of such a datum, whose slices would share elements. */
static bool is_broadcast(const struct grid_call *call, size_t param) {
    return stfi_layout_broadcasts(
        &stfi_table_find(call->recorder->table, call->args[param].as.data)->layout);
}

static size_t find_twin(const struct grid_call *call, size_t param) {
    size_t twin = 0;
    while (twin < param && !(stfi_param_is_at_point(call->source->params[twin].kind) &&
                             call->args[twin].as.data.id_ == call->args[param].as.data.id_ &&
                             is_seen_flat(call, twin) == is_seen_flat(call, param)))
        twin++;
    return twin;
}

static stf_status add_results(struct grid_call *call, size_t param, size_t part_count) {
    struct stfi_recorder *recorder = call->recorder;
    const stf_shape shape = stf_shape_1d(part_count, call->source->params[param].size);
    struct stfi_datum *results = NULL;
    const stf_status status =
        stfi_add_workspace(recorder, part_count * shape.element_size, "results of parts", &results);
    if (status != STF_OK)
        return status;
    call->sliced[param] = stfi_table_handle(recorder->table, results);
    return stfi_layout_make(&shape, &results->layout, recorder->error);
}

/* The box is known to fit the datum. */
static bool is_all_of(const stf_box *box, stf_param_kind kind, const struct stfi_datum *datum) {
    size_t bytes = datum->layout.element_size;
    for (unsigned d = 0; d < box->rank; d++)
        bytes *= (size_t)(box->upper[d] - box->lower[d]);
    for (unsigned d = box->rank; stfi_param_has_reach(kind) && d < datum->layout.rank; d++)
        bytes *= datum->layout.extent[d];
    return datum->memory != STFI_MEMORY_TILE && bytes == stfi_layout_bytes(&datum->layout);
}

static stf_status begin_slicing(struct grid_call *call, const struct stfi_partition *partition) {
    const struct stfi_table *table = call->recorder->table;
    for (size_t i = 0; i < call->source->param_count; i++) {
        const stf_param_kind kind = call->source->params[i].kind;
        call->twins[i] = stfi_param_is_at_point(kind) ? find_twin(call, i) : i;
        if (stfi_param_reduces(kind) && add_results(call, i, partition->part_count) != STF_OK)
            return call->recorder->error->status;
        if (stfi_param_is_at_point(kind) && call->twins[i] == i && !is_broadcast(call, i))
            call->sliced[i] = call->args[i].as.data;
        if (stf_data_is_null(call->sliced[i]))
            continue;
        call->slicings[i] = stfi_slicing_begin(call->recorder->table, call->sliced[i]);
        if (stf_data_is_null(call->slicings[i]))
            return stfi_fail_host_memory(call->recorder->error, "recording");
        stfi_table_find(table, call->slicings[i])->family.overwrites =
            stfi_param_overwrites(kind) && call->known->description.bounded == 0 &&
            is_all_of(&partition->box, kind, stfi_table_find(table, call->sliced[i]));
    }
    return STF_OK;
}

static void end_slicing(const struct grid_call *call) {
    for (size_t i = 0; i < call->source->param_count; i++) {
        stfi_slice_end(call->recorder->table, call->slicings[i]);
        if (stfi_param_reduces(call->source->params[i].kind))
            stfi_slice_end(call->recorder->table, call->sliced[i]);
    }
}

/* Returns false when out of memory. */
static bool slice_args(const struct grid_call *call, const stf_box *box, size_t number,
                       stf_data *slices, stf_arg *args) {
    const stf_box result = stf_box_1d((int64_t)number, (int64_t)number + 1);
    for (size_t i = 0; i < call->source->param_count; i++) {
        const bool reduces = stfi_param_reduces(call->source->params[i].kind);
        args[i] = reduces ? stf_out(call->sliced[i]) : call->args[i];
        if (stf_data_is_null(call->slicings[call->twins[i]]))
            continue;
        if (call->twins[i] == i)
            slices[i] = stfi_slice(call->recorder->table, call->slicings[i], call->sliced[i],
                                   call->source->params[i].kind, reduces ? &result : box);
        args[i].as.data = slices[call->twins[i]];
        if (stf_data_is_null(args[i].as.data))
            return false;
    }
    return true;
}

/* A launch's box is its blocks. */
static stf_status record_part(const struct grid_call *call, stf_loop_params params,
                              const struct stfi_partition *partition, size_t number) {
    stf_data slices[STF_MAX_LOOP_PARAMS] = {0};
    stf_arg args[STF_MAX_LOOP_PARAMS];
    struct stfi_block_share share = {0};
    stf_place place = *call->place;
    place.members[0] = (uint8_t)stfi_partition_device(call->place, number);
    params.box = stfi_partition_part(partition, number);
    if (call->known->description.rank == 0) {
        const int64_t blocks = params.box.upper[0] - params.box.lower[0];
        params.widths.blocks = (size_t)blocks;
        share = (struct stfi_block_share){params.box.lower[0], partition->box.upper[0] - blocks};
    }
    const stf_status status =
        slice_args(call, &params.box, number, slices, args)
            ? record_one(call, &place, &params, share, args, call->source->param_count)
            : stfi_fail_host_memory(call->recorder->error, "recording");
    for (size_t i = 0; i < call->source->param_count; i++)
        stfi_slice_end(call->recorder->table, slices[i]);
    return status;
}

static stf_status record_total(const struct grid_call *call, size_t param, size_t part_count) {
    stf_loop_params params = {.box = stf_range((int64_t)part_count)};
    const stf_arg args[] = {stf_in(call->sliced[param]), call->args[param]};
    stf_status status =
        loop_for_total(call->registry, call->known, param, &params.loop, call->recorder->error);
    if (status == STF_OK)
        status = record_one(call, call->place, &params, (struct stfi_block_share){0}, args, 2);
    if (status != STF_OK)
        stfi_error_prefix(call->recorder->error, "combining the parts of argument %zu '%.100s'",
                          param + 1, call->source->params[param].name);
    return status;
}

static stf_status record_parts(struct grid_call *call, stf_loop_params params,
                               const struct stfi_partition *partition) {
    stf_status status =
        loop_for_part(call->registry, call->known, &params.loop, call->recorder->error);
    if (status == STF_OK)
        status = begin_slicing(call, partition);
    for (size_t number = 0; number < partition->part_count && status == STF_OK; number++)
        status = record_part(call, params, partition, number);
    for (size_t i = 0; i < call->source->param_count && status == STF_OK; i++)
        if (stfi_param_reduces(call->source->params[i].kind))
            status = record_total(call, i, partition->part_count);
    end_slicing(call);
    return status;
}

/* Leaves the partition with no parts if the box is empty. */
static stf_status divide(const struct grid_call *call, const stf_loop_params *params,
                         size_t arg_count, struct stfi_partition *partition) {
    struct stfi_recorder *recorder = call->recorder;
    stf_box box;
    stf_status status = check_divisible(&call->known->description, recorder->error);
    if (status == STF_OK)
        status = stfi_loop_extent(recorder, call->known, params, call->args, arg_count,
                                  call->place->member_count, &box);
    if (status != STF_OK || box.rank == 0)
        return status;
    return stfi_partition_make(call->place, &box, partition, recorder->error);
}

/* The snapshots are of the whole box, as one part may overwrite what another reads. */
static stf_status record_on_grid(struct grid_call call, const stf_loop_params *params,
                                 size_t arg_count, const struct stfi_partition *partition) {
    struct stfi_recorder *recorder = call.recorder;
    struct stfi_snapshots snapshots = {.place = call.place};
    stf_status status = stfi_loop_overwritten(recorder, call.known, params, call.args, arg_count,
                                              &snapshots.inputs);
    if (status == STF_OK)
        status = stfi_snapshots_take(&snapshots, recorder, params, call.site, call.args);
    call.args = snapshots.args;
    if (status == STF_OK && partition->part_count > 1 && call.place->member_count > 1)
        status = record_parts(&call, *params, partition);
    else if (status == STF_OK)
        status = record_one(&call, call.place, params, (struct stfi_block_share){0}, call.args,
                            arg_count);
    stfi_snapshots_end(&snapshots, recorder->table);
    return status;
}

stf_status stfi_record_loop_at(struct stfi_recorder *recorder, struct stfi_registry *registry,
                               const stf_place *place, const stf_loop_params *params,
                               const stf_site *site, const stf_arg *args, size_t arg_count) {
    struct grid_call call = {.recorder = recorder,
                             .registry = registry,
                             .place = place,
                             .site = site,
                             .label_size = recorder->next_label.size,
                             .args = args};
    struct stfi_partition partition = {0};
    stf_status status = stfi_find_to_record(recorder, registry, params->loop, &call.known);
    if (status == STF_OK && stfi_place_is_grid(place))
        status = divide(&call, params, arg_count, &partition);
    if (status != STF_OK)
        return status;
    if (!stfi_place_is_multi_device(recorder, place))
        return stfi_record_loop(recorder, registry, params, site, args, arg_count);
    call.source = &params->loop->source;
    return record_on_grid(call, params, arg_count, &partition);
}
