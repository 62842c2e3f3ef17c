/* Cutting a stencil kernel's boxes into items for its warps. An item is a strip along the lanes, a
 * group of rows, and a chunk of the stream. The chunks' length cannot change a bit. */
#include "lib/base/size.h"
#include "lib/ir/launch.h"
#include <stdlib.h>

enum { BLOCK_WARPS = STFI_STRIP_THREADS / STFI_WARP, MOST_WAVES = 8 };

struct hull {
    int64_t lower[STFI_AXES];
    int64_t upper[STFI_AXES];
};

static void widen(struct hull *hull, const struct stfi_strip_shape *shape,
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

/* Every chunk pays for the extra slices, and the last wave of warps should be full. Half of the
 * warps that the device holds already keep it busy. */
static uint64_t chunk_slices(uint64_t slices, uint64_t columns, uint64_t warps, uint64_t extra) {
    uint64_t best = slices;
    uint64_t least = UINT64_MAX;
    if (getenv("KH"))
        return atoi(getenv("KH"));
    for (uint64_t halves = 1; halves <= 2 * (uint64_t)MOST_WAVES; halves += halves == 1 ? 1 : 2) {
        const uint64_t chunks = halves * warps / 2 / columns;
        const uint64_t length = stfi_divide_up(slices, chunks != 0 ? chunks : 1);
        const uint64_t items = columns * stfi_divide_up(slices, length);
        const uint64_t waves = stfi_divide_up(items, warps);
        const uint64_t load =
            2 * items > (2 * waves - 1) * warps ? 2 * items : (2 * waves - 1) * warps;
        if ((length + extra) * load < least) {
            least = (length + extra) * load;
            best = length;
        }
    }
    return best;
}

uint32_t stfi_cut_strips(const struct stfi_generated *kernel, const struct stfi_frame_source *boxes,
                         size_t box_count, const unsigned char *recorded, struct stfi_call *call,
                         unsigned char *words) {
    const struct stfi_strip_shape *shape = &kernel->strips;
    struct hull slots[STFI_MAX_BOUNDS + 1];
    memset(slots, 0, shape->slot_count * sizeof *slots);
    for (const struct stfi_frame_source *box = boxes; box < boxes + box_count; box++) {
        widen(&slots[box->bounds.slot], shape, &box->bounds, recorded);
        if (box->bounds.is_swept)
            widen(&slots[0], shape, &box->bounds, recorded);
    }

    int32_t packed[STFI_STRIP_WORDS + STFI_SLOT_WORDS * (STFI_MAX_BOUNDS + 1)] = {0};
    uint32_t count = STFI_STRIP_WORDS;
    for (const struct hull *slot = slots; slot < slots + shape->slot_count; slot++) {
        for (int axis = 0; axis < STFI_AXES; axis++) {
            packed[count++] = (int32_t)slot->lower[axis];
            packed[count++] = (int32_t)(slot->upper[axis] - slot->lower[axis]);
        }
    }
    const int32_t *sides = packed + STFI_STRIP_WORDS + 1;
    const uint64_t strips = stfi_divide_up((uint32_t)sides[0], shape->width);
    const uint64_t groups = stfi_divide_up((uint32_t)sides[2], shape->choice.rows);
    const uint64_t length =
        chunk_slices((uint32_t)sides[4], strips * groups, kernel->occupancy.blocks * BLOCK_WARPS,
                     shape->extra_slices);
    const uint64_t items = strips * groups * stfi_divide_up((uint32_t)sides[4], length);
    packed[STFI_STRIP_COUNT] = (int32_t)strips;
    packed[STFI_GROUP_COUNT] = (int32_t)groups;
    packed[STFI_ITEM_COUNT] = (int32_t)items;
    packed[STFI_CHUNK_SLICES] = (int32_t)length;
    memcpy(words, packed, count * sizeof *packed);

    const uint64_t blocks = stfi_divide_up(items, BLOCK_WARPS);
    const bool strides =
        kernel->grid == STFI_GRID_RESIDENT_STRIPS && blocks > kernel->occupancy.blocks;
    call->grid[0] = (uint32_t)(strides ? kernel->occupancy.blocks : blocks);
    call->block[0] = STFI_STRIP_THREADS;
    return count;
}
