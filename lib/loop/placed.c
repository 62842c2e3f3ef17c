#include "lib/loop/derived.h"
#include "lib/loop/neighbourhoods.h"
#include "lib/loop/record.h"
#include "lib/loop/snapshots.h"
#include "lib/place/partition.h"
#include "lib/place/prepare.h"
#include "lib/record/task.h"

#include <stf/data.h>

struct grid_call {
    struct stfi_recorder *recorder;
    struct stfi_registry *registry;
    const stf_place *place;
    const stf_site *site;
    size_t label_size; /* each of its tasks gets the label */
    struct stfi_known_loop *known;
    const stf_loop_source *source;
    const stf_arg *args;
    struct stfi_partition partition; /* it has no parts unless the box is divided */

    /* By parameter. */
    stf_data results[STF_MAX_LOOP_PARAMS];  /* a reduction's, one for each part */
    stf_data slicings[STF_MAX_LOOP_PARAMS]; /* null if every part takes the argument as it is */
    stf_arg part_args[STF_MAX_LOOP_PARAMS]; /* but for their slices */
};

static stf_status record_one(const struct grid_call *call, const stf_place *place,
                             const stf_loop_params *params, struct stfi_loop_part part,
                             const stf_arg *args, size_t arg_count) {
    struct stfi_recorder *recorder = call->recorder;
    const bool is_chosen_later = stfi_place_is_automatic(place) && place->member_count > 1;
    part.site = (struct stfi_box_site){is_chosen_later ? STFI_ANY_DEVICE : place->members[0],
                                       call->partition.part_count};
    if (!stfi_boxes_reserve(&call->registry->boxes))
        return stfi_fail_host_memory(recorder->error, "recording");
    recorder->next_label.size = call->label_size;
    const stf_status status =
        stfi_record_part(recorder, call->registry, params, &part, call->site, args, arg_count);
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
    return STF_OK;
}

static const struct stfi_datum *datum_of(const struct grid_call *call, size_t param) {
    return call->source->params[param].kind == STF_PARAM_VALUE
               ? NULL
               : stfi_table_find(call->recorder->table, call->args[param].as.data);
}

static const struct stfi_datum *whole_of(const struct grid_call *call, size_t param) {
    const struct stfi_datum *datum = datum_of(call, param);
    return datum ? stfi_table_whole(call->recorder->table, datum) : NULL;
}

/* How each part's slice is cut. */

struct cutter {
    const struct stfi_partition *partition;
    const stf_param *param;
};

static struct stfi_slice_bounds cut_reach(const void *user, const struct stfi_datum *datum,
                                          size_t number) {
    const struct cutter *cutter = user;
    stf_box box = cutter->partition->parts[number].box;
    if (stfi_is_seen_flat(cutter->param->kind, box.rank, datum))
        return stfi_cut_row(datum, &box);
    for (unsigned d = 0; cutter->param->kind == STF_PARAM_NEAR && d < box.rank; d++) {
        box.lower[d] += stfi_reach(cutter->param, d)[0];
        box.upper[d] += stfi_reach(cutter->param, d)[1];
    }
    return stfi_cut_box(datum, &box);
}

static struct stfi_slice_bounds cut_result(const void *user, const struct stfi_datum *datum,
                                           size_t number) {
    const stf_box box = stf_box_1d((int64_t)number, (int64_t)number + 1);
    (void)user;
    return stfi_cut_box(datum, &box);
}

/* A broadcast datum's slices would share elements. A raw subscript counts from the first element of
 * all. */
static bool stays_in_reach(const struct grid_call *call, size_t param) {
    const stf_param_kind kind = call->source->params[param].kind;
    return stfi_param_is_local(kind) && !stfi_layout_broadcasts(&datum_of(call, param)->layout) &&
           !(stfi_param_has_reach(kind) && call->known->description.hides_neighbours);
}

