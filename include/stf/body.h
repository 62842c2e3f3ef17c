/* What the body of a loop or a launch can use, on the host and on the device. */
#ifndef STF_BODY_H
#define STF_BODY_H

#include <stf/api.h>

#include <math.h>

/* For a parameter u that is an STF_IN, STF_OUT, STF_INOUT, STF_NEAR, STF_POINT_OUT or
 * STF_POINT_INOUT:
 *
 * - STF_AT(u, i, j) is the element at 1 to 4 indices. It applies the datum's strides and origin,
 *   which u[i] does not. Only the checking mode (see stf/watch.h) checks the indices.
 * - STF_EXTENT(u, d) is the number of elements along dimension d, where the first dimension is
 *   0. */
#define STF_AT(name, ...)                                                                          \
    name[stf_reach_(&stf_at_##name, STF_PICK_(__VA_ARGS__, STF_AT4_, STF_AT3_, STF_AT2_, STF_AT1_, \
                                              0)(__VA_ARGS__))]
#define STF_EXTENT(name, d) (stf_at_##name.extent[d])

/* A function in STF_DEFINITIONS can take any such parameter, and use STF_AT and STF_EXTENT on it:
 *
 *     static inline double slope(STF_ARRAY_PARAM(const double, f), int64_t i) {
 *         return STF_AT(f, i + 1) - STF_AT(f, i - 1);
 *     }
 *
 * A body or another function calls it as slope(STF_ARRAY_ARG(u), i). */
#define STF_ARRAY_PARAM(type, name)                                                                \
    const stf_host_indexing_ stf_at_##name __attribute__((unused)),                                \
        type *name __attribute__((unused)) /* NOLINT(bugprone-macro-parentheses) */
#define STF_ARRAY_ARG(name) stf_at_##name, name

/* STF_INDEX_ORDER(i, j); is a statement that lists the loop's indices in the order in which they
 * run along memory, fastest first. The list may leave out the slower ones. It affects only speed
 * and the rounding of reductions. Without it, stf finds the order from the strides and the
 * subscripts. */
#define STF_INDEX_ORDER(...) STF_INDEX_ORDER_(__VA_ARGS__)

/* Put this before a `for` to ask the device compiler to unroll it. */
#define STF_UNROLL                                                                                 \
    switch (stf_unroll_)                                                                           \
    default:

/* For the body of an STF_LAUNCH.
 *
 * STF_RANK(level) is a position from 0, and STF_SIZE(level) is the number of positions. Both are
 * int64_t. The levels are:
 *
 *   STF_GRID    this thread among all threads of the grid
 *   STF_BLOCK   this thread's block among all blocks
 *   STF_THREAD  this thread among the threads of its block
 *
 * An stf_span is a range of indices, which a body divides among its blocks and threads:
 *
 * - stf_span_of(begin, end) is the span from `begin` up to, but not including, `end`.
 * - STF_BLOCKED(level, span) is this rank's share of the span, as one contiguous part.
 * - STF_CYCLIC(level, span) is this rank's share of the span, as every STF_SIZE(level)-th index.
 *   Both kinds of share are spans, so they can be divided again.
 * - STF_FOR(i, span) runs the statement after it for each int64_t i of the span. It evaluates
 *   `span` three times.
 *
 * STF_BLOCK_MEMORY(type) points to the block's shared memory, which is uninitialised and aligned to
 * 16 bytes. stf_widths sets its size.
 *
 * STF_SYNC_BLOCK() and STF_SYNC_GRID() are barriers for all threads of the block and of the grid.
 * They also make those threads' writes visible. No thread may return before a barrier. A body with
 * STF_SYNC_GRID is launched cooperatively, so all its blocks must fit on the device at once.
 *
 * STF_WARP_SUM(x), STF_WARP_MIN(x) and STF_WARP_MAX(x) give each thread of a warp the result for
 * all of its threads' x, which has any arithmetic type. STF_BLOCK_SUM, _MIN and _MAX do the same
 * for a block. Every thread of the warp or block must reach the same one. A NaN makes a minimum or
 * maximum NaN. A warp is STF_WARP_SIZE consecutive threads of a block: 32, or 1 on the host. */
