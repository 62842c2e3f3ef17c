/* How STF_LOOP and STF_LAUNCH expand. Private.
 *
 * Each parameter becomes a tuple: (form, kind, type, name, accumulate, combine, identity, pack,
 * by). The form is a macro prefix, such as STF_WHOLE_, that is shared by the kinds which expand
 * alike. Each step of the expansion has one macro for each form. An STF_NEAR has its reaches for an
 * identity. `pack` makes part of the second reserved word from `by`.
 *
 * That word has an STF_INDICES in its low half, then a byte for the stf_type, and then one for an
 * STF_OPERATION or an STF_BOUNDED_INDEX. */
#ifndef STF_LOOP_EXPAND_H
#define STF_LOOP_EXPAND_H

#include <stf/body.h>
#include <stf/loop_dialect.h>
#include <stf/type.h>

STF_BEGIN_LAYOUTS_

/* A parameter on the host. `ptr` points to its value, its first element or its accumulator. */
typedef struct stf_operand_ {
    void *ptr;
    stf_indexing_ at;
} stf_operand_;

/* The work of one call of a loop from release 0.1.0: part of a row along the first index, or one
 * block of a launch. */
typedef struct stf_piece_ {
    int64_t index[4];
    int64_t end; /* of the first index */
    stf_team_ team;
} stf_piece_;

/* A sweep is the work of one call on the host: one block of a launch, or some rows of a box.
 * Its members end in an underscore, as a file may have macros with such names. */
typedef struct stf_sweep_ {
    int64_t first_[4];    /* its first point */
    int64_t row_step_[4]; /* from one row to the next */
    int64_t length_;      /* of a row; not 0 */
    int64_t rows_;        /* not 0 */
    int64_t along_;       /* the index that a row runs along */
    stf_team_ team_;
    const stf_checker_ *checkers_; /* NULL, or one for each parameter. It then has one point. */
} stf_sweep_;

/* What the library needs done with the elements of one parameter, which only the macros have the
 * type of. It is for `count_` elements that lie `stride_` apart. */
typedef struct stf_typed_work_ {
    unsigned param_;
    void *to_;
    const void *from_; /* for bins: those to combine with, or NULL to set the identity */
    int64_t count_;
    int64_t stride_;
} stf_typed_work_;

/* An entry in the list of a file's loops. The source is a copy of the loop's, with the same
 * pointers. The loop itself would keep its host functions, and all that they call, in a program
 * that never runs it. */
typedef struct stf_file_loop_ {
    const struct stf_loop_source *source;
    const struct stf_file_loop_ *next;
} stf_file_loop_;

STF_END_LAYOUTS_

/* Each loop adds itself, when the program or the shared library is loaded. */
static const stf_file_loop_ *stf_file_loops_;

static inline void stf_add_file_loop_(stf_file_loop_ *entry) {
    entry->next = stf_file_loops_;
    stf_file_loops_ = entry;
}

STF_SPECIALISED_ stf_host_indexing_ stf_host_indexing_of_(const stf_indexing_ *at,
                                                          const stf_checker_ *checkers,
                                                          unsigned param) {
    stf_host_indexing_ own = {at->offset,
                              {at->stride[0], at->stride[1], at->stride[2], at->stride[3]},
                              {at->extent[0], at->extent[1], at->extent[2], at->extent[3]},
                              checkers ? &checkers[param] : checkers,
                              false,
                              {0, 0, 0, 0},
                              {0, 0, 0, 0}};
    return own;
}

STF_SPECIALISED_ void stf_bound_along_(stf_host_indexing_ *at, int d, int rank,
                                       const int8_t (*reach)[2], int64_t index) {
    at->first_[d] = d < rank ? index + reach[d][0] : 0;
    at->count_[d] = d < rank ? reach[d][1] - reach[d][0] + 1 : at->extent[d];
}

/* The indexing as one point sees it, through a parameter that declares its reach. */
STF_SPECIALISED_ stf_host_indexing_ stf_around_(stf_host_indexing_ at, int rank,
                                                const int8_t (*reach)[2], int64_t i, int64_t j,
                                                int64_t k, int64_t l) {
    at.bounded_ = true;
    stf_bound_along_(&at, 0, rank, reach, i);
    stf_bound_along_(&at, 1, rank, reach, j);
    stf_bound_along_(&at, 2, rank, reach, k);
    stf_bound_along_(&at, 3, rank, reach, l);
    return at;
}

static inline double stf_infinity_(void) {
    return HUGE_VAL;
}

static inline uint64_t stf_highest_(size_t size, bool is_signed) {
    return UINT64_MAX >> (64 - 8 * size + (is_signed ? 1 : 0));
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */

#define STF_UNUSED_ __attribute__((unused))
#define STF_TEXT_(...) #__VA_ARGS__
#define STF_OPEN_(...) __VA_ARGS__

#ifdef __cplusplus
#define STF_ALIGNOF_ alignof
#define STF_IS_CPP_ true
#define STF_ASSERT_ static_assert
#else
#define STF_ALIGNOF_ _Alignof
#define STF_IS_CPP_ false
#define STF_ASSERT_ _Static_assert
#endif

#define STF_33RD_(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, \
    a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, n, ...) n
