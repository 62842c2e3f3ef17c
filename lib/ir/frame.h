/* The frame: the value that follows a loop's own arguments, which says where the loop runs and how
 * its data are indexed. The prelude declares the same layout for the device. A loop's launch shape
 * follows from it. */
#ifndef STF_LIB_IR_FRAME_H
#define STF_LIB_IR_FRAME_H

#include "lib/ir/loop.h"

#include <stf/launch.h>

#define STFI_MAX_INDEX ((int64_t)1 << 62)

/* n / value is (n + the high word of n * magic) >> shift. Words have 32 bits in a compact loop and
 * otherwise 64, and n must leave the top bit clear. */
struct stfi_divisor {
    uint64_t value;
    uint64_t magic;
    uint64_t shift;
};

struct stfi_frame_head {
    /* Past the rank, 0 and 1. An empty box has all counts 0. A launch on the host keeps its blocks
     * and its shared bytes in the first two counts. One on a device keeps its stfi_block_share in
     * the first two lower bounds. */
    int64_t lower[STF_MAX_RANK];
    int64_t count[STF_MAX_RANK];
    union {
        void *counters;                             /* on the device; see lib/loop/registry.h */
        const struct stfi_description *description; /* on the host */
    } with;

    /* How the device's threads share the box; see below. Until then all 0, but for `batched`,
     * which says whether the arguments allow it. */
    struct stfi_sharing {
        uint64_t items;
        uint32_t compact;
        uint32_t batched;
        struct stfi_divisor sides[STF_MAX_RANK - 1]; /* items along each dimension but the last */
    } sharing;
};

/* It has no padding, so it can be compared as bytes. Only the indexings in use are recorded. */
struct stfi_frame {
    struct stfi_frame_head head;
    stf_indexing_ at[STF_MAX_LOOP_PARAMS];
};

static inline size_t stfi_frame_size(const struct stfi_description *description) {
    return offsetof(struct stfi_frame, at) + description->indexed_count * sizeof(stf_indexing_);
}

static inline int64_t stfi_head_points(const struct stfi_frame_head *head) {
    return head->count[0] * head->count[1] * head->count[2] * head->count[3];
}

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