#define STF_RANK(level) (stf_team_here_.rank[level])
#define STF_SIZE(level) (stf_team_here_.size[level])
#define STF_BLOCKED(level, span) stf_blocked_(span, STF_RANK(level), STF_SIZE(level))
#define STF_CYCLIC(level, span) stf_cyclic_(span, STF_RANK(level), STF_SIZE(level))
#define STF_FOR(i, span)                                                                           \
    for (int64_t i = (span).begin, stf_end_##i = (span).end, stf_step_##i = (span).step;           \
         i < stf_end_##i; i += stf_step_##i)
#define STF_BLOCK_MEMORY(type) ((type *)stf_team_here_.memory)
#define STF_SYNC_BLOCK() ((void)stf_team_here_, stf_sync_block_())
#define STF_SYNC_GRID() stf_sync_grid_(stf_team_here_.barrier)
#define STF_WARP_SIZE (+stf_warp_size_)
#define STF_WARP_SUM(x) ((void)stf_team_here_, stf_warp_sum_ * (x))
#define STF_WARP_MIN(x) ((void)stf_team_here_, stf_warp_min_ * (x))
#define STF_WARP_MAX(x) ((void)stf_team_here_, stf_warp_max_ * (x))
#define STF_BLOCK_SUM(x) ((void)stf_team_here_, stf_block_sum_ * (x))
#define STF_BLOCK_MIN(x) ((void)stf_team_here_, stf_block_min_ * (x))
#define STF_BLOCK_MAX(x) ((void)stf_team_here_, stf_block_max_ * (x))

#define STF_INDEX_ORDER_(...) ((void)stf_index_order_, (void)#__VA_ARGS__)
#define STF_PICK_(a, b, c, d, chosen, ...) chosen
#define STF_AT1_(i) 1, i, 0, 0, 0
#define STF_AT2_(i, j) 2, i, j, 0, 0
#define STF_AT3_(i, j, k) 3, i, j, k, 0
#define STF_AT4_(i, j, k, l) 4, i, j, k, l

/* stf compiles this same text for the device. A body may use these parts of it:
 *
 * - the levels, stf_span and stf_span_of;
 * - stf_complex, with stf_complex_of, _add, _sub, _mul, _conj and _abs;
 * - stf_half and stf_bfloat16, which have the bits of CUDA's __half and __nv_bfloat16. They are for
 *   storage: stf_half_to_float and stf_bfloat16_to_float are exact, and stf_half_of and
 *   stf_bfloat16_of round a float to the nearest, with ties to even. */
/* clang-format off */
#define STF_BODY_COMMON_                                                                           \
    enum { STF_GRID, STF_BLOCK, STF_THREAD };                                                      \
    enum { stf_index_order_ };                                                                     \
    typedef struct stf_indexing_ { int64_t offset, stride[4], extent[4]; } stf_indexing_;          \
    typedef struct stf_team_ { int64_t rank[3], size[3]; void *memory, *barrier; } stf_team_;      \
    typedef struct stf_span { int64_t begin, end, step; } stf_span;                                \
    typedef struct stf_complex { double re, im; } stf_complex;                                     \
    typedef struct stf_half { uint16_t bits; } stf_half;                                           \
    typedef struct stf_bfloat16 { uint16_t bits; } stf_bfloat16;                                   \
    typedef union stf_float_bits_ { float real; uint32_t bits; } stf_float_bits_;                  \
                                                                                                   \
    static inline stf_span stf_span_of(int64_t begin, int64_t end) {                               \
        stf_span span = {begin, end, 1};                                                           \
        return span;                                                                               \
    }                                                                                              \
    static inline stf_span stf_cyclic_(stf_span all, int64_t rank, int64_t size) {                 \
        stf_span span = {all.begin + rank * all.step, all.end, all.step * size};                   \
        return span;                                                                               \
    }                                                                                              \
    static inline stf_span stf_blocked_(stf_span all, int64_t rank, int64_t size) {                \
        const int64_t count = all.end > all.begin ? (all.end - all.begin - 1) / all.step + 1 : 0;  \
        const int64_t each = count / size;                                                         \
        const int64_t extra = count % size;                                                        \
        const int64_t begin = all.begin + (rank * each + (rank < extra ? rank : extra)) * all.step;\
        stf_span span = {begin, begin + (rank < extra ? each + 1 : each) * all.step, all.step};    \
        return span;                                                                               \
    }                                                                                              \
    static inline stf_complex stf_complex_of(double re, double im) {                               \
        stf_complex z = {re, im};                                                                  \
        return z;                                                                                  \
    }                                                                                              \
    static inline stf_complex stf_complex_add(stf_complex a, stf_complex b) {                      \
        return stf_complex_of(a.re + b.re, a.im + b.im);                                           \
    }                                                                                              \
    static inline stf_complex stf_complex_sub(stf_complex a, stf_complex b) {                      \
        return stf_complex_of(a.re - b.re, a.im - b.im);                                           \
    }                                                                                              \
    static inline stf_complex stf_complex_mul(stf_complex a, stf_complex b) {                      \
        return stf_complex_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);               \
    }                                                                                              \
    static inline stf_complex stf_complex_conj(stf_complex z) {                                    \
        return stf_complex_of(z.re, -z.im);                                                        \
    }                                                                                              \
    static inline double stf_complex_abs(stf_complex z) {                                          \
        return hypot(z.re, z.im);                                                                  \
    }                                                                                              \
    static inline uint32_t stf_bits_of_(float real) {                                              \
        stf_float_bits_ both;                                                                      \
        both.real = real;                                                                          \
        return both.bits;                                                                          \
    }                                                                                              \
    static inline float stf_float_of_(uint32_t bits) {                                             \
        stf_float_bits_ both;                                                                      \
        both.bits = bits;                                                                          \
        return both.real;                                                                          \
    }                                                                                              \
    static inline uint32_t stf_round_off_(uint32_t bits, uint32_t dropped) {                       \
        return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;              \
    }                                                                                              \
    static inline stf_bfloat16 stf_bfloat16_of(float real) {                                       \
        const uint32_t bits = stf_bits_of_(real);                                                  \
        stf_bfloat16 small = {0x7fff};                                                             \
        if ((bits & 0x7fffffff) <= 0x7f800000)                                                     \
            small.bits = stf_round_off_(bits, 16) & 0xffff;                                        \
        return small;                                                                              \
    }                                                                                              \
    static inline float stf_bfloat16_to_float(stf_bfloat16 small) {                                \
        return stf_float_of_(small.bits * 0x10000U);                                               \
    }                                                                                              \
    static inline stf_half stf_half_by_bits_(float real) {                                         \
        const uint32_t size = stf_bits_of_(real) & 0x7fffffff;                                     \
        const uint32_t exponent = size >> 23;                                                      \
        uint32_t bits = 0;                                                                         \
        if (exponent > 142)                                                                        \
            bits = 0x7c00;                                                                         \
        else if (exponent > 112)                                                                   \
            bits = stf_round_off_(size - (112U << 23), 13);                                        \
        else if (exponent > 101)                                                                   \
            bits = stf_round_off_((size & 0x7fffff) | 0x800000, 126 - exponent);                   \
        stf_half small = {0x7fff};                                                                 \
        if (size <= 0x7f800000)                                                                    \
            small.bits = (bits | (stf_bits_of_(real) ^ size) >> 16) & 0xffff;                      \
        return small;                                                                              \
    }                                                                                              \
    static inline float stf_float_by_bits_(stf_half small) {                                       \
        const uint32_t size = small.bits & 0x7fffU;                                                \
        uint32_t bits = (size << 13) + ((size < 0x7c00 ? 112U : 224U) << 23);                      \
        if (size < 0x400)                                                                          \
            bits = stf_bits_of_(stf_float_of_(bits + (1U << 23)) - stf_float_of_(113U << 23));     \
        return stf_float_of_(bits | (small.bits ^ size) << 16);                                    \
    }
