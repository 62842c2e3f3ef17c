/* The loops that random programs are made of. They all follow one scheme, so that the reference
 * needs only their parameters and the traits below:
 *
 *   1. A digest starts at 0, and takes in the indices if the loop uses them.
 *   2. It takes in each input in order. Parameters of type int64_t are the data's extents, and are
 *      no inputs. Of whole data it takes in the next element and the mirrored one.
 *   3. A loop that returns early does so if the digest is a multiple of 4.
 *   4. Each output gets emit(digest, its position), cut to its size, and each reduction folds that
 *      in. A whole output gets it at the mirrored element. STF_ANY's term is whether the digest is
 *      a multiple of the extent.
 *
 * A loop with no extents among its parameters takes those of its whole data. A launch counts as a
 * loop of one index, whose STF_INOUT is per-element. Other tests may define such loops too. */
#ifndef STF_TESTS_RANDOM_MENU_H
#define STF_TESTS_RANDOM_MENU_H

#include <stf/stf.h>

/* clang-format off */
STF_DEFINITIONS(digests,
    static inline uint32_t stir(uint32_t digest, uint64_t input) {
        digest = (digest ^ (uint32_t)input) * 0x9E3779B1U + (uint32_t)(input >> 32) + 1;
        return digest ^ digest >> 15;
    }
    static inline uint32_t emit(uint32_t digest, uint32_t position) {
        return stir(digest, position);
    }
    static inline uint64_t emit_wide(uint32_t digest, uint32_t position) {
        return (uint64_t)digest << 32 | emit(digest, position);
    });
/* clang-format on */

enum loop_name {
    GENERATE,
    MAP,
    UPDATE,
    CROSS,
    SIEVE,
    PUN,
    WIDEN,
    NARROW,
    BLUR,
    SCATTER,
    DOT,
    SURVEY,
    DERIVE,
    PLANE_MAP,
    PLANE_UPDATE,
    PLANE_BLUR,
    PLANE_DOT,
    CUBE_MAP,
    CUBE_UPDATE,
    CUBE_BLUR,
    CUBE_DOT,

    /* These have one output, and at most one input. */
    SPRAY,
    SIFT,
    GATHER,
    TOTAL,
    ACCUMULATE,

    /* The last parameter of these is a condition. */
    DECIDE,
    SPOT,
    MENU_SIZE
};

enum { MAX_LOOP_RANK = STF_MAX_RANK };

struct loop_form {
    const stf_loop *loop;
    unsigned rank;
    bool uses_indices;
    bool returns_early;
    bool two_bits; /* its output is cut to two bits */
};

extern const struct loop_form menu[MENU_SIZE];

static inline bool is_reduction(const stf_param *param) {
    return param->kind >= STF_PARAM_SUM;
}

static inline bool is_per_element(const stf_param *param) {
    return param->kind >= STF_PARAM_INOUT && param->kind <= STF_PARAM_EACH_INOUT;
}

/* 0 for a value. */
static inline stf_arg_kind mode_of(const stf_param *param) {
    if (param->kind == STF_PARAM_INOUT || param->kind == STF_PARAM_EACH_INOUT || param->accumulate)
        return STF_ARG_INOUT;
    if (param->kind == STF_PARAM_OUT || param->kind >= STF_PARAM_EACH_OUT)
        return STF_ARG_OUT;
    return param->kind == STF_PARAM_VALUE ? (stf_arg_kind)0 : STF_ARG_IN;
}

static inline bool is_extent(const stf_param *param) {
    return param->kind == STF_PARAM_VALUE && param->size == sizeof(int64_t);
}

#endif
