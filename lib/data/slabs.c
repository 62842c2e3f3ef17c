#include "lib/data/slabs.h"

#include "lib/base/size.h"

#include <string.h>

struct stfi_layers stfi_layers_of(const struct stfi_layout *whole) {
    const struct stfi_layers one = {.count = 1, .pitch = whole->span, .thickness = whole->span};
    unsigned order[STF_MAX_RANK];
    const unsigned count = stfi_layout_order(whole, order);
    if (count == 0)
        return one;
    const unsigned d = order[count - 1];
    const size_t pitch = whole->stride[d] * whole->element_size;
    const size_t thickness = whole->span - (whole->extent[d] - 1) * pitch;
    return thickness <= pitch ? (struct stfi_layers){d, whole->extent[d], pitch, thickness} : one;
}

struct stfi_interval stfi_part_layers(const struct stfi_layers *layers,
                                      const struct stfi_part *part) {
    return layers->count == 1 ? stfi_all_layers(layers)
                              : (struct stfi_interval){part->lower[layers->dimension],
                                                       part->upper[layers->dimension]};
}

struct stfi_part stfi_part_within(const struct stfi_layers *layers, struct stfi_part part,
                                  struct stfi_interval range) {
    if (layers->count > 1) {
        part.lower[layers->dimension] = range.lower;
        part.upper[layers->dimension] = range.upper;
    }
    return part;
}

struct stfi_interval stfi_slab_bytes(const struct stfi_layers *layers, struct stfi_interval range) {
    return (struct stfi_interval){range.lower * layers->pitch / STFI_DATA_ALIGNMENT *
                                      STFI_DATA_ALIGNMENT,
                                  (range.upper - 1) * layers->pitch + layers->thickness};
}

/* The position of the first slab that ends after the layer. */
static size_t first_past(const struct stfi_buffer *slabs, size_t layer) {
    const struct stfi_slab *all = slabs->bytes;
    size_t low = 0;
    for (size_t high = stfi_slab_count(slabs); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (all[middle].layers.upper <= layer)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct stfi_slab *stfi_slab_from(const struct stfi_buffer *slabs, size_t layer) {
    const size_t position = first_past(slabs, layer);
    return position < stfi_slab_count(slabs) ? (const struct stfi_slab *)slabs->bytes + position
                                             : NULL;
}

struct stfi_interval stfi_slabs_in_way(const struct stfi_buffer *slabs,
                                       const struct stfi_layers *layers,
                                       struct stfi_interval *range) {
    const struct stfi_slab *all = slabs->bytes;
    const struct stfi_interval bytes = stfi_slab_bytes(layers, *range);
    size_t first = first_past(slabs, range->lower);
    size_t end = first;
    while (first > 0 && stfi_slab_bytes(layers, all[first - 1].layers).upper > bytes.lower)
        first--;
    while (end < stfi_slab_count(slabs) &&
           stfi_slab_bytes(layers, all[end].layers).lower < bytes.upper)
        end++;
    if (first < end && all[first].layers.lower < range->lower)
        range->lower = all[first].layers.lower;
    if (first < end && all[end - 1].layers.upper > range->upper)
        range->upper = all[end - 1].layers.upper;
    return (struct stfi_interval){first, end};
}

void stfi_slabs_remove(struct stfi_buffer *slabs, struct stfi_interval positions) {
    struct stfi_slab *all = slabs->bytes;
    if (positions.lower == positions.upper)
        return;
    memmove(all + positions.lower, all + positions.upper,
            (stfi_slab_count(slabs) - positions.upper) * sizeof *all);
    slabs->size -= stfi_interval_length(positions) * sizeof *all;
}

void stfi_slabs_insert(struct stfi_buffer *slabs, size_t position, struct stfi_slab slab) {
    struct stfi_slab *all = slabs->bytes;
    memmove(all + position + 1, all + position, (stfi_slab_count(slabs) - position) * sizeof *all);
    all[position] = slab;
    slabs->size += sizeof *all;
}