/* clang-format on */

STF_BEGIN_LAYOUTS_
STF_BODY_COMMON_

/* In the checking mode on the host, each STF_AT asks its parameter's checker for the offset, and
 * says how many indices it has. If they are out of range, the call does not return. */
typedef struct stf_checker_ {
    int64_t (*reach)(const struct stf_checker_ *checker, unsigned count, int64_t i, int64_t j,
                     int64_t k, int64_t l);
    void *state;
} stf_checker_;

/* How a body on the host sees an indexing. Where `checker` is a constant NULL, it costs nothing.
 * A bounded one keeps each index to the `count_` values from `first_`. */
typedef struct stf_host_indexing_ {
    int64_t offset, stride[4], extent[4];
    const stf_checker_ *checker;
    bool bounded_;
    int64_t first_[4], count_[4];
} stf_host_indexing_;
STF_END_LAYOUTS_

/* For a function that is fast only once its constant arguments have been folded in, and for one
 * that may call such a function of the user's. */
#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define STF_SPECIALISED_ __attribute__((always_inline)) static inline
#define STF_FLATTENED_ __attribute__((flatten))
#else
#define STF_SPECIALISED_ static inline
#define STF_FLATTENED_
#endif

/* The compiler drops these comparisons where it knows the range of the offset from the point. They
 * are signed, like the condition of a loop over offsets, so that gcc sees as much at -O2. */
STF_SPECIALISED_ int64_t stf_offset_along_(const stf_host_indexing_ *at, int d, int64_t index) {
    const int64_t from_first = (int64_t)((uint64_t)index - (uint64_t)at->first_[d]);
    if (at->bounded_ && from_first < 0)
        return at->first_[d] * at->stride[d];
    if (at->bounded_ && from_first >= at->count_[d])
        return at->first_[d] * at->stride[d];
    return index * at->stride[d];
}

STF_SPECIALISED_ int64_t stf_reach_(const stf_host_indexing_ *at, unsigned count, int64_t i,
                                    int64_t j, int64_t k, int64_t l) {
    if (at->checker)
        return at->checker->reach(at->checker, count, i, j, k, l);
    return at->offset + stf_offset_along_(at, 0, i) + stf_offset_along_(at, 1, j) +
           stf_offset_along_(at, 2, k) + stf_offset_along_(at, 3, l);
}

