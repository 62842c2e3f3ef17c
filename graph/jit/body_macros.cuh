/* The macros of stf/body.h and a few of C's, for bodies that no preprocessor has seen yet. */
#define STF_AT(name, ...) name[stf_offset_of_(stf_at_##name, __VA_ARGS__)]
#define STF_EXTENT(name, d) (stf_at_##name.extent[d])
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

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_PI 3.14159265358979323846
#ifndef NULL
#define NULL nullptr
#endif
