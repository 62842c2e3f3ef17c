/* The loops that random programs are made of. They all follow one scheme, so that the reference
 * needs only their parameters and the traits below:
 *
 *   1. A digest starts at 0, and takes in the indices if the loop uses them.
 *   2. It takes in each input in order. Parameters of type int64_t are the data's extents, and are
 *      no inputs. Of whole data it takes in the next element and the mirrored one.
 *      Of a neighbourhood it takes in the offsets that the loop reads, with the first index
 *      fastest, and at each all components. A strict loop blends the digest after each input.
 *   3. A loop that returns early does so if the digest is a multiple of 4.
 *   4. Each output gets emit(digest, its position), cut to its size, and each reduction folds that
 *      in. A whole output gets it at the mirrored element. STF_ANY's term is whether the digest is
 *      a multiple of the extent. Each further component counts as COMPONENT_STEP positions later.
 *
 * The bytes of an output past the first 8 are made from the digest's complement.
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

/* One instruction for a word, as a heavy body is not worth computing twice. */
STF_DEFINITIONS(weaves,
    static inline uint32_t weave(uint32_t digest, uint32_t word) {
        return digest * 0x85EBCA6BU + word;
    }
    static inline uint32_t weave_element(uint32_t digest, uint64_t low, uint64_t high,
                                         size_t size) {
        digest = weave(digest, (uint32_t)low);
        digest = size > 4 ? weave(digest, (uint32_t)(low >> 32)) : digest;
        digest = size > 8 ? weave(digest, (uint32_t)high) : digest;
        return size > 12 ? weave(digest, (uint32_t)(high >> 32)) : digest;
    });

/* Both sums cancel so much that a fused multiply-add changes them. */
STF_DEFINITIONS(blends,
    static inline uint32_t blend(uint32_t digest) {
        const float x = (float)digest;
        const float small = x * 0.37F - x * 0.3699F;
        const double tiny = (double)digest * 0.1 - (double)digest * 0.099999999999;
        return digest + (uint32_t)small + (uint32_t)(tiny * 1e11);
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

enum { MAX_LOOP_RANK = STF_MAX_RANK, COMPONENT_STEP = 8 };

struct loop_form {
    const stf_loop *loop;
    unsigned rank;
    bool uses_indices;
    bool returns_early;
    bool two_bits; /* its output is cut to two bits */
    bool weaves;   /* it takes in elements with weave_element, in place of stir */
    bool strict;

    /* How it uses whole data. A table is read at the digest modulo its length. Shifted data are
     * read along `axis` at the distance that the loop takes for an extent, and written in place. */
    enum { MIRRORED, TABLES, SHIFTED } wholes;
    unsigned axis;

    /* It reads only the offsets that differ along at most one index from the one nearest to 0. */
    bool is_star;

    /* The sum of the indices is even at a red point. A loop with a colour returns at once from the
     * points of the other, and reads only those of its neighbours. */
    enum colour { NO_COLOUR, RED, BLACK } colour;
};

struct offset {
    int along[MAX_LOOP_RANK];
};

enum { MAX_OFFSETS = 64 };

/* Lists the offsets at which a loop reads an STF_NEAR or STF_POINT_INOUT. Returns how many. */
unsigned offsets_of(const struct loop_form *form, const stf_param *param,
                    struct offset offsets[MAX_OFFSETS]);

extern const struct loop_form menu[MENU_SIZE];

static inline bool is_reduction(const stf_param *param) {
    return param->kind >= STF_PARAM_SUM && param->kind <= STF_PARAM_REDUCE;
}

static inline bool has_reach(const stf_param *param) {
    return param->kind >= STF_PARAM_NEAR;
}

/* The lowest and the highest offset, as STF_REACH packs them. */
static inline const int8_t *reach_along(const stf_param *param, unsigned d) {
    return (const int8_t *)param->reserved + (size_t)2 * d;
}

static inline bool is_per_element(const stf_param *param) {
    return param->kind >= STF_PARAM_INOUT && param->kind <= STF_PARAM_EACH_INOUT;
}

/* 0 for a value. */
static inline stf_arg_kind mode_of(const stf_param *param) {
    if (param->kind == STF_PARAM_INOUT || param->kind == STF_PARAM_EACH_INOUT ||
        param->kind == STF_PARAM_POINT_INOUT || param->accumulate)
        return STF_ARG_INOUT;
    if (param->kind == STF_PARAM_OUT ||
        (param->kind >= STF_PARAM_EACH_OUT && param->kind != STF_PARAM_NEAR))
        return STF_ARG_OUT;
    return param->kind == STF_PARAM_VALUE ? (stf_arg_kind)0 : STF_ARG_IN;
}

static inline bool is_extent(const stf_param *param) {
    return param->kind == STF_PARAM_VALUE && param->size == sizeof(int64_t);
}

/* Whether the digest takes it in. */
static inline bool is_input(const stf_param *param) {
    return !is_extent(param) && !is_reduction(param) && mode_of(param) != STF_ARG_OUT;
}

static inline bool is_shifted(const struct loop_form *form, const stf_param *param) {
    return form->wholes == SHIFTED &&
           (param->kind == STF_PARAM_IN || param->kind == STF_PARAM_INOUT);
}

#endif