#define STF_COUNT_(...) STF_33RD_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, \
    16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define STF_MAP1_(f, c, x) f(c, x)
#define STF_MAP2_(f, c, x, ...) f(c, x) STF_MAP1_(f, c, __VA_ARGS__)
#define STF_MAP3_(f, c, x, ...) f(c, x) STF_MAP2_(f, c, __VA_ARGS__)
#define STF_MAP4_(f, c, x, ...) f(c, x) STF_MAP3_(f, c, __VA_ARGS__)
#define STF_MAP5_(f, c, x, ...) f(c, x) STF_MAP4_(f, c, __VA_ARGS__)
#define STF_MAP6_(f, c, x, ...) f(c, x) STF_MAP5_(f, c, __VA_ARGS__)
#define STF_MAP7_(f, c, x, ...) f(c, x) STF_MAP6_(f, c, __VA_ARGS__)
#define STF_MAP8_(f, c, x, ...) f(c, x) STF_MAP7_(f, c, __VA_ARGS__)
#define STF_MAP9_(f, c, x, ...) f(c, x) STF_MAP8_(f, c, __VA_ARGS__)
#define STF_MAP10_(f, c, x, ...) f(c, x) STF_MAP9_(f, c, __VA_ARGS__)
#define STF_MAP11_(f, c, x, ...) f(c, x) STF_MAP10_(f, c, __VA_ARGS__)
#define STF_MAP12_(f, c, x, ...) f(c, x) STF_MAP11_(f, c, __VA_ARGS__)
#define STF_MAP13_(f, c, x, ...) f(c, x) STF_MAP12_(f, c, __VA_ARGS__)
#define STF_MAP14_(f, c, x, ...) f(c, x) STF_MAP13_(f, c, __VA_ARGS__)
#define STF_MAP15_(f, c, x, ...) f(c, x) STF_MAP14_(f, c, __VA_ARGS__)
#define STF_MAP16_(f, c, x, ...) f(c, x) STF_MAP15_(f, c, __VA_ARGS__)
#define STF_MAP17_(f, c, x, ...) f(c, x) STF_MAP16_(f, c, __VA_ARGS__)
#define STF_MAP18_(f, c, x, ...) f(c, x) STF_MAP17_(f, c, __VA_ARGS__)
#define STF_MAP19_(f, c, x, ...) f(c, x) STF_MAP18_(f, c, __VA_ARGS__)
#define STF_MAP20_(f, c, x, ...) f(c, x) STF_MAP19_(f, c, __VA_ARGS__)
#define STF_MAP21_(f, c, x, ...) f(c, x) STF_MAP20_(f, c, __VA_ARGS__)
#define STF_MAP22_(f, c, x, ...) f(c, x) STF_MAP21_(f, c, __VA_ARGS__)
#define STF_MAP23_(f, c, x, ...) f(c, x) STF_MAP22_(f, c, __VA_ARGS__)
#define STF_MAP24_(f, c, x, ...) f(c, x) STF_MAP23_(f, c, __VA_ARGS__)
#define STF_MAP25_(f, c, x, ...) f(c, x) STF_MAP24_(f, c, __VA_ARGS__)
#define STF_MAP26_(f, c, x, ...) f(c, x) STF_MAP25_(f, c, __VA_ARGS__)
#define STF_MAP27_(f, c, x, ...) f(c, x) STF_MAP26_(f, c, __VA_ARGS__)
#define STF_MAP28_(f, c, x, ...) f(c, x) STF_MAP27_(f, c, __VA_ARGS__)
#define STF_MAP29_(f, c, x, ...) f(c, x) STF_MAP28_(f, c, __VA_ARGS__)
#define STF_MAP30_(f, c, x, ...) f(c, x) STF_MAP29_(f, c, __VA_ARGS__)
#define STF_MAP31_(f, c, x, ...) f(c, x) STF_MAP30_(f, c, __VA_ARGS__)
#define STF_MAP32_(f, c, x, ...) f(c, x) STF_MAP31_(f, c, __VA_ARGS__)
#define STF_MAP_AS_(n, f, ...) STF_MAP##n##_(f, __VA_ARGS__)
#define STF_MAP_OF_(n, f, ...) STF_MAP_AS_(n, f, __VA_ARGS__)
#define STF_MAP_WITH_(f, c, list) STF_MAP_OF_(STF_COUNT_ list, f, c, STF_OPEN_ list)
#define STF_APPLY_(f, x) f(x)
#define STF_MAP_(f, list) STF_MAP_WITH_(STF_APPLY_, f, list)

