#include "lib/loop/grid.h"

enum { MAX_BLOCK_Z = 64, MAX_GRID_YZ = 65535 };

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The power of two that covers the count, up to `most`. */
static size_t threads_for(size_t count, size_t most) {
    size_t threads = 1;
    while (threads < count && threads < most)
        threads *= 2;
    return threads;
}

/* Takes the blocks for one dimension out of the budget. */
static size_t blocks_for(size_t count, size_t threads, size_t limit, size_t *budget) {
    const size_t blocks = least((count - 1) / threads + 1, least(limit, *budget));
    *budget /= blocks;
    return blocks;
}

stf_launch stfi_loop_grid(const struct stfi_frame *frame, bool reduces, size_t resident) {
    const stf_dim3 count = stf_xyz((size_t)frame->count[0], (size_t)frame->count[1],
                                   (size_t)(frame->count[2] * frame->count[3]));
    if (count.x == 0)
        return stf_grid(reduces ? 1 : 0, 1);

    stf_dim3 block;
    block.x = threads_for(count.x, STFI_LOOP_THREADS);
    block.y = threads_for(count.y, STFI_LOOP_THREADS / block.x);
    block.z = threads_for(count.z, least(MAX_BLOCK_Z, STFI_LOOP_THREADS / block.x / block.y));

    size_t budget = resident;
    stf_dim3 grid;
    grid.x = blocks_for(count.x, block.x, INT32_MAX, &budget);
    grid.y = blocks_for(count.y, block.y, MAX_GRID_YZ, &budget);
    grid.z = blocks_for(count.z, block.z, MAX_GRID_YZ, &budget);
    return stf_grid_3d(grid, block);
}
