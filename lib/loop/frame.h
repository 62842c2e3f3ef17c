/* The frame: the value that follows a loop's own arguments, which says where the loop runs and how
 * its data are indexed. The prelude declares the same layout for the device. */
#ifndef STF_LIB_LOOP_FRAME_H
#define STF_LIB_LOOP_FRAME_H

#include "lib/data/table.h"
#include "lib/loop/description.h"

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
        void *tickets;                              /* on the device; see tickets.h */
        const struct stfi_description *description; /* on the host */
    } with;

    /* How the device's threads share the box; see grid.h. Until then all 0, but for `batched`,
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

/* Checks a call against its loop and fills in the frame, but for `with`.
 * `task_args` gets the arguments as the recorder takes them, with the access that each parameter
 * needs. *overwritten gets a bit for each parameter that needs a snapshot; see snapshots.h. */
stf_status stfi_frame_fill(struct stfi_frame *frame, const struct stfi_description *description,
                           const stf_box *box, const struct stfi_table *table, const stf_arg *args,
                           stf_arg *task_args, uint32_t *overwritten, struct stfi_error *error);

#endif