#define STF_PLAIN_(form, kind, type, name) \
    (form, STF_PARAM_##kind, type, name, false, 0, 0, STF_BY_NONE_, 0)
#define STF_FOLD_(kind, type, name, combine, ...) \
    (STF_FOLDED_, STF_PARAM_##kind, type, name, false, combine, (__VA_ARGS__), STF_BY_NONE_, 0)
#define STF_ACCUMULATE_(form, kind, type, name, accumulate, ...) \
    (form, kind, type, name, true, __VA_ARGS__)

/* Bins and scans keep the reduction's kind as their operation. */
#define STF_OVER_(...) STF_OVER_AS_(__VA_ARGS__)
#define STF_OVER_AS_(form, kind, was, operation, type, name, accumulate, combine, identity, pack, by) \
    (form, kind, type, name, accumulate, combine, identity, STF_WITH_OPERATION_, (operation, pack, by))
#define STF_WITH_OPERATION_(indices, rest) STF_OPERATION_AND_(indices, STF_OPEN_ rest)
#define STF_OPERATION_AND_(...) STF_OPERATION_AND_AS_(__VA_ARGS__)
#define STF_OPERATION_AND_AS_(indices, operation, pack, by) (STF_OPERATION(operation) | pack(indices, by))
#define STF_ENDS_NAME_(indices, name) (STF_NUMBER_IN_(indices, name) << 40)

/* An index's number is its offset in a struct that has a char for each. The library refuses the
 * kinds that cannot have STF_BY. */
#define STF_BY_(...) STF_BY_AS_(__VA_ARGS__)
#define STF_BY_AS_(by, form, kind, type, name, accumulate, combine, identity, ...) \
    (form##BY_(form, kind), type, name, accumulate, combine, identity, STF_BY_NAMES_, by)
#define STF_LOADED_BY_(form, kind) form, STF_PARAM_EACH_IN_BY
#define STF_FOLDED_BY_(form, kind) STF_KEPT_, kind
#define STF_VALUE_BY_ STF_OPEN_
#define STF_SCALAR_BY_ STF_OPEN_
#define STF_WHOLE_BY_ STF_OPEN_
#define STF_NEAR_BY_ STF_OPEN_
#define STF_POINT_BY_ STF_OPEN_
#define STF_ELEMENT_BY_ STF_OPEN_
#define STF_BINNED_BY_ STF_OPEN_
#define STF_SCANNED_BY_ STF_OPEN_
#define STF_ENDING_BY_ STF_OPEN_
#define STF_BY_NONE_(indices, by) 0
#define STF_BY_NAMES_(indices, by) STF_CALL_(STF_THIRD_, STF_IF_LIST_ by, 0, STF_BY_BARE_, 0)(indices, by)
#define STF_IF_LIST_(...) 0, 0, STF_BY_LIST_
#define STF_BY_LIST_(indices, by) STF_PACK_BY_(STF_NUMBER_IN_, indices, STF_OPEN_ by)
#define STF_BY_BARE_(indices, by) STF_BY_needs_parentheses_around_its_indices /* is undeclared */
#define STF_NUMBER_IN_(indices, name) (uint64_t)(offsetof(struct indices, name) + 1)
#define STF_NUMBER_(unused, number) ((uint64_t)(number) < 4 ? (uint64_t)(number) + 1 : 255)
#define STF_BY1_(f, c, a) f(c, a)
#define STF_BY2_(f, c, a, ...) (f(c, a) | STF_BY1_(f, c, __VA_ARGS__) << 8)
#define STF_BY3_(f, c, a, ...) (f(c, a) | STF_BY2_(f, c, __VA_ARGS__) << 8)
#define STF_BY4_(f, c, a, ...) (f(c, a) | STF_BY3_(f, c, __VA_ARGS__) << 8)
#define STF_PACK_BY_(f, c, ...) \
    STF_PICK_(__VA_ARGS__, STF_BY4_, STF_BY3_, STF_BY2_, STF_BY1_, 0)(f, c, __VA_ARGS__)

/* From a list of reaches, each a radius or a pair in parentheses, to an initialiser of pairs,
 * or to a word with two bytes for each. A pair that does not fit becomes one that is refused. */
#define STF_CALL_(f, ...) f(__VA_ARGS__)
#define STF_THIRD_(a, b, c, ...) c
#define STF_IF_PAIR_(...) 0, 0, STF_OF_PAIR_
#define STF_OF_PAIR_(f, pair) f pair
#define STF_OF_RADIUS_(f, radius) f(-(radius), radius)
#define STF_OFFSETS_(f, reach) STF_CALL_(STF_THIRD_, STF_IF_PAIR_ reach, 0, STF_OF_RADIUS_, 0)(f, reach)
#define STF_PAIR_(lowest, highest) {lowest, highest}
#define STF_FITS_(lowest, highest) (-127 <= (lowest) && (lowest) <= (highest) && (highest) <= 127)
#define STF_FOUR_AS_(f, a, b, c, d, ...) \
    STF_OFFSETS_(f, a), STF_OFFSETS_(f, b), STF_OFFSETS_(f, c), STF_OFFSETS_(f, d)
#define STF_FOUR_(f, ...) STF_FOUR_AS_(f, __VA_ARGS__, 0, 0, 0, 0)
#define STF_ALL_OF_(a, b, c, d) (a && b && c && d)
#define STF_ALL_FIT_(...) STF_ALL_OF_(__VA_ARGS__)
#define STF_PACK_PAIR_(lowest, highest) \
    (STF_FITS_(lowest, highest) ? (uint64_t)(uint8_t)(lowest) | (uint64_t)(uint8_t)(highest) << 8 : 1)
#define STF_PACK_FOUR_(a, b, c, d) (a | b << 16 | c << 32 | d << 48)
#define STF_PACK_REACHES_(...) STF_PACK_FOUR_(__VA_ARGS__)

/* A parameter's first reserved word. */
#define STF_NO_REACH_(list) 0
#define STF_NEAR_REACH_(list) STF_REACH list
#define STF_POINT_REACH_ STF_NO_REACH_
#define STF_VALUE_REACH_ STF_NO_REACH_
#define STF_SCALAR_REACH_ STF_NO_REACH_
#define STF_LOADED_REACH_ STF_NO_REACH_
#define STF_WHOLE_REACH_ STF_NO_REACH_
#define STF_ELEMENT_REACH_ STF_NO_REACH_
#define STF_FOLDED_REACH_ STF_NO_REACH_
#define STF_KEPT_REACH_ STF_NO_REACH_
#define STF_BINNED_REACH_ STF_NO_REACH_
#define STF_SCANNED_REACH_ STF_NO_REACH_
#define STF_ENDING_REACH_ STF_NO_REACH_

#define STF_ADD_(a, b) ((a) + (b))
#define STF_MULTIPLY_(a, b) ((a) * (b))
#define STF_LESSER_(a, b) ((b) < (a) || __builtin_isnan((double)(b)) ? (b) : (a))
#define STF_GREATER_(a, b) ((b) > (a) || __builtin_isnan((double)(b)) ? (b) : (a))
#define STF_BOTH_(a, b) ((a) && (b))
#define STF_EITHER_(a, b) ((a) || (b))
#define STF_AND_BITS_(a, b) ((a) & (b))
#define STF_OR_BITS_(a, b) ((a) | (b))
#define STF_IS_REAL_(type) ((double)(type)0.25 * 4 == 1)
#define STF_IS_SIGNED_(type) ((double)(type)-1 < 0)
#define STF_HIGHEST_(type) \
    (STF_IS_REAL_(type) ? (type)stf_infinity_() \
                        : (type)stf_highest_(sizeof(type), STF_IS_SIGNED_(type)))
#define STF_LOWEST_(type) \
    (STF_IS_REAL_(type) ? (type)-stf_infinity_() \
                        : (type)(STF_IS_SIGNED_(type) ? ~stf_highest_(sizeof(type), true) : 0))

/* Declares the parameters of the body's function. */
#define STF_INDEX_(name) , const int64_t name STF_UNUSED_
#define STF_SEE_(param) STF_SEE_AS_ param
#define STF_SEE_AS_(form, kind, type, name, ...) , form##SEE_(type, name) STF_UNUSED_
#define STF_VALUE_SEE_(type, name) type const name
#define STF_SCALAR_SEE_(type, name) type const name
#define STF_LOADED_SEE_(type, name) type const name
#define STF_WHOLE_SEE_(type, name) \
    const stf_host_indexing_ stf_at_##name STF_UNUSED_, type *const name
#define STF_NEAR_SEE_ STF_WHOLE_SEE_
#define STF_POINT_SEE_ STF_WHOLE_SEE_
#define STF_ELEMENT_SEE_(type, name) type *const name
#define STF_FOLDED_SEE_(type, name) type *const name
#define STF_KEPT_SEE_ STF_FOLDED_SEE_
#define STF_BINNED_SEE_ STF_WHOLE_SEE_
#define STF_SCANNED_SEE_(type, name) type const stf_start_of_##name STF_UNUSED_, type *const name
#define STF_ENDING_SEE_ STF_SCALAR_SEE_

/* A helper that takes an array is many times slower unless it is inlined. gcc needs the attribute
 * on the outermost function, and clang on the one that makes the call. */
#define STF_INLINING_(param) STF_INLINING_AS_ param
#define STF_INLINING_AS_(form, ...) form##INLINING_
#define STF_VALUE_INLINING_
#define STF_SCALAR_INLINING_
#define STF_LOADED_INLINING_
#define STF_WHOLE_INLINING_ STF_FLATTENED_
#define STF_NEAR_INLINING_ STF_FLATTENED_
#define STF_POINT_INLINING_ STF_FLATTENED_
#define STF_ELEMENT_INLINING_
#define STF_FOLDED_INLINING_
#define STF_KEPT_INLINING_
#define STF_BINNED_INLINING_
#define STF_SCANNED_INLINING_
#define STF_ENDING_INLINING_

/* Before a sweep: copies the operands to local variables, which the body's stores cannot alias. */
#define STF_TAKE_(param) STF_TAKE_AS_ param
#define STF_TAKE_AS_(form, kind, type, name, accumulate, combine, reaches, ...) \
    form##BOUND_(type, stf_reach_of_##name, reaches) \
    const stf_operand_ *const stf_from_##name = &stf_operands_[stf_taken_++]; \
    form##TAKE_(type, stf_own_##name, stf_at_##name, stf_from_##name)
#define STF_UNBOUND_(type, reach, list)
#define STF_VALUE_BOUND_ STF_UNBOUND_
#define STF_SCALAR_BOUND_ STF_UNBOUND_
#define STF_LOADED_BOUND_ STF_UNBOUND_
#define STF_WHOLE_BOUND_ STF_UNBOUND_
#define STF_ELEMENT_BOUND_ STF_UNBOUND_
#define STF_FOLDED_BOUND_ STF_UNBOUND_
#define STF_KEPT_BOUND_ STF_UNBOUND_
#define STF_BINNED_BOUND_ STF_UNBOUND_
#define STF_SCANNED_BOUND_(type, start, identity) type const start = identity;
#define STF_ENDING_BOUND_(type, reach, list) \
    STF_ASSERT_(STF_TYPE_OF(type) >= STF_TYPE_INT8 && STF_TYPE_OF(type) <= STF_TYPE_UINT64, \
                "STF_UPPER_BOUND takes an integer type");
#define STF_POINT_BOUND_(type, reach, list) \
    STF_ASSERT_(stf_rank_ != 0, "a launch has no points"); \
    const int8_t reach[4][2] = {STF_FOUR_(STF_PAIR_, 0)};
#define STF_NEAR_BOUND_(type, reach, list) \
    STF_ASSERT_(STF_COUNT_ list == stf_rank_, "STF_NEAR takes one reach for each index of its loop"); \
    STF_ASSERT_(STF_ALL_FIT_(STF_FOUR_(STF_FITS_, STF_OPEN_ list)), \
                "a reach is a radius up to 127, or (lowest, highest) offsets from -127 to 127"); \
    const int8_t reach[4][2] = {STF_FOUR_(STF_PAIR_, STF_OPEN_ list)};
#define STF_NEAR_TAKE_ STF_WHOLE_TAKE_
#define STF_POINT_TAKE_ STF_WHOLE_TAKE_
#define STF_VALUE_TAKE_(type, own, map, from) type const own = *(type const *)from->ptr;
#define STF_SCALAR_TAKE_ STF_VALUE_TAKE_
#define STF_WHOLE_TAKE_(type, own, map, from) \
    type *const own = (type *)from->ptr; \
    const stf_host_indexing_ map = stf_host_indexing_of_(&from->at, stf_checks_, stf_taken_ - 1);
#define STF_LOADED_TAKE_(type, own, map, from) \
    type *const own = (type *)from->ptr; \
    const stf_host_indexing_ map = stf_host_indexing_of_(&from->at, NULL, 0);
#define STF_ELEMENT_TAKE_ STF_LOADED_TAKE_
#define STF_KEPT_TAKE_ STF_LOADED_TAKE_
#define STF_BINNED_TAKE_ STF_WHOLE_TAKE_
#define STF_SCANNED_TAKE_ STF_LOADED_TAKE_
#define STF_ENDING_TAKE_ STF_VALUE_TAKE_
#define STF_FOLDED_TAKE_(type, own, map, from) type own = *(type *)from->ptr;

/* Passes the indices and the parameters to the body's function. */
#define STF_INDICES_(...) STF_PICK_(__VA_ARGS__, STF_IJKL_, STF_IJK_, STF_IJ_, STF_I_, 0)()
#define STF_I_() stf_i_
#define STF_IJ_() stf_i_, stf_j_
#define STF_IJK_() stf_i_, stf_j_, stf_k_
#define STF_IJKL_() stf_i_, stf_j_, stf_k_, stf_l_
#define STF_OWN_ELEMENT_(map) stf_reach_(&map, 4, stf_i_, stf_j_, stf_k_, stf_l_)
#define STF_PASS_(param) STF_PASS_AS_ param
#define STF_PASS_AS_(form, kind, type, name, ...) \
    , form##PASS_(stf_own_##name, stf_at_##name, stf_reach_of_##name)
#define STF_VALUE_PASS_(own, map, reach) own
#define STF_SCALAR_PASS_(own, map, reach) own
#define STF_LOADED_PASS_(own, map, reach) own[STF_OWN_ELEMENT_(map)]
#define STF_WHOLE_PASS_(own, map, reach) map, own
#define STF_NEAR_PASS_(own, map, reach) \
    stf_around_(map, stf_rank_, reach, stf_i_, stf_j_, stf_k_, stf_l_), own
#define STF_POINT_PASS_ STF_NEAR_PASS_
#define STF_ELEMENT_PASS_(own, map, reach) own + STF_OWN_ELEMENT_(map)
#define STF_FOLDED_PASS_(own, map, reach) &own
#define STF_KEPT_PASS_ STF_ELEMENT_PASS_
#define STF_BINNED_PASS_ STF_WHOLE_PASS_
#define STF_SCANNED_PASS_(own, map, start) start, own + STF_OWN_ELEMENT_(map)
#define STF_ENDING_PASS_ STF_VALUE_PASS_

/* These two steps apply only to reductions. STF_KEEP_ stores an accumulator after a sweep, unless
 * it is one of many, which stay in memory. STF_JOIN_TERM_ combines a term with a total, or sets the
 * total to the identity if there are no terms. */
#define STF_VALUE_ONLY_(...)
#define STF_SCALAR_ONLY_(...)
#define STF_LOADED_ONLY_(...)
#define STF_WHOLE_ONLY_(...)
#define STF_NEAR_ONLY_(...)
#define STF_POINT_ONLY_(...)
#define STF_ELEMENT_ONLY_(...)
#define STF_BINNED_ONLY_(...)
#define STF_SCANNED_ONLY_(...)
#define STF_ENDING_ONLY_(...)
#define STF_FOLDED_ONLY_(if_single, ...) if_single __VA_ARGS__
#define STF_KEPT_ONLY_(if_single, ...) __VA_ARGS__
#define STF_KEEP_(param) STF_KEEP_AS_ param
#define STF_KEEP_AS_(form, kind, type, name, ...) \
    form##ONLY_(*(type *)stf_from_##name->ptr = stf_own_##name;, )
#define STF_JOIN_TERM_(param) STF_JOIN_TERM_AS_ param
#define STF_JOIN_TERM_AS_(form, kind, type, name, accumulate, combine, identity, ...) \
    form##ONLY_(, { \
        type *const stf_total_ = (type *)*stf_totals_++; \
        const type *const stf_term_ = stf_terms_ ? (const type *)*stf_terms_++ : NULL; \
        if (stf_term_) \
            *stf_total_ = combine(*stf_total_, *stf_term_); \
        else \
            *stf_total_ = identity; \
    })

/* These two steps apply only to bins, scans and bounds. STF_BEGIN_ comes before the body, when its
 * inputs have been loaded. It leaves a scan's terms in its datum. STF_DO_WORK_ does an
 * stf_typed_work_: it sets or combines bins, scans such terms, or reads a bound as an int64_t. */
#define STF_NOTHING_(...)
#define STF_VALUE_OWN_(step) STF_NOTHING_
#define STF_SCALAR_OWN_(step) STF_NOTHING_
#define STF_LOADED_OWN_(step) STF_NOTHING_
#define STF_WHOLE_OWN_(step) STF_NOTHING_
#define STF_NEAR_OWN_(step) STF_NOTHING_
#define STF_POINT_OWN_(step) STF_NOTHING_
#define STF_ELEMENT_OWN_(step) STF_NOTHING_
#define STF_FOLDED_OWN_(step) STF_NOTHING_
#define STF_KEPT_OWN_(step) STF_NOTHING_
#define STF_BINNED_OWN_(step) step##BINS_
#define STF_SCANNED_OWN_(step) step##SCAN_
#define STF_ENDING_OWN_(step) step##BOUND_
#define STF_BEGIN_(param) STF_BEGIN_AS_ param
#define STF_BEGIN_AS_(form, kind, type, name, ...) form##OWN_(STF_BEGIN_)(name)
#define STF_BEGIN_BINS_ STF_NOTHING_
#define STF_BEGIN_SCAN_(name) *name = stf_start_of_##name;
#define STF_BEGIN_BOUND_ STF_NOTHING_
#define STF_DO_WORK_(param) STF_DO_WORK_AS_ param
#define STF_DO_WORK_AS_(form, kind, type, name, accumulate, combine, identity, ...) \
    form##OWN_(STF_WORK_ON_)(kind, type, combine, identity) stf_taken_++;
#define STF_FOR_ELEMENTS_(type, identity, statement) \
    if (stf_taken_ == stf_work_->param_) { \
        type *stf_to_ = (type *)stf_work_->to_; \
        const type *const stf_from_ STF_UNUSED_ = (const type *)stf_work_->from_; \
        const int64_t stf_stride_ = stf_work_->stride_, stf_end_ = stf_work_->count_ * stf_stride_; \
        type stf_total_ = identity; \
        for (int64_t stf_n_ = 0; stf_n_ != stf_end_; stf_n_ += stf_stride_) \
            statement \
    }
#define STF_WORK_ON_BINS_(kind, type, combine, identity) \
    STF_FOR_ELEMENTS_(type, identity, { \
        if (stf_from_) \
            stf_to_[stf_n_] = combine(stf_to_[stf_n_], stf_from_[stf_n_]); \
        else \
            stf_to_[stf_n_] = stf_total_; \
    })
#define STF_WORK_ON_SCAN_(kind, type, combine, identity) \
    STF_FOR_ELEMENTS_(type, identity, { \
        const type stf_before_ = stf_total_; \
        stf_total_ = combine(stf_total_, stf_to_[stf_n_]); \
        stf_to_[stf_n_] = stf_is_inclusive_(kind) ? stf_total_ : stf_before_; \
    })
#define STF_WORK_ON_BOUND_(kind, type, combine, identity) \
    if (stf_taken_ == stf_work_->param_) { \
        const type stf_bound_ = *(const type *)stf_work_->from_; \
        const int64_t stf_signed_ = (int64_t)stf_bound_; \
        *(int64_t *)stf_work_->to_ = stf_bound_ > 0 && stf_signed_ < 0 ? INT64_MAX : stf_signed_; \
    }

/* Builds the arrays of the loop's stf_loop_source. */
#define STF_ADDRESS_(group) &group,
#define STF_DESCRIBE_(indices, param) STF_DESCRIBE_WITH_(indices, STF_OPEN_ param)
#define STF_DESCRIBE_WITH_(...) STF_DESCRIBE_AS_(__VA_ARGS__)
#define STF_DESCRIBE_AS_(indices, form, kind, type, name, accumulate, combine, identity, pack, by) \
    {kind, #type, #name, sizeof(type), STF_ALIGNOF_(type), accumulate, #combine, #identity, \
     {form##REACH_(identity), pack(indices, by) | (uint64_t)STF_TYPE_OF(type) << 32}},

/* Builds the function that stf_run calls. Its prototype makes the compiler convert and count the
 * arguments. */
#define STF_ASK_(param) STF_ASK_AS_ param
#define STF_ASK_AS_(form, kind, type, name, ...) , form##ASK_(type) stf_arg_##name
#define STF_VALUE_ASK_(type) type
#define STF_SCALAR_ASK_(type) stf_data
#define STF_LOADED_ASK_(type) stf_data
#define STF_WHOLE_ASK_(type) stf_data
#define STF_NEAR_ASK_(type) stf_data
#define STF_POINT_ASK_(type) stf_data
#define STF_ELEMENT_ASK_(type) stf_data
#define STF_FOLDED_ASK_(type) stf_data
#define STF_KEPT_ASK_(type) stf_data
#define STF_BINNED_ASK_(type) stf_data
#define STF_SCANNED_ASK_(type) stf_data
#define STF_ENDING_ASK_(type) stf_data
#define STF_GIVE_(param) STF_GIVE_AS_ param
#define STF_GIVE_AS_(form, kind, type, name, ...) form##GIVE_(stf_arg_##name),
#define STF_VALUE_GIVE_(arg) stf_value_(&arg, sizeof arg)
#define STF_SCALAR_GIVE_(arg) stf_access_(STF_ARG_IN, arg)
#define STF_LOADED_GIVE_ STF_SCALAR_GIVE_
#define STF_WHOLE_GIVE_ STF_SCALAR_GIVE_
#define STF_NEAR_GIVE_ STF_SCALAR_GIVE_
#define STF_POINT_GIVE_ STF_SCALAR_GIVE_
#define STF_ELEMENT_GIVE_ STF_SCALAR_GIVE_
#define STF_FOLDED_GIVE_ STF_SCALAR_GIVE_
#define STF_KEPT_GIVE_ STF_SCALAR_GIVE_
#define STF_BINNED_GIVE_ STF_SCALAR_GIVE_
#define STF_SCANNED_GIVE_ STF_SCALAR_GIVE_
#define STF_ENDING_GIVE_ STF_SCALAR_GIVE_

#define STF_RUN_(ctx, loop, ...) \
    stf_run_##loop##_((ctx), STF_HERE(#loop), __VA_ARGS__)

#define STF_SOURCE_(name, groups, indices, params) \
    {{#name, __FILE__, __LINE__}, indices, stf_params_##name##_, STF_COUNT_ params, \
     stf_text_of_##name##_, stf_groups_##name##_, STF_COUNT_ groups, STF_IS_CPP_, \
     {STF_DIALECT_(name)}}

#define STF_DEFINE_(name, groups, indices, params, body, where, box, widths) \
    STF_PROBE_PACKING_(name) \
    static void stf_fold_##name##_(void *const *stf_totals_ STF_UNUSED_, \
                                   void *const *stf_terms_ STF_UNUSED_) { \
        STF_MAP_(STF_JOIN_TERM_, params) \
    } \
    static void stf_apply_##name##_(const stf_typed_work_ *stf_work_ STF_UNUSED_) { \
        unsigned stf_taken_ STF_UNUSED_ = 0; \
        STF_MAP_(STF_DO_WORK_, params) \
    } \
    static const stf_param stf_params_##name##_[] = { \
        STF_MAP_WITH_(STF_DESCRIBE_, stf_indices_of_##name##_, params)}; \
    static const stf_definitions *const stf_groups_##name##_[] = {STF_MAP_(STF_ADDRESS_, groups)}; \
    __extension__ static const char stf_text_of_##name##_[] = body; \
    static const stf_loop name = { \
        STF_SOURCE_(name, groups, indices, params), NULL, stf_fold_##name##_, \
        stf_sweep_##name##_, &stf_file_loops_, stf_apply_##name##_, {0}}; \
    __attribute__((constructor)) static void stf_enlist_##name##_(void) { \
        static const stf_loop_source stf_copy_ = STF_SOURCE_(name, groups, indices, params); \
        static stf_file_loop_ stf_entry_ = {&stf_copy_, NULL}; \
        stf_add_file_loop_(&stf_entry_); \
    } \
    STF_UNUSED_ static inline stf_status stf_run_##name##_( \
        stf_context *stf_ctx_, stf_site stf_caller_, \
        where stf_where_ STF_MAP_(STF_ASK_, params)) { \
        const stf_arg stf_args_[] = {STF_MAP_(STF_GIVE_, params)}; \
        return stf_loop_(stf_ctx_, &name, stf_caller_, box, widths, stf_args_); \
    } \
    struct stf_takes_a_semicolon_

#define STF_COORDINATE_(d) \
    (d >= stf_rank_ ? 0 \
                    : stf_s_.first_[d] + (d == stf_along_ ? stf_point_ : stf_row_ * stf_s_.row_step_[d]))
#define STF_SWEEP_ALONG_(name, d, rank) \
    else if (d + 1 == rank || (d < rank && stf_work_->along_ == d)) \
        stf_nest_##name##_(stf_operands_, stf_work_, d, NULL);

/* The compiler makes a copy of the body for each index, in which it knows that the innermost loop
 * runs along that index, and so can vectorise it. A small copy with no loops does the checking. */
#define STF_LOOP_(name, groups, indices, params, ...) \
    struct stf_indices_of_##name##_ { char STF_OPEN_ indices; }; \
    STF_MAP_(STF_INLINING_, params) \
    STF_SPECIALISED_ void stf_body_##name##_( \
        int stf_first_ STF_UNUSED_ STF_MAP_(STF_INDEX_, indices) STF_MAP_(STF_SEE_, params)) { \
        STF_MAP_(STF_BEGIN_, params) { __VA_ARGS__ } \
    } \
    STF_SPECIALISED_ void stf_nest_##name##_(const stf_operand_ *stf_operands_, \
            const stf_sweep_ *stf_work_, int stf_along_, const stf_checker_ *stf_checks_) { \
        enum { stf_rank_ = STF_COUNT_ indices }; \
        const stf_sweep_ stf_s_ = *stf_work_; \
        unsigned stf_taken_ = 0; \
        STF_MAP_(STF_TAKE_, params) \
        int64_t stf_row_ = 0; \
        do { \
            int64_t stf_point_ = 0; \
            do { \
                const int64_t stf_i_ = STF_COORDINATE_(0); \
                const int64_t stf_j_ STF_UNUSED_ = STF_COORDINATE_(1); \
                const int64_t stf_k_ STF_UNUSED_ = STF_COORDINATE_(2); \
                const int64_t stf_l_ STF_UNUSED_ = STF_COORDINATE_(3); \
                stf_body_##name##_(0, STF_INDICES_ indices STF_MAP_(STF_PASS_, params)); \
            } while (!stf_checks_ && ++stf_point_ < stf_s_.length_); \
        } while (!stf_checks_ && stf_rank_ > 1 && ++stf_row_ < stf_s_.rows_); \
        STF_MAP_(STF_KEEP_, params) \
    } \
    STF_MAP_(STF_INLINING_, params) \
    static void stf_sweep_##name##_(const stf_operand_ *stf_operands_, const stf_sweep_ *stf_work_) { \
        if (__builtin_expect(!!stf_work_->checkers_, 0)) \
            stf_nest_##name##_(stf_operands_, stf_work_, 0, stf_work_->checkers_); \
        STF_SWEEP_ALONG_(name, 0, STF_COUNT_ indices) \
        STF_SWEEP_ALONG_(name, 1, STF_COUNT_ indices) \
        STF_SWEEP_ALONG_(name, 2, STF_COUNT_ indices) \
        STF_SWEEP_ALONG_(name, 3, STF_COUNT_ indices) \
    } \
    STF_DEFINE_(name, groups, STF_TEXT_ indices, params, #__VA_ARGS__, stf_box, stf_where_, \
                stf_widths_of(0, 0, 0))

