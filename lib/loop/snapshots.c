#include "lib/loop/snapshots.h"

#include "lib/loop/neighbourhoods.h"
#include "lib/place/slices.h"
#include "lib/record/recorder.h"
#include "lib/record/task.h"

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

static struct stfi_slice_bounds cut_read(const void *user, const struct stfi_datum *datum,
                                         size_t number) {
    const stf_box *box = user;
    (void)number;
    return stfi_is_seen_flat(STF_PARAM_EACH_IN, box->rank, datum) ? stfi_cut_row(datum, box)
                                                                  : stfi_cut_box(datum, box);
}

static stf_status copy_box(struct stfi_recorder *recorder, const stf_place *place,
                           stf_copy_params params, const stf_box *box) {
    const struct stfi_slicing_request request = {params.source, 1, cut_read, box, false};
    const stf_data slicing = stfi_slicing_begin(recorder->table, NULL, &request);
    if (stf_data_is_null(slicing))
        return stfi_fail_host_memory(recorder->error, "recording");
    params.source = stfi_slice(recorder->table, slicing, 0);
    const stf_status status = record_copy(recorder, place, &params);
    stfi_slicing_end(recorder->table, slicing);
    return status;
}

/* The elements that the loop reads, by the datum's dimensions. */
static stf_box part_read(const stf_param *param, const stf_box *box) {
    if (stfi_param_is_each(param->kind))
        return *box;
    stf_box part = stf_range(1);
    for (unsigned d = 0; d < stfi_by_count(param); part.rank = ++d) {
        part.lower[d] = box->lower[stfi_by_index(param, d)];
        part.upper[d] = box->upper[stfi_by_index(param, d)];
    }
    return part;
}

stf_status stfi_snapshots_take(struct stfi_snapshots *snapshots, struct stfi_recorder *recorder,
                               const stf_loop_params *params, const stf_site *site,
                               const stf_arg *args) {
    const stf_loop_source *source = &params->loop->source;
    snapshots->taken = 0;
    for (size_t i = 0; i < source->param_count; i++) {
        snapshots->args[i] = args[i];
        if (!(snapshots->inputs >> i & 1))
            continue;
        const stf_param *param = &source->params[i];
        const stf_box part = part_read(param, &params->box);
        stf_copy_params copy = {.source = args[i].as.data,
                                .site = {"snapshot", site->file, site->line}};
        stf_status status = add_temporary(recorder, &part, param->size, &copy.target);
        if (status == STF_OK) {
            snapshots->taken |= UINT32_C(1) << i;
            snapshots->args[i].as.data = copy.target;
            status = stfi_param_is_indexed(param)
                         ? copy_box(recorder, snapshots->place, copy, &part)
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
            stfi_slicing_end(table, snapshots->args[i].as.data);
}
