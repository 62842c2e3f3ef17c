/* The optimiser: passes that make an epoch run faster than a plain graph of its tasks would.
 *
 * All passes are on by default. stf_context_counters reports what each has done.
 *
 * No pass changes what a program computes, except that loops may round floating-point results
 * differently. Choices that can do so are made at an epoch's first run, from the program alone. So
 * two runs of a program give the same bits, unless it calls stf_optimiser_time_all. */
#ifndef STF_OPTIMISER_H
#define STF_OPTIMISER_H

#include <stf/status.h>

STF_BEGIN_C_

/* The quoted word is the pass's name in the environment variable STF_PASSES_OFF. */
typedef enum stf_pass {
    /* "fuse": loops over the same box become one kernel. Any dependencies between them must be
     * through per-element parameters (see stf/loop.h). */
    STF_PASS_FUSE = 1 << 0,

    /* "registers": a temporary that only one fused loop uses is never allocated, and a
     * fused loop does not store values that nothing will read. */
    STF_PASS_REGISTERS = 1 << 1,

    /* "fold": a loop of one point runs at the end of the preceding loop's kernel. */
    STF_PASS_FOLD = 1 << 2,

    /* "resident": a repeat or while region whose body holds only loops becomes one cooperative
     * kernel, which stays resident on the device for all iterations. */
    STF_PASS_RESIDENT = 1 << 3,

    /* "lanes": a repeated epoch with many independent tasks runs as a few chains of tasks, if
     * timing shows that to be faster. "Lanes" stands for those chains, and not for the lanes of a
     * warp. */
    STF_PASS_LANES = 1 << 4,

    /* "overlap": a task whose only predecessor is a kernel is launched while that kernel ends, by
     * programmatic dependent launch. It applies to loops, and to kernels with stf_launch.awaits.
     * An epoch that is one long loop is launched in this way too, without its graph. */
    STF_PASS_OVERLAP = 1 << 5,

    /* "fills": a fill becomes a kernel node, which starts sooner than a memset node. So does a copy
       of up to 32 KiB between the host and the device. */
    STF_PASS_FILLS = 1 << 6,

    /* "priorities": kernels on the epoch's longest path get a higher priority. The pass is skipped
     * if any task has a priority of its own, or if the context borrows its stream. */
    STF_PASS_PRIORITIES = 1 << 7,

    /* "phases": consecutive tiny loops that depend on each other run in one block of one kernel. It
     * is off if "fuse" is. */
    STF_PASS_PHASES = 1 << 8,

    /* "batch": each thread of a light kernel over a large box takes several points at once. */
    STF_PASS_BATCH = 1 << 9,

    /* "shapes": a loop's kernel gets the block shape and the index order that timing shows to be
     * fastest. This never changes a result. */
    STF_PASS_SHAPES = 1 << 10,

    /* "reverse": a loop's kernel whose data exceed the L2 cache starts at the end of its box at
     * which the previous one finished, where the cache holds them. This never changes a result. */
    STF_PASS_REVERSE = 1 << 11,

    /* "stencils": loops that declare their neighbourhoods (see STF_NEAR) share a kernel with the
     * loops that feed them, and consecutive sweeps share a pass over memory. It is off if "fuse"
     * is. */
    STF_PASS_STENCILS = 1 << 12,

    /* "all": every pass, including those of later releases. */
    STF_PASS_ALL = 0x7fffffff
} stf_pass;

typedef struct stf_optimiser_params {
    /* The passes to turn off, as stf_pass values joined with |. The environment variable
     * STF_PASSES_OFF is a comma-separated list of passes, which are off whatever this says. */
    unsigned passes_off;

    /* Has no effect, and nor has STF_FUSION: loops are always fused in an epoch's first run. */
    bool fuse_at_once;

    uint64_t reserved[8];
} stf_optimiser_params;

/* Replaces all of the optimiser's settings, for the pending epoch too. NULL restores the defaults.
 * If the settings change, the cache is emptied. */
STF_API stf_status stf_optimiser_configure(stf_context *ctx, const stf_optimiser_params *params);

/* With `on`, a repeated epoch is also timed without each of "stencils", "resident", "phases",
 * "fuse" and "batch", and goes on in the fastest way. Its rounding then depends on timing, and a
 * submit may wait for the compiler in the first few hundred runs. STF_TIME_ALL=on in the
 * environment turns it on, whatever this says. If the setting changes, the cache is emptied. */
STF_API stf_status stf_optimiser_time_all(stf_context *ctx, bool on);

STF_END_C_

#endif
