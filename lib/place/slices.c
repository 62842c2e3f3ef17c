#include "lib/place/slices.h"

#include "lib/data/directory.h"

#include <stf/data.h>

struct stfi_slice_bounds stfi_cut_all(const struct stfi_datum *datum) {
    struct stfi_slice_bounds cut = {.offset = datum->family.offset, .layout = datum->layout};
    memcpy(cut.origin, datum->origin, sizeof cut.origin);
    return cut;
}

struct stfi_slice_bounds stfi_cut_copy(const void *user, const struct stfi_datum *datum,
                                       size_t number) {
    (void)user;
    (void)number;
    return stfi_cut_all(datum);
}

struct stfi_slice_bounds stfi_cut_box(const struct stfi_datum *datum, const stf_box *box) {
    struct stfi_slice_bounds cut = stfi_cut_all(datum);
    struct stfi_part part = stfi_part_all(&datum->layout);
    for (unsigned d = 0; d < datum->layout.rank && d < box->rank; d++) {
        part.lower[d] = (size_t)(box->lower[d] - datum->origin[d]);
        part.upper[d] = (size_t)(box->upper[d] - datum->origin[d]);
        cut.origin[d] = box->lower[d];
    }
    cut.offset += stfi_part_layout(&datum->layout, &part, &cut.layout);
    return cut;
}

struct stfi_slice_bounds stfi_cut_row(const struct stfi_datum *datum, const stf_box *box) {
    const size_t size = datum->layout.element_size;
    const stf_shape shape = stf_shape_1d((size_t)(box->upper[0] - box->lower[0]), size);
    struct stfi_slice_bounds cut = {.offset = datum->family.offset + (size_t)box->lower[0] * size,
                                    .origin = {box->lower[0]}};
    struct stfi_error unused; /* part of a valid layout is valid */
    (void)stfi_layout_make(&shape, &cut.layout, &unused);
    return cut;
}

static size_t slice_count(const struct stfi_datum *split) {
    return split->family.children.size / sizeof(uint32_t);
}

static struct stfi_datum *slice_of(const struct stfi_table *table, const struct stfi_datum *split,
                                   size_t number) {
    return &table->data[((const uint32_t *)split->family.children.bytes)[number]];
}

static uint32_t whole_slot(const struct stfi_table *table, stf_data data) {
    return stfi_table_slot(table, stfi_table_whole(table, stfi_table_find(table, data)));
}

/* The slicing, if it is live, or has ended but keeps its slot for the pending epoch. */
static struct stfi_datum *find_pending(const struct stfi_table *table, stf_data slicing) {
    struct stfi_datum *split = stfi_table_find(table, slicing);
    if (split)
        return split;
    slicing.id_ += (uint64_t)1 << 32;
    split = stfi_table_find(table, slicing);
    return split && split->use.number != 0 ? split : NULL;
}

static bool matches(const struct stfi_table *table, const struct stfi_datum *split,
                    const struct stfi_slicing_request *request) {
    bool same = split->family.whole == whole_slot(table, request->data) &&
                slice_count(split) == request->count;
    for (size_t number = 0; same && number < request->count; number++) {
        const struct stfi_slice_bounds has = stfi_cut_all(slice_of(table, split, number));
        const struct stfi_slice_bounds wants =
            request->cut(request->user, stfi_table_find(table, request->data), number);
        same = memcmp(&has, &wants, sizeof has) == 0;
    }
    return same;
}

/* The caller has never had these handles, so they may come back. */
static void revive(const struct stfi_table *table, struct stfi_datum *split) {
    if (stfi_datum_is_live(split))
        return;
    split->generation--;
    for (size_t number = 0; number < slice_count(split); number++)
        slice_of(table, split, number)->generation--;
}

static stf_data find_recent(const struct stfi_table *table,
                            const struct stfi_recent_slicings *recent,
                            const struct stfi_slicing_request *request) {
    for (unsigned i = 0; i < STFI_RECENT_SLICINGS; i++) {
        struct stfi_datum *split = find_pending(table, recent->of[i]);
        if (split && matches(table, split, request)) {
            revive(table, split);
            return recent->of[i];
        }
    }
    return (stf_data){0};
}

static bool add_slice(struct stfi_table *table, stf_data slicing,
                      const struct stfi_slicing_request *request, size_t number) {
    struct stfi_datum *slice = stfi_table_add(table);
    if (!slice)
        return false;
    struct stfi_datum *split = stfi_table_find(table, slicing);
    const uint32_t slot = stfi_table_slot(table, slice);
    if (!stfi_buffer_append(&split->family.children, &slot, sizeof slot)) {
        stfi_table_abandon(table, slice);
        return false;
    }
    const struct stfi_datum *datum = stfi_table_find(table, request->data);
    const struct stfi_slice_bounds cut = request->cut(request->user, datum, number);
    slice->memory = STFI_MEMORY_TILE;
    slice->family.whole = split->family.whole;
    slice->family.parent = stfi_table_slot(table, split);
    slice->family.offset = cut.offset;
    slice->layout = cut.layout;
    memcpy(slice->origin, cut.origin, sizeof cut.origin);
    slice->site = datum->site;
    return true;
}

static stf_data add_slicing(struct stfi_table *table, const struct stfi_slicing_request *request) {
    struct stfi_datum *split = stfi_table_add(table);
    if (!split)
        return (stf_data){0};
    split->memory = STFI_MEMORY_SPLIT;
    split->family.whole = split->family.parent = whole_slot(table, request->data);
    split->family.overwrites = request->overwrites;
    const stf_data slicing = stfi_table_handle(table, split);
    for (size_t number = 0; number < request->count; number++) {
        if (!add_slice(table, slicing, request, number)) {
            stfi_slicing_end(table, slicing);
            return (stf_data){0};
        }
    }
    return slicing;
}

/* Only a datum's first task in the epoch asks whether it is overwritten, so a slicing that is found
 * keeps its answer. */
stf_data stfi_slicing_begin(struct stfi_table *table, struct stfi_recent_slicings *recent,
                            const struct stfi_slicing_request *request) {
    stf_data slicing = recent ? find_recent(table, recent, request) : (stf_data){0};
    if (!stf_data_is_null(slicing))
        return slicing;
    slicing = add_slicing(table, request);
    if (recent)
        recent->of[recent->next++ % STFI_RECENT_SLICINGS] = slicing;
    return slicing;
}

stf_data stfi_slice(const struct stfi_table *table, stf_data slicing, size_t number) {
    return stfi_table_handle(table, slice_of(table, stfi_table_find(table, slicing), number));
}

static void end(struct stfi_table *table, struct stfi_datum *datum) {
    stfi_table_end_handle(datum);
    if (datum->use.number == 0) /* otherwise it is retired with its epoch */
        stfi_table_recycle(table, datum);
}

void stfi_slicing_end(struct stfi_table *table, stf_data handle) {
    struct stfi_datum *datum = stfi_table_find(table, handle);
    if (!datum)
        return;
    for (size_t number = slice_count(datum); number-- > 0;)
        end(table, slice_of(table, datum, number));
    end(table, datum);
}