/* Makes the argument ask for a copy that all members reach. Returns false if there is none. */
static bool find_common_copy(const struct grid_call *call, const struct stfi_datum *whole,
                             stf_arg *arg) {
    if (arg->place != 0 || whole->unified)
        return true;
    const stf_place *grid = call->place;
    uint32_t devices = 0;
    for (unsigned m = 0; m < grid->member_count; m++)
        devices |= STFI_IN(grid->members[m]);
    for (unsigned m = 0; m < grid->member_count; m++) {
        const unsigned store = grid->members[m];
        if (!(devices & ~stfi_devices_that_reach(&call->recorder->backend->links, whole, store))) {
            *arg = stf_placed(*arg, stf_place_device(store));
            return true;
        }
    }
    return false;
}

/* Whether the parts can write a whole output side by side. A body's atomics hold only on its own
 * device. If they cannot, each part takes the datum itself, and so they follow each other. */
static bool share_output(struct grid_call *call, size_t param) {
    const struct stfi_description *description = &call->known->description;
    const struct stfi_datum *whole = whole_of(call, param);
    bool shares = description->self_contained && !description->has_atomics &&
                  datum_of(call, param)->layout.span != 0;
    for (size_t i = 0; i < call->source->param_count; i++)
        shares &= i == param || whole_of(call, i) != whole;
    return shares && find_common_copy(call, whole, &call->part_args[param]);
}

