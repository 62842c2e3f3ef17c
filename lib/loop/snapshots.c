#include "lib/loop/snapshots.h"

#include "lib/loop/slices.h"
#include "lib/record/args.h"
#include "lib/record/placement.h"

#include <stf/data.h>

/* Packed, and with the box's indices. */
static stf_status add_temporary(struct stfi_recorder *recorder, const stf_box *box,
                                size_t element_size, stf_data *handle) {
    stf_shape shape = {.element_size = element_size, .rank = box->rank};
    for (unsigned d = 0; d < box->rank; d++)
        shape.extent[d] = (size_t)(box->upper[d] - box->lower[d]);
    struct stfi_layout layout;
    struct stfi_datum *datum = NULL;
    stf_status status = stfi_layout_make(&shape, &layout, recorder->error);
    if (status == STF_OK)
        status = stfi_add_workspace(recorder, layout.span, "snapshot", &datum);
    if (status != STF_OK)
        return status;
    datum->layout = layout;
    memcpy(datum->origin, box->lower, box->rank * sizeof *box->lower);
    *handle = stfi_table_handle(recorder->table, datum);
    return STF_OK;
}

/* The label is for the loop alone, and a stream of the caller's is for both. */
static stf_status record_copy(struct stfi_recorder *recorder, const stf_place *place,
                              const stf_copy_params *params) {
    const size_t label_size = recorder->next_label.size;
    const bool is_placed = recorder->next_is_placed;
    recorder->next_label.size = 0;
    stf_status status = stfi_record_copy(recorder, params);
    if (status == STF_OK && place)
        status = stfi_place_task(recorder, place, 0);
    recorder->next_label.size = label_size;
    recorder->next_is_placed = is_placed;
    return status;
}

static stf_status copy_box(struct stfi_recorder *recorder, const stf_place *place,
                           stf_copy_params params, const stf_box *box) {
    const stf_data slicing = stfi_slicing_begin(recorder->table, params.source);
    params.source = stf_data_is_null(slicing)
                        ? slicing
                        : stfi_slice(recorder->table, slicing, params.source, box);
    const stf_status status = stf_data_is_null(params.source)
                                  ? stfi_fail_host_memory(recorder->error, "recording")
                                  : record_copy(recorder, place, &params);
    stfi_slice_end(recorder->table, params.source);
    stfi_slice_end(recorder->table, slicing);
    return status;
}

stf_status stfi_snapshots_take(struct stfi_snapshots *snapshots, struct stfi_recorder *recorder,
                               const stf_loop_params *params, const stf_site *site,
                               const stf_arg *args) {
    const stf_loop_source *source = &params->loop->source;
    const stf_box one = stf_range(1);
    snapshots->taken = 0;
    for (size_t i = 0; i < source->param_count; i++) {
        snapshots->args[i] = args[i];
        if (!(snapshots->inputs >> i & 1))
            continue;
        const stf_param *param = &source->params[i];
        const bool each = stfi_param_is_each(param->kind);
        stf_copy_params copy = {.source = args[i].as.data,
                                .site = {"snapshot", site->file, site->line}};
        stf_status status =
            add_temporary(recorder, each ? &params->box : &one, param->size, &copy.target);
        if (status == STF_OK) {
            snapshots->taken |= UINT32_C(1) << i;
            snapshots->args[i].as.data = copy.target;
            status = each ? copy_box(recorder, snapshots->place, copy, &params->box)
                          : record_copy(recorder, snapshots->place, &copy);
        }
        if (status != STF_OK) {
            stfi_error_prefix(recorder->error, "copying argument %zu '%.100s', which it overwrites",
                              i + 1, param->name);
            return status;
        }
    }
    return STF_OK;
}

void stfi_snapshots_end(const struct stfi_snapshots *snapshots, struct stfi_table *table) {
    for (unsigned i = 0; i < STF_MAX_LOOP_PARAMS; i++)
        if (snapshots->taken >> i & 1)
            stfi_slice_end(table, snapshots->args[i].as.data);
}
