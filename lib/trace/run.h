/* A run: one launched epoch, as the parts of this folder see it. It lasts until the epoch settles.
 */
#ifndef STF_LIB_TRACE_RUN_H
#define STF_LIB_TRACE_RUN_H

#include "lib/exec/job.h"
#include "lib/record/sections.h"

struct stfi_run {
    uint64_t number; /* among the context's epochs, from 1 */
    const struct stfi_epoch *epoch;
    const struct stfi_storage *storage;
    const struct stfi_sections *sections;
    const struct stfi_job *job; /* as it was launched */
    const char *miss_reason;    /* NULL for a hit */
};

/* A stencil's second allocation has no datum of the caller's. */
static inline const struct stfi_datum *stfi_run_datum(const struct stfi_run *run, uint32_t datum) {
    static const struct stfi_datum hidden = {.site.name = "a stencil's second allocation"};
    return datum < stfi_bound_count(run->job->plan)
               ? stfi_epoch_datum(run->epoch, run->storage, datum)
               : &hidden;
}

static inline const struct stfi_datum *stfi_run_whole(const struct stfi_run *run, uint32_t datum) {
    return stfi_run_datum(run, run->job->plan->data[datum].whole);
}

static inline stf_site stfi_run_site(const struct stfi_run *run, uint32_t task) {
    return stfi_origin_site(&run->job->origins[task], run->job->labels);
}

/* For a fetch: its datum, and the place that it goes to. */
static inline const struct stfi_access *stfi_run_fetch(const struct stfi_run *run,
                                                       const struct stfi_op *op) {
    return &run->job->plan->accesses[op->first_access];
}

static inline size_t stfi_run_fetch_bytes(const struct stfi_run *run, const struct stfi_op *op) {
    if (op->spill_move != 0 && op->kind == STFI_FETCH_CONTIGUOUS)
        return stfi_spill_move(run->job->plan, op)->size;
    const struct stfi_layout *layout = &stfi_run_datum(run, stfi_run_fetch(run, op)->datum)->layout;
    return op->kind == STFI_FETCH_CONTIGUOUS ? layout->span : stfi_layout_bytes(layout);
}

#endif