static stf_status add_results(struct grid_call *call, size_t param) {
    const size_t part_count = call->partition.part_count;
    struct stfi_recorder *recorder = call->recorder;
    const stf_shape shape = stf_shape_1d(part_count, call->source->params[param].size);
    struct stfi_datum *results = NULL;
    const stf_status status =
        stfi_add_workspace(recorder, part_count * shape.element_size, "results of parts", &results);
    if (status != STF_OK)
        return status;
    call->results[param] = stfi_table_handle(recorder->table, results);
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

static stf_status begin_slicing(struct grid_call *call, size_t param) {
    const struct cutter cutter = {&call->partition, &call->source->params[param]};
    const stf_param_kind kind = cutter.param->kind;
    struct stfi_slicing_request request = {.count = call->partition.part_count, .user = &cutter};
    struct stfi_recent_slicings *recent = NULL;
    call->part_args[param] = call->args[param];
    if (stfi_param_reduces(kind)) {
        if (add_results(call, param) != STF_OK)
            return call->recorder->error->status;
        call->part_args[param] = stf_out(call->results[param]);
        request.cut = cut_result;
    } else if (stays_in_reach(call, param)) {
        request.cut = cut_reach;
        request.overwrites = stfi_param_overwrites(kind) &&
                             is_all_of(&call->partition.box, kind, datum_of(call, param));
        recent = &call->registry->slicings;
    } else if (stfi_param_is_array(kind) && !stfi_param_only_reads(kind) &&
               share_output(call, param)) {
        request.cut = stfi_cut_copy;
    } else {
        return STF_OK;
    }
    request.data = call->part_args[param].as.data;
    call->slicings[param] = stfi_slicing_begin(call->recorder->table, recent, &request);
    return stf_data_is_null(call->slicings[param])
               ? stfi_fail_host_memory(call->recorder->error, "recording")
               : STF_OK;
}

static stf_place place_of_part(const struct grid_call *call, size_t number) {
    stf_place place = *call->place;
    place.members[0] = place.members[call->partition.parts[number].member];
    return place;
}

/* A launch's box is its blocks. */
static stf_status record_part(struct grid_call *call, stf_loop_params params, size_t number) {
    struct stfi_loop_part part = {.undivided = call->args};
    const stf_place place = place_of_part(call, number);
    params.box = call->partition.parts[number].box;
    if (call->known->description.rank == 0) {
        const int64_t blocks = params.box.upper[0] - params.box.lower[0];
        params.widths.blocks = (size_t)blocks;
        part.first_block = params.box.lower[0];
        part.other_blocks = call->partition.box.upper[0] - blocks;
    }
    for (size_t i = 0; i < call->source->param_count; i++)
        if (!stf_data_is_null(call->slicings[i]))
            call->part_args[i].as.data =
                stfi_slice(call->recorder->table, call->slicings[i], number);
    return record_one(call, &place, &params, part, call->part_args, call->source->param_count);
}

static stf_status record_total(const struct grid_call *call, size_t param) {
    stf_loop_params params = {.box = stf_range((int64_t)call->partition.part_count)};
    const stf_arg args[] = {stf_in(call->results[param]), call->args[param]};
    stf_status status = stfi_loop_for_total(call->registry, call->known, param, &params.loop,
                                            call->recorder->error);
    if (status == STF_OK)
        status = record_one(call, call->place, &params, (struct stfi_loop_part){0}, args, 2);
    if (status != STF_OK)
        stfi_error_prefix(call->recorder->error, "combining the parts of argument %zu '%.100s'",
                          param + 1, call->source->params[param].name);
    return status;
}

static stf_status record_parts(struct grid_call *call, stf_loop_params params) {
    const size_t param_count = call->source->param_count;
    stf_status status =
        stfi_loop_for_part(call->registry, call->known, &params.loop, call->recorder->error);
    for (size_t i = 0; i < param_count && status == STF_OK; i++)
        status = begin_slicing(call, i);
    for (size_t number = 0; number < call->partition.part_count && status == STF_OK; number++)
        status = record_part(call, params, number);
    for (size_t i = 0; i < param_count && status == STF_OK; i++)
        if (stfi_param_reduces(call->source->params[i].kind))
            status = record_total(call, i);
    for (size_t i = 0; i < param_count; i++) {
        stfi_slicing_end(call->recorder->table, call->slicings[i]);
        stfi_slicing_end(call->recorder->table, call->results[i]);
    }
    return status;
}

/* Leaves the partition with no parts if the box is empty. */
static stf_status divide(struct grid_call *call, const stf_loop_params *params, size_t arg_count) {
    struct stfi_recorder *recorder = call->recorder;
    stf_box box;
    stf_status status = check_divisible(&call->known->description, recorder->error);
    if (status == STF_OK)
        status = stfi_loop_extent(recorder, call->known, params, call->args, arg_count,
                                  call->place->member_count, &box);
    if (status != STF_OK || box.rank == 0)
        return status;
    return stfi_partition_make(call->place, &box, &call->registry->parts, &call->partition,
                               recorder->error);
}

/* The snapshots are of the whole box, as one part may overwrite what another reads. */
static stf_status record_on_grid(struct grid_call call, const stf_loop_params *params,
                                 size_t arg_count) {
    struct stfi_recorder *recorder = call.recorder;
    const stf_place place = call.partition.part_count == 1 ? place_of_part(&call, 0) : *call.place;
    struct stfi_snapshots snapshots = {.place = &place};
    stf_status status = stfi_loop_overwritten(recorder, call.known, params, call.args, arg_count,
                                              &snapshots.inputs);
    if (status == STF_OK)
        status = stfi_snapshots_take(&snapshots, recorder, params, call.site, call.args);
    call.args = snapshots.args;
    if (status == STF_OK && call.partition.part_count > 1 && place.member_count > 1)
        status = record_parts(&call, *params);
    else if (status == STF_OK)
        status =
            record_one(&call, &place, params, (struct stfi_loop_part){0}, call.args, arg_count);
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
    stf_status status = stfi_find_to_record(recorder, registry, params->loop, &call.known);
    if (status == STF_OK && stfi_place_is_grid(place))
        status = divide(&call, params, arg_count);
    if (status != STF_OK)
        return status;
    if (!stfi_place_is_multi_device(recorder, place))
        return stfi_record_loop(recorder, registry, params, site, args, arg_count);
    call.source = &params->loop->source;
    return record_on_grid(call, params, arg_count);
}
