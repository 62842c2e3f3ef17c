#include "lib/ir/frame.h"

enum { WARP = 32, SWEEPING_ROUNDS = 16 };

/* Leaves room for the last stride over the items, and the last batch of a row. */
#define MAX_COMPACT ((int64_t)1 << 30)

static uint64_t divide_up(uint64_t count, uint64_t each) {
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no caller has none of anything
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
    const struct stfi_frame_head *head = &frame->head;
    for (unsigned n = 0; n < description->indexed_count; n++)
        if (!has_compact_indexing(&frame->at[n]))
            return false;
    for (unsigned d = 0; d < description->rank; d++)
        if (head->lower[d] < -MAX_COMPACT || head->lower[d] + head->count[d] > MAX_COMPACT)
            return false;
    return stfi_head_points(head) <= MAX_COMPACT;
}

void stfi_share_box(struct stfi_frame_head *head, unsigned rank, unsigned batch,
                    struct stfi_occupancy occupancy) {
    struct stfi_sharing *sharing = &head->sharing;
    sharing->batched = sharing->batched && sharing->compact && batch > 1 &&
                       (size_t)head->count[0] >= (size_t)WARP * batch &&
                       (size_t)stfi_head_points(head) > occupancy.threads * occupancy.blocks;
    sharing->items = 1;
    for (unsigned d = 0; d < rank; d++) {
        uint64_t side = (uint64_t)head->count[d];
        if (d == 0 && sharing->batched)
            side = divide_up(side, (uint64_t)WARP * batch) * WARP;
        if (d + 1 < rank)
            sharing->sides[d] = make_divisor(side, sharing->compact ? 32 : 64);
        sharing->items *= side;
    }
}

/* The fewest blocks that need no more rounds than the most would. */
static stf_launch even_grid(uint64_t items, size_t threads, size_t most_blocks) {
    if (items <= threads)
        return stf_grid(1, divide_up(items, WARP) * WARP);
    const size_t wanted = divide_up(items, threads);
    return stf_grid(divide_up(wanted, divide_up(wanted, most_blocks)), threads);
}

stf_launch stfi_grid_for_items(uint64_t items, struct stfi_occupancy occupancy, bool may_exceed) {
    const size_t wanted = divide_up(items, occupancy.threads);
    /* A box that the device could nearly hold at once is over in microseconds. Half the blocks then
     * start sooner, and leave room for an independent loop beside it. */
    if (wanted <= 2 * occupancy.blocks)
        return even_grid(items, occupancy.threads, divide_up(occupancy.blocks, 2));
    /* Blocks that start in order sweep through memory together, where striding ones drift apart. */
    const bool sweeps = may_exceed && wanted > SWEEPING_ROUNDS * occupancy.blocks;
    return even_grid(items, occupancy.threads,
                     sweeps ? MAX_COMPACT / occupancy.threads : occupancy.blocks);
}

stf_launch stfi_resident_grid(uint64_t items, struct stfi_occupancy occupancy) {
    size_t threads = occupancy.threads;
    while (items > occupancy.threads && threads > STFI_SMALL_RESIDENT_THREADS &&
           items <= threads / 2 * occupancy.blocks)
        threads /= 2;
    return even_grid(items, threads, occupancy.blocks);
}

stf_launch stfi_loop_grid(struct stfi_frame *frame, const struct stfi_description *description,
                          struct stfi_occupancy occupancy) {
    if (frame->head.count[0] == 0)
        return stf_grid(description->reduction_count != 0 ? 1 : 0, WARP);
    frame->head.sharing.compact = is_compact(frame, description);
    stfi_share_box(&frame->head, description->rank, description->batch, occupancy);
    return stfi_grid_for_items(frame->head.sharing.items, occupancy,
                               description->reduction_count == 0);
}