static inline stf_half stf_half_of(float real) {
    return stf_half_by_bits_(real);
}

static inline float stf_half_to_float(stf_half small) {
    return stf_float_by_bits_(small);
}

/* 1 / sqrt(x). The device has an instruction for it, and is within 2 units in the last place. */
static inline double stf_rsqrt(double x) {
    return 1 / sqrt(x);
}

static inline float stf_rsqrtf(float x) {
    return 1 / sqrtf(x);
}

/* stf_atomic_add_i32(pointer, term) adds `term` to *pointer atomically, and returns the old value.
 * The others also return the old value, and none orders any other access:
 *
 *   stf_atomic_add_, _min_, _max_, _exchange_   i32, u32, i64, u64, f32, f64
 *   stf_atomic_and_, _or_, _xor_                i32, u32, i64, u64
 *   stf_atomic_cas_                             i32, u32, i64, u64
 *
 * stf_atomic_cas_i32(pointer, expected, desired) stores `desired` if *pointer is `expected`. A
 * minimum or maximum stores its term only if that is less or greater, and so never a NaN.
 *
 * The target may be anything that the body may write: data, shared memory, an accumulator or a
 * local variable. A floating-point total that is made with these depends on timing. That of a
 * reduction does not. */
/* NOLINTBEGIN(bugprone-macro-parentheses, readability-non-const-parameter) */
#define STF_ATOMIC_BUILTIN_(name, type, builtin)                                                   \
    static inline type stf_atomic_##name(type *target, type term) {                                \
        return builtin(target, term, __ATOMIC_RELAXED);                                            \
    }
#define STF_ATOMIC_RETRY_(name, type, changes, result)                                             \
    static inline type stf_atomic_##name(type *target, type term) {                                \
        type old = 0;                                                                              \
        type next = term;                                                                          \
        __atomic_load(target, &old, __ATOMIC_RELAXED);                                             \
        do                                                                                         \
            next = result;                                                                         \
        while ((changes) && !__atomic_compare_exchange(target, &old, &next, true,                  \
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED));       \
        return old;                                                                                \
    }
#define STF_ATOMIC_ANY_(suffix, type)                                                              \
    STF_ATOMIC_RETRY_(min_##suffix, type, term < old, term)                                        \
    STF_ATOMIC_RETRY_(max_##suffix, type, term > old, term)                                        \
    STF_ATOMIC_RETRY_(exchange_##suffix, type, true, term)
#define STF_ATOMIC_INTEGER_(suffix, type)                                                          \
    STF_ATOMIC_ANY_(suffix, type)                                                                  \
    STF_ATOMIC_BUILTIN_(add_##suffix, type, __atomic_fetch_add)                                    \
    STF_ATOMIC_BUILTIN_(and_##suffix, type, __atomic_fetch_and)                                    \
    STF_ATOMIC_BUILTIN_(or_##suffix, type, __atomic_fetch_or)                                      \
    STF_ATOMIC_BUILTIN_(xor_##suffix, type, __atomic_fetch_xor)                                    \
    static inline type stf_atomic_cas_##suffix(type *target, type expected, type desired) {        \
        __atomic_compare_exchange_n(target, &expected, desired, false, __ATOMIC_RELAXED,           \
                                    __ATOMIC_RELAXED);                                             \
        return expected;                                                                           \
    }
#define STF_ATOMIC_REAL_(suffix, type)                                                             \
    STF_ATOMIC_ANY_(suffix, type)                                                                  \
    STF_ATOMIC_RETRY_(add_##suffix, type, true, old + term)
STF_ATOMIC_INTEGER_(i32, int32_t)
STF_ATOMIC_INTEGER_(u32, uint32_t)
STF_ATOMIC_INTEGER_(i64, int64_t)
STF_ATOMIC_INTEGER_(u64, uint64_t)
STF_ATOMIC_REAL_(f32, float)
STF_ATOMIC_REAL_(f64, double)
/* NOLINTEND(bugprone-macro-parentheses, readability-non-const-parameter) */

enum { stf_unroll_ };

/* On the host a warp and a block have one thread, whose own value is the result. On the device
 * these names have a type for which `*` combines the threads' values. */
enum { stf_warp_size_ = 1 };
__attribute__((unused)) static const signed char stf_warp_sum_ = 1, stf_warp_min_ = 1,
                                                 stf_warp_max_ = 1, stf_block_sum_ = 1,
                                                 stf_block_min_ = 1, stf_block_max_ = 1;

/* On the host a barrier covers only one thread, so there is nothing to wait for. */
static inline void stf_sync_block_(void) {}

static inline void stf_sync_grid_(void *barrier) {
    (void)barrier;
}

#endif
