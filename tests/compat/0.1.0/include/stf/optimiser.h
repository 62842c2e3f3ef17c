/* The optimiser: passes that make an epoch faster than the graph of its tasks as recorded.
 *
 * All are on by default, and none changes what a program computes, except that fused loops may
 * round floating-point results differently. Whether loops are fused never depends on a clock, so
 * two runs of a program give the same bits, unless its threads race for a shared cache.
 * stf_context_counters says what each pass has done. */
#ifndef STF_OPTIMISER_H
#define STF_OPTIMISER_H

#include <stf/status.h>

STF_BEGIN_C_

/* Each has its name for STF_PASSES_OFF in quotes. */
typedef enum stf_pass {
    /* "fuse": loops over the same box become one kernel, if they depend on each other only through
     * per-element parameters. */
    STF_PASS_FUSE = 1 << 0,

    /* "registers": a temporary that only one fused loop uses is never allocated. */
    STF_PASS_REGISTERS = 1 << 1,

    /* "fold": a loop of one point runs at the end of the loop before it. */
    STF_PASS_FOLD = 1 << 2,

    /* "resident": a repeat or while whose body is only loops becomes one cooperative kernel. */
    STF_PASS_RESIDENT = 1 << 3,

    /* "lanes": a wide epoch that repeats runs as a few chains, if that is timed to be faster. */
    STF_PASS_LANES = 1 << 4,

    /* "overlap": a loop, or a kernel with stf_launch.awaits, that follows just one kernel is
       launched while that one ends. */
    STF_PASS_OVERLAP = 1 << 5,

    /* "fills": a fill is a kernel node, which starts sooner than a memset node. */
    STF_PASS_FILLS = 1 << 6,

    /* "priorities": kernels on an epoch's longest path go first, unless some task has a priority or
       the stream is borrowed. */
    STF_PASS_PRIORITIES = 1 << 7,

    /* "all", which also covers the passes of later versions. */
    STF_PASS_ALL = 0x7fffffff
} stf_pass;

typedef struct stf_optimiser_params {
    /* The passes that are off, joined with |. Those in the environment variable STF_PASSES_OFF,
     * with commas between, are off whatever this says. */
    unsigned passes_off;

    /* Fused kernels take a few hundred milliseconds to compile. So by default an epoch runs as
     * recorded until it has repeated enough, unless it is so large that one run pays. With this, or
     * with STF_FUSION=at-once, its first run is fused. */
    bool fuse_at_once;

    uint64_t reserved[8];
} stf_optimiser_params;

/* Replaces all settings, for the pending epoch too, and if they have changed,
 * empties the cache. NULL restores the defaults. */
STF_API stf_status stf_optimiser_configure(stf_context *ctx, const stf_optimiser_params *params);

STF_END_C_

#endif
