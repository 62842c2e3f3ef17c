/* The passes. Each is described in the file of its name, or is a function of lib/ir/, and
 * pipeline.c gives their order. After a failure the task graph is only fit to be freed. */
#ifndef STF_LIB_PASSES_PASSES_H
#define STF_LIB_PASSES_PASSES_H

#include "lib/passes/pipeline.h"

typedef stf_status stfi_pass(struct stfi_dag *dag, const struct stfi_pass_options *options);

stfi_pass stfi_pass_fates, stfi_pass_stencils, stfi_pass_hoist, stfi_pass_group, stfi_pass_phases,
    stfi_pass_resident, stfi_pass_liveness, stfi_pass_compile, stfi_pass_fuse, stfi_pass_copies,
    stfi_pass_spill, stfi_pass_regions, stfi_pass_memory, stfi_pass_priorities, stfi_pass_chains,
    stfi_pass_width, stfi_pass_captures, stfi_pass_overlap, stfi_pass_fills, stfi_pass_streams;

/* For a pass that can only fail by running out of memory. */
static inline stf_status stfi_pass_result(bool had_memory,
                                          const struct stfi_pass_options *options) {
    return had_memory ? STF_OK : stfi_fail_host_memory(options->error, "planning");
}

static inline struct stfi_schedule_options
stfi_schedule_options_of(struct stfi_pass_settings settings, bool batches,
                         struct stfi_strip_choice strips) {
    return (struct stfi_schedule_options){stfi_pass_is_on(settings, STF_PASS_REGISTERS), batches,
                                          strips};
}

enum {
    STFI_CAPTURE_STREAMS = 32,
    STFI_MAX_WIDTH = 1024 /* far more operations than a device runs at once */
};

/* The width pass's work. Makes each node follow the one that came STFI_MAX_WIDTH before it in its
 * group, and drops the edges that this implies, so that wide forks and joins become narrow too.
 * Returns false when out of memory, with `edges` as it was. */
bool stfi_bound_width(struct stfi_edges *edges, const uint32_t *group_of, uint32_t group_count);

#endif
