/* The fusion pass: which of an epoch's loops share a kernel. It sees only the key.
 *
 *     key ──> fusion ──> for each kernel: layout ──> source ──> compiled kernel
 *                └─────> rewrite: another key, for the planner, and how to get its values
 *
 * A kernel is a series of steps. A step is loops over one box, which a thread runs one after
 * another for each of its points. An ordinary kernel has one such step, and then steps of one
 * point, which its last thread runs. A resident kernel is a whole repeat or while. */
#ifndef STF_LIB_FUSE_FUSION_H
#define STF_LIB_FUSE_FUSION_H

#include "lib/loop/description.h"
#include "lib/optimise/settings.h"
#include "lib/plan/schedule.h"

/* One kernel's limits. They keep its parameters within CUDA's, and its compile short. */
enum {
    STFI_MAX_FUSED_LOOPS = 32,
    STFI_MAX_FUSED_PARAMS = 160,
    STFI_MAX_FUSED_VALUE_BYTES = 4096,
    STFI_MAX_FUSED_SUMS_BYTES = 256,
    STFI_MAX_FUSED_ELEMENT_BYTES = 64
};

/* How a task is tied to the one before it. */
enum stfi_link {
    STFI_LINK_NONE,
    STFI_LINK_JOINS,  /* it is in the same step */
    STFI_LINK_FOLDS,  /* a step of one point, in the same kernel */
    STFI_LINK_FOLLOWS /* any other step of a resident kernel, or the marker that ends it */
};

struct stfi_member {
    uint32_t number; /* as recorded, from 0 */
    enum stfi_link link;
    uint32_t start; /* in the key */
    const uint32_t *args;
    size_t value_start;
    size_t value_size;
    struct stfi_loop_traits traits; /* all zero unless it is a loop that can be fused */
};

struct stfi_fusion {
    struct stfi_key key;
    struct stfi_member *members; /* every task, in an order that gives the same results */
    uint32_t count;
    uint32_t *mentions; /* by datum: the arguments that name it or its tiles */
    bool keeps_in_registers;
};

/* Returns false when out of memory. If nothing can be fused, or on failure, `members` is NULL and
 * there is nothing to free. The key must outlive the fusion. */
bool stfi_fusion_plan(struct stfi_key key, struct stfi_optimiser_settings settings,
                      struct stfi_fusion *fusion);

void stfi_fusion_free(struct stfi_fusion *fusion);

/* Where the kernel or the single task that starts at this member ends. */
static inline uint32_t stfi_fusion_next(const struct stfi_fusion *fusion, uint32_t first) {
    while (++first < fusion->count && fusion->members[first].link != STFI_LINK_NONE) {
    }
    return first;
}

static inline const stf_loop_source *stfi_member_source(const struct stfi_member *member) {
    return &member->traits.description->loop->source;
}

/* Where a loop's argument is among the recorded values. Its frame follows its parameters. */
static inline size_t stfi_member_value_start(const struct stfi_member *member, size_t position) {
    size_t start = member->value_start + sizeof(struct stfi_call);
    for (size_t n = 0; n < position; n++)
        if (stfi_arg_mode(member->args[n]) == 0)
            start += stfi_padded(stfi_arg_number(member->args[n]));
    return start;
}

static inline size_t stfi_member_frame_start(const struct stfi_member *member) {
    return stfi_member_value_start(member, stfi_member_source(member)->param_count);
}

/* What counts against a kernel's limits. */
struct stfi_load {
    size_t loops;
    size_t params;
    size_t value_bytes;
    size_t sums_bytes;
};

/* Adds the loop, and returns whether all still fit one kernel. */
bool stfi_load_add(struct stfi_load *load, const struct stfi_description *description);

#endif
