#include "lib/loop/grid.h"

enum { WARP = 32 };

/* Leaves room for the last stride over the items, and the last batch of a row. */
#define MAX_COMPACT ((int64_t)1 << 30)

static uint64_t divide_up(uint64_t count, uint64_t each) {
    return (count - 1) / each + 1;
}

static struct stfi_divisor make_divisor(uint64_t value, unsigned bits) {
    __extension__ typedef unsigned __int128 wide;
    const unsigned shift = value > 1 ? 64 - (unsigned)__builtin_clzll(value - 1) : 0;
    const uint64_t excess = ((uint64_t)1 << shift) - value;
    return (struct stfi_divisor){value, (uint64_t)(((wide)excess << bits) / value) + 1, shift};
}

static bool has_compact_indexing(const stf_indexing_ *at) {
    int64_t last = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        if ((uint64_t)at->stride[d] > MAX_COMPACT || (uint64_t)at->extent[d] > MAX_COMPACT)
            return false;
        last += (at->extent[d] - 1) * at->stride[d];
    }
    return at->stride[0] == 1 && last < MAX_COMPACT;
}

static bool is_compact(const struct stfi_frame *frame, const struct stfi_description *description) {
    for (unsigned n = 0; n < description->indexed_count; n++)
        if (!has_compact_indexing(&frame->at[n]))
            return false;
    for (unsigned d = 0; d < description->rank; d++)
        if (frame->lower[d] < -MAX_COMPACT || frame->lower[d] + frame->count[d] > MAX_COMPACT)
            return false;
    return stfi_frame_points(frame) <= MAX_COMPACT;
}

stf_launch stfi_loop_grid(struct stfi_frame *frame, const struct stfi_description *description,
                          size_t threads, size_t resident) {
    struct stfi_sharing *sharing = &frame->sharing;
    if (frame->count[0] == 0)
        return stf_grid(description->reduction_count != 0 ? 1 : 0, WARP);

    sharing->compact = is_compact(frame, description);
    sharing->batched = sharing->batched && sharing->compact && description->batch > 1 &&
                       (size_t)frame->count[0] >= WARP * description->batch &&
                       (size_t)stfi_frame_points(frame) > threads * resident;
    sharing->items = 1;
    for (unsigned d = 0; d < description->rank; d++) {
        uint64_t side = (uint64_t)frame->count[d];
        if (d == 0 && sharing->batched)
            side = divide_up(side, WARP * description->batch) * WARP;
        if (d + 1 < description->rank)
            sharing->sides[d] = make_divisor(side, sharing->compact ? 32 : 64);
        sharing->items *= side;
    }

    if (sharing->items <= threads)
        return stf_grid(1, divide_up(sharing->items, WARP) * WARP);
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a block has threads
    const size_t wanted = (sharing->items - 1) / threads + 1;
    /* A box that the device could nearly hold at once is over in microseconds. Half the blocks then
     * start sooner, and leave room for an independent loop beside it. */
    const size_t most = wanted <= 2 * resident ? divide_up(resident, 2) : resident;
    /* The fewest blocks that need no more rounds than the most would. */
    return stf_grid(divide_up(wanted, divide_up(wanted, most)), threads);
}
