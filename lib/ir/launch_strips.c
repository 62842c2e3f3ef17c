/* Cutting a stencil kernel's boxes into items. An item is a strip along the lanes, a
 * group of rows, and a chunk of the stream. The chunks' length cannot change a bit. */
#include "lib/base/size.h"
#include "lib/ir/launch.h"

enum { MOST_WAVES = 8 };

static void widen(struct stfi_hull *hull, const struct stfi_strip_shape *shape,
                  const struct stfi_bounds *bounds, const unsigned char *recorded) {
    const int64_t *lowers = (const int64_t *)(const void *)(recorded + bounds->lower);
    const int64_t *counts = (const int64_t *)(const void *)(recorded + bounds->count);
    const bool is_first = hull->upper[0] == hull->lower[0];
    for (int axis = 0; axis < STFI_AXES; axis++) {
        const unsigned d = shape->index[axis];
        const int64_t lower = d == STFI_NO_DIMENSION ? 0 : lowers[d];
        const int64_t upper = d == STFI_NO_DIMENSION ? 1 : lower + counts[d];
        hull->lower[axis] = is_first || lower < hull->lower[axis] ? lower : hull->lower[axis];
        hull->upper[axis] = is_first || upper > hull->upper[axis] ? upper : hull->upper[axis];
    }
}

/* Every chunk pays for the extra slices, and the last wave of items should be full. Waves overlap,
 * and even out items that take longer. */
static uint64_t chunk_slices(uint64_t slices, uint64_t columns, uint64_t at_once, uint64_t extra) {
    uint64_t best = slices;
    uint64_t least = UINT64_MAX;
    for (uint64_t wanted = 1; wanted <= MOST_WAVES; wanted++) {
        const uint64_t chunks = wanted * at_once / columns;
        const uint64_t length = stfi_divide_up(slices, chunks != 0 ? chunks : 1);
        const uint64_t waves = stfi_divide_up(columns * stfi_divide_up(slices, length), at_once);
        const uint64_t time = (length + extra + 1) * waves;
        best = time < least ? length : best;
        least = time < least ? time : least;
    }
    return best;
}

static uint64_t side_of(const struct stfi_hull *hull, enum stfi_axis axis) {
    return (uint64_t)(hull->upper[axis] - hull->lower[axis]);
}

void stfi_cut_strips(const struct stfi_generated *kernel, const struct stfi_frame_source *boxes,
                     size_t box_count, const unsigned char *recorded, struct stfi_strip_cut *cut) {
    const struct stfi_strip_shape *shape = &kernel->strips;
    struct stfi_hull *swept = cut->slots;
    memset(cut->slots, 0, shape->slot_count * sizeof *cut->slots);
    for (const struct stfi_frame_source *box = boxes; box < boxes + box_count; box++) {
        widen(&cut->slots[box->bounds.slot], shape, &box->bounds, recorded);
        if (box->bounds.is_swept)
            widen(swept, shape, &box->bounds, recorded);
    }
    const uint64_t block_items = stfi_block_warps(shape->choice) / shape->choice.warps;
    cut->strips = stfi_divide_up(side_of(swept, STFI_LANES), shape->width);
    cut->groups = stfi_divide_up(side_of(swept, STFI_ROWS), shape->height);
    cut->slices = !stfi_strips_stream(shape)
                      ? 1
                      : chunk_slices(side_of(swept, STFI_STREAM), cut->strips * cut->groups,
                                     kernel->occupancy.blocks * block_items, shape->extra_slices);
    cut->items =
        cut->strips * cut->groups * stfi_divide_up(side_of(swept, STFI_STREAM), cut->slices);
    cut->blocks = stfi_divide_up(cut->items, block_items);
    if (kernel->grid == STFI_GRID_RESIDENT_STRIPS && cut->blocks > kernel->occupancy.blocks)
        cut->blocks = kernel->occupancy.blocks;
}
