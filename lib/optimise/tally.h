/* What the optimiser's passes have done; see stf_counters. */
#ifndef STF_LIB_OPTIMISE_TALLY_H
#define STF_LIB_OPTIMISE_TALLY_H

#include <stdint.h>

struct stfi_tally {
    uint64_t fused_loops;
    uint64_t register_temporaries;
    uint64_t folded_loops;
    uint64_t resident_blocks;
    uint64_t laned_epochs;
    uint64_t overlapped_kernels;
    uint64_t kernel_fills;
    uint64_t urgent_tasks;
    uint64_t unfusable_epochs;
};

static inline void stfi_tally_add(struct stfi_tally *total, const struct stfi_tally *more) {
    total->fused_loops += more->fused_loops;
    total->register_temporaries += more->register_temporaries;
    total->folded_loops += more->folded_loops;
    total->resident_blocks += more->resident_blocks;
    total->laned_epochs += more->laned_epochs;
    total->overlapped_kernels += more->overlapped_kernels;
    total->kernel_fills += more->kernel_fills;
    total->urgent_tasks += more->urgent_tasks;
    total->unfusable_epochs += more->unfusable_epochs;
}

#endif
