/* Checking the caller's places, and the stack of them. */
#ifndef STF_LIB_RECORD_PLACE_H
#define STF_LIB_RECORD_PLACE_H

#include "lib/base/error.h"
#include "lib/data/stores.h"

#define STFI_MAX_PLACE_DEPTH 16

/* All zero is an empty one. */
struct stfi_place_stack {
    size_t depth; /* may be past the limit, as a failed push is still popped */
    stf_place places[STFI_MAX_PLACE_DEPTH];
};

static inline bool stfi_place_is_grid(const stf_place *place) {
    return place->kind >= STF_PLACE_BLOCKED;
}

static inline bool stfi_place_is_automatic(const stf_place *place) {
    return place->kind == STF_PLACE_ROUND_ROBIN || place->kind == STF_PLACE_EARLIEST_FINISH;
}

/* For STF_PLACE_CUSTOM: what stf_place_custom has put in the reserved words. */
// NOLINTBEGIN(performance-no-int-to-ptr): they were pointers
static inline stf_partitioner stfi_place_partitioner(const stf_place *place) {
    return (stf_partitioner)(uintptr_t)place->reserved[0];
}

static inline void *stfi_place_user(const stf_place *place) {
    return (void *)(uintptr_t)place->reserved[1];
}
// NOLINTEND(performance-no-int-to-ptr)

/* Checks what stf_placed has asked for in an argument, and gives that store. */
stf_status stfi_place_store(const stf_arg *arg, unsigned device_count, unsigned *store,
                            struct stfi_error *error);

/* Checks the innermost place, and gives it with its members listed. One device is its own only
 * member. An empty stack gives device 0. */
stf_status stfi_place_stack_top(const struct stfi_place_stack *stack, unsigned device_count,
                                stf_place *place, struct stfi_error *error);

#endif
