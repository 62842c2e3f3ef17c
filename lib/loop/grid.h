/* The launch shape of a loop with indices. */
#ifndef STF_LIB_LOOP_GRID_H
#define STF_LIB_LOOP_GRID_H

#include "lib/loop/frame.h"

#include <stf/launch.h>

/* The box is cut into items, numbered first index fastest, and the threads of a 1-D grid stride
 * over them. A call is compact if its indices and offsets fit 32 bits and its data are contiguous
 * along the first index; the kernel has a faster path for that. An item is a point, or in a compact
 * call with more points than the device has threads, a batch of them. Blocks are whole warps. */

struct stfi_occupancy {
    size_t threads; /* a block's most, a power of two */
    size_t blocks;  /* how many of those the device holds at once, which bounds the grid */
};

/* For a kernel that allows this many. Fewer and larger blocks start sooner, and the smaller size
 * has registers for any body. */
static inline size_t stfi_loop_threads(size_t allowed) {
    return allowed >= 512 ? 512 : 256;
}

/* Finishes the sharing of a box that is not empty, given `compact` and `batched`. */
void stfi_share_box(struct stfi_frame_head *head, unsigned rank, unsigned batch,
                    struct stfi_occupancy occupancy);

/* `may_exceed` says that the blocks have nothing to do together at the end, so that there may be
 * more than the device holds. */
stf_launch stfi_grid_for_items(uint64_t items, struct stfi_occupancy occupancy, bool may_exceed);

/* A resident kernel's phases are short, and their time goes on instructions and barriers. So it
 * takes batches as soon as the device would be full of blocks this small, and keeps its blocks
 * small while that needs no more of them. */
#define STFI_SMALL_RESIDENT_THREADS 256

stf_launch stfi_resident_grid(uint64_t items, struct stfi_occupancy occupancy);

/* Both, for a loop's own kernel. A loop that reduces gets a block even for an empty box. */
stf_launch stfi_loop_grid(struct stfi_frame *frame, const struct stfi_description *description,
                          struct stfi_occupancy occupancy);

#endif
