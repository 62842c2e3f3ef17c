/* The macros of stf/body.h and a few of C's, for bodies that no preprocessor has seen yet. */
#define STF_AT(name, ...) name[stf_offset_of_(stf_at_##name, __VA_ARGS__)]
#define STF_EXTENT(name, d) (stf_at_##name.extent[d])
#define STF_ARRAY_PARAM(type, name) const stf_host_indexing_ stf_at_##name, type *name
#define STF_ARRAY_ARG(name) stf_at_##name, name
#define STF_INDEX_ORDER(...) ((void)0)
#define STF_UNROLL _Pragma("unroll")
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

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_PI 3.14159265358979323846
#ifndef NULL
#define NULL nullptr
#endif
#ifndef offsetof
#define offsetof __builtin_offsetof
#endif

/* Constants, and not macros, so that a loop may use these names for its own things. */
#ifndef STF_CONSTANTS_
#define STF_CONSTANTS_
namespace stf_ {
#define STF_LIMITS_(NAME, name)                                                                    \
    constexpr auto U##NAME##_MAX = +(u##name##_t) - 1;                                             \
    constexpr auto NAME##_MAX = +(name##_t)(U##NAME##_MAX / 2), NAME##_MIN = -NAME##_MAX - 1;
#define STF_WIDTH_(bits)                                                                           \
    STF_LIMITS_(INT##bits, int##bits)                                                              \
    STF_LIMITS_(INT_LEAST##bits, int_least##bits)                                                  \
    STF_LIMITS_(INT_FAST##bits, int_fast##bits)                                                    \
    constexpr auto INT##bits##_C(int##bits##_t value) {                                            \
        return +value;                                                                             \
    }                                                                                              \
    constexpr auto UINT##bits##_C(uint##bits##_t value) {                                          \
        return +value;                                                                             \
    }
STF_WIDTH_(8)
STF_WIDTH_(16)
STF_WIDTH_(32)
STF_WIDTH_(64)
STF_LIMITS_(INTMAX, intmax)
STF_LIMITS_(INTPTR, intptr)
constexpr size_t SIZE_MAX = UINT64_MAX;
constexpr ptrdiff_t PTRDIFF_MAX = INT64_MAX, PTRDIFF_MIN = INT64_MIN;

constexpr int FP_NAN = 0, FP_INFINITE = 1, FP_ZERO = 2, FP_SUBNORMAL = 3, FP_NORMAL = 4;
constexpr float HUGE_VALF = stf_infinity_;
constexpr double HUGE_VAL = stf_infinity_, M_E = 2.7182818284590452354,
                 M_LOG2E = 1.4426950408889634074, M_LOG10E = 0.43429448190325182765,
                 M_LN2 = 0.69314718055994530942, M_LN10 = 2.30258509299404568402, M_PI_2 = M_PI / 2,
                 M_PI_4 = M_PI / 4, M_1_PI = 0.31830988618379067154, M_2_PI = 2 * M_1_PI,
                 M_2_SQRTPI = 1.12837916709551257390, M_SQRT2 = 1.41421356237309504880,
                 M_SQRT1_2 = M_SQRT2 / 2;
} // namespace stf_
#endif
