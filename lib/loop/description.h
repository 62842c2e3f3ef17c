/* A loop that has been checked, and what follows from its parameters. Recording, code generation
 * and the host all work from this. */
#ifndef STF_LIB_LOOP_DESCRIPTION_H
#define STF_LIB_LOOP_DESCRIPTION_H

#include "lib/base/error.h"
#include "lib/base/name.h"

#include <stf/loop.h>

/* A batch repeats its body, so a kernel with more text than this takes its points one at a time. */
#define STFI_MAX_BATCHED_TEXT 2000

#define STFI_MAX_SUMS_BYTES 1024
#define STFI_MAX_ALIGNMENT 64

struct stfi_description {
    const stf_loop *loop;
    unsigned rank; /* 0 for a launch */
    struct {
        const char *start;
        int length;
    } indices[STF_MAX_RANK];

    unsigned indexed_count; /* parameters that are whole or per-element data */
    unsigned reduction_count;

    /* One set of accumulators, in the order of the reductions. The device's is no larger. */
    size_t sums_size;
    size_t sum_offsets[STF_MAX_LOOP_PARAMS];

    /* How many points a thread of the device can take at once: it loads all their per-element data,
     * runs the bodies, and then stores. That keeps more loads in flight, and shares the arithmetic
     * of addresses. 1 where it would cost too many registers or too much code. */
    unsigned batch;

    bool strict;
    bool syncs_grid;
    bool may_have_effects; /* beyond its parameters: it prints, or may write through a pointer */

    bool returns; /* so a point may leave its per-element outputs as they were */
};

stf_status stfi_describe_loop(const stf_loop *loop, struct stfi_description *description,
                              struct stfi_error *error);

static inline struct stfi_name stfi_loop_name(const stf_loop *loop) {
    return stfi_name(loop->source.indices ? "loop" : "launch", 0, loop->source.site);
}

/* Whether the preprocessor made its text, which then has no macros and no line breaks. */
static inline bool stfi_loop_is_expanded(const stf_loop *loop) {
    return loop->run_ != NULL;
}

static inline bool stfi_param_is_whole(stf_param_kind kind) {
    return kind >= STF_PARAM_IN && kind <= STF_PARAM_INOUT;
}

static inline bool stfi_param_is_each(stf_param_kind kind) {
    return kind >= STF_PARAM_EACH_IN && kind <= STF_PARAM_EACH_INOUT;
}

static inline bool stfi_param_is_indexed(stf_param_kind kind) {
    return stfi_param_is_whole(kind) || stfi_param_is_each(kind);
}

static inline bool stfi_param_only_reads(stf_param_kind kind) {
    return kind == STF_PARAM_SCALAR || kind == STF_PARAM_IN || kind == STF_PARAM_EACH_IN;
}

static inline bool stfi_param_reduces(stf_param_kind kind) {
    return kind >= STF_PARAM_SUM;
}

static inline bool stfi_is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

#endif