#define STF_LAUNCH_(name, groups, params, ...) \
    STF_MAP_(STF_INLINING_, params) \
    STF_SPECIALISED_ void stf_body_##name##_( \
        const stf_team_ stf_team_here_ STF_UNUSED_ STF_MAP_(STF_SEE_, params)) { \
        __VA_ARGS__ \
    } \
    STF_SPECIALISED_ void stf_nest_##name##_(const stf_operand_ *stf_operands_, \
            const stf_sweep_ *stf_work_, const stf_checker_ *stf_checks_ STF_UNUSED_) { \
        enum { stf_rank_ }; \
        unsigned stf_taken_ = 0; \
        STF_MAP_(STF_TAKE_, params) \
        stf_body_##name##_(stf_work_->team_ STF_MAP_(STF_PASS_, params)); \
        STF_MAP_(STF_KEEP_, params) \
    } \
    STF_MAP_(STF_INLINING_, params) \
    static void stf_sweep_##name##_(const stf_operand_ *stf_operands_, const stf_sweep_ *stf_work_) { \
        if (!stf_work_->checkers_) \
            stf_nest_##name##_(stf_operands_, stf_work_, NULL); \
        else \
            stf_nest_##name##_(stf_operands_, stf_work_, stf_work_->checkers_); \
    } \
    STF_DEFINE_(name, groups, NULL, params, #__VA_ARGS__, stf_widths, stf_range(0), stf_where_)

#define STF_DEFINITIONS_(name, ...) \
    STF_PROBE_PACKING_(name) \
    __VA_ARGS__ \
    static const stf_definitions name STF_UNUSED_ = \
        {#name, __extension__ #__VA_ARGS__, false, {STF_DIALECT_(name), 0}}

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
