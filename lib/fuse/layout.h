/* One fused kernel: its steps, where each datum lives, and its parameters.
 *
 * The parameters are a pointer for each operand that is not in registers, each value, the frames (a
 * head for each box, then the indexings), a resident kernel's limit, and scratch if it reduces.
 * Nothing here that code is generated from depends on the data's numbers in the epoch, so kernels
 * of one pattern have one text. */
#ifndef STF_LIB_FUSE_LAYOUT_H
#define STF_LIB_FUSE_LAYOUT_H

#include "lib/fuse/fusion.h"

enum stfi_home {
    STFI_IN_MEMORY,
    STFI_IN_REGISTERS,
    /* A scalar that a resident kernel changes. Every block works out a copy of its own in shared
     * memory, so that none waits for another to store it. */
    STFI_IN_EACH_BLOCK
};

/* A datum. */
struct stfi_operand {
    uint32_t datum;
    unsigned mode;
    enum stfi_home home;
    uint32_t first_use; /* or STFI_NONE if only the markers name it */
    uint32_t use_count;
};

/* One parameter of one loop. */
struct stfi_fused_use {
    const stf_param *param;
    uint32_t loop;
    uint32_t position; /* among the loop's parameters */
    uint32_t operand;  /* STFI_NONE for a value */
    uint32_t indexing; /* in the frames, if it needs one; else STFI_NONE */
    bool moves;        /* the step's first per-element use of its operand, which loads and stores */
    bool loads;
    bool stores;
};

struct stfi_fused_loop {
    const struct stfi_member *member;
    uint32_t unit; /* the first loop with the same description */
    uint32_t step;
    uint32_t first_use;
};

struct stfi_fused_step {
    uint32_t first_loop;
    uint32_t end_loop;
    uint32_t first_use;
    uint32_t end_use;
    uint32_t box;
    bool alone; /* one thread runs it: the kernel's last, or if resident, each block's first */
    unsigned barriers;  /* of the whole grid, before it */
    size_t sums_bytes;  /* at least the size of its accumulators; 0 with none */
    size_t sums_before; /* of the steps before it */
};

/* The steps of one box share it out alike, so a point stays with one thread. */
struct stfi_fused_box {
    uint32_t loop; /* the first over it */
    unsigned rank;
    unsigned batch;
};

struct stfi_fused {
    struct stfi_key key;
    bool wide;
    bool light; /* so that 64 registers a thread should do */
    size_t sums_bytes;

    /* For a resident kernel; else NULL. Its roles are operands, or STFI_NONE. */
    const struct stfi_member *opening;
    uint32_t condition;
    uint32_t index;
    uint32_t capped;
    unsigned last_barriers; /* at the end of each iteration */

    uint32_t loop_count;
    uint32_t step_count;
    uint32_t box_count;
    uint32_t use_count;
    uint32_t operand_count;
    uint32_t indexing_count;
    struct stfi_fused_loop loops[STFI_MAX_FUSED_LOOPS];
    struct stfi_fused_step steps[STFI_MAX_FUSED_LOOPS];
    struct stfi_fused_box boxes[STFI_MAX_FUSED_LOOPS];
    struct stfi_fused_use uses[STFI_MAX_FUSED_PARAMS];
    struct stfi_operand operands[STFI_MAX_FUSED_PARAMS + 3];
};

/* For the members from `first` up to `end`: loops, perhaps between two markers. Returns false only
 * for a block that cannot be resident. */
bool stfi_fused_lay_out(const struct stfi_fusion *fusion, uint32_t first, uint32_t end,
                        struct stfi_fused *fused);

static inline bool stfi_use_writes(const struct stfi_fused_use *use) {
    return use->operand != STFI_NONE && !stfi_param_only_reads(use->param->kind);
}

#endif
