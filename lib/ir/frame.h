/* The frame: the value that follows a loop's own arguments, which says where the loop runs and how
 * its data are indexed. The host and an STF_LAUNCH's kernel take it as it is recorded. A loop's
 * kernel takes a packed form of it: see launch.h. */
#ifndef STF_LIB_IR_FRAME_H
#define STF_LIB_IR_FRAME_H

#include "lib/ir/loop.h"

#define STFI_MAX_INDEX ((int64_t)1 << 62)

/* Indices, offsets and counts up to this are compact: sums of two still fit 32 bits. */
#define STFI_MAX_COMPACT ((int64_t)1 << 30)

struct stfi_frame_head {
    union {
        void *counters;                             /* on the device; see lib/loop/counters.h */
        const struct stfi_description *description; /* on the host */
    } with;

    /* Past the rank, 0 and 1. An empty box has all counts 0, but for the indices that reductions
     * keep, if those make any row. A launch on the host keeps its blocks and its shared bytes in
     * the first two counts. One on a device keeps its first block, and the blocks of its other
     * parts, in the first two lower bounds. */
    int64_t lower[STF_MAX_RANK];
    int64_t count[STF_MAX_RANK];
};

/* It has no padding, so it can be compared as bytes. Only the indexings in use are recorded. In a
 * stencil's, each datum's origin follows them. */
struct stfi_frame {
    struct stfi_frame_head head;
    stf_indexing_ at[STF_MAX_LOOP_PARAMS];
    int64_t room_for_origins[STF_MAX_LOOP_PARAMS][STF_MAX_RANK];
};

static inline size_t stfi_indexing_offset(unsigned indexing) {
    return offsetof(struct stfi_frame, at) + indexing * sizeof(stf_indexing_);
}

static inline size_t stfi_origin_offset(const struct stfi_description *description,
                                        unsigned indexing) {
    return stfi_indexing_offset(description->indexed_count) +
           indexing * sizeof(int64_t[STF_MAX_RANK]);
}

static inline size_t stfi_frame_size(const struct stfi_description *description) {
    return stfi_origin_offset(description,
                              description->is_stencil ? description->indexed_count : 0);
}

/* Wraps around, as the indices may be anything. */
static inline uint64_t stfi_offset_at(const stf_indexing_ *at, const int64_t *index) {
    uint64_t offset = (uint64_t)at->offset;
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        offset += (uint64_t)index[d] * (uint64_t)at->stride[d];
    return offset;
}

/* How many results each reduction has. */
static inline int64_t stfi_head_rows(const struct stfi_frame_head *head, unsigned kept) {
    int64_t rows = 1;
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        rows *= kept >> d & 1 ? head->count[d] : 1;
    return rows;
}

static inline int64_t stfi_head_points(const struct stfi_frame_head *head) {
    return head->count[0] * head->count[1] * head->count[2] * head->count[3];
}

#endif
