#include "lib/loop/slices.h"

#include "lib/data/part.h"

stf_data stfi_slicing_begin(struct stfi_table *table, stf_data data) {
    const uint32_t whole =
        stfi_table_slot(table, stfi_table_whole(table, stfi_table_find(table, data)));
    struct stfi_datum *split = stfi_table_add(table);
    if (!split)
        return (stf_data){0};
    split->memory = STFI_MEMORY_SPLIT;
    split->whole = split->parent = whole;
    return stfi_table_handle(table, split);
}

/* A loop with one index sees packed data of a higher rank as one row that starts at 0. */
static void cut_row(struct stfi_datum *slice, const struct stfi_datum *datum, const stf_box *box) {
    const size_t size = datum->layout.element_size;
    const stf_shape shape = stf_shape_1d((size_t)(box->upper[0] - box->lower[0]), size);
    struct stfi_error unused; /* part of a valid layout is valid */
    (void)stfi_layout_make(&shape, &slice->layout, &unused);
    slice->offset = datum->offset + (size_t)box->lower[0] * size;
    slice->origin[0] = box->lower[0];
}

static void cut_box(struct stfi_datum *slice, const struct stfi_datum *datum, const stf_box *box) {
    struct stfi_part part = stfi_part_all(&datum->layout);
    for (unsigned d = 0; d < datum->layout.rank; d++) {
        part.lower[d] = (size_t)(box->lower[d] - datum->origin[d]);
        part.upper[d] = (size_t)(box->upper[d] - datum->origin[d]);
        slice->origin[d] = box->lower[d];
    }
    slice->offset = datum->offset + stfi_part_layout(&datum->layout, &part, &slice->layout);
}

stf_data stfi_slice(struct stfi_table *table, stf_data slicing, stf_data data, const stf_box *box) {
    struct stfi_datum *slice = stfi_table_add(table);
    if (!slice)
        return (stf_data){0};
    const struct stfi_datum *split = stfi_table_find(table, slicing);
    const struct stfi_datum *datum = stfi_table_find(table, data);
    slice->memory = STFI_MEMORY_TILE;
    slice->whole = split->whole;
    slice->parent = stfi_table_slot(table, split);
    slice->site = datum->site;
    (datum->layout.rank > box->rank ? cut_row : cut_box)(slice, datum, box);
    return stfi_table_handle(table, slice);
}

void stfi_slice_end(struct stfi_table *table, stf_data handle) {
    struct stfi_datum *datum = stfi_table_find(table, handle);
    if (!datum)
        return;
    stfi_table_end_handle(datum);
    if (datum->use.number == 0) /* otherwise it is retired with its epoch */
        stfi_table_recycle(table, datum);
}
