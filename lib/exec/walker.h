/* The walker takes a plan through its host-driven regions, on the submitting thread. It hands the
 * operations between their markers, a stretch at a time, to whatever runs the plan. */
#ifndef STF_LIB_EXEC_WALKER_H
#define STF_LIB_EXEC_WALKER_H

#include "lib/exec/backend.h"

/* A region's scalars, in device memory. Those that it lacks are NULL. */
struct stfi_region_values {
    int64_t limit;
    const unsigned char *condition;
    size_t condition_size;
    int64_t *index;
    int32_t *capped;
};

struct stfi_region_values stfi_job_region(struct stfi_bound_job bound,
                                          const struct stfi_op *opening);

/* One launch. A back end embeds it in a struct of its own, at the start. */
struct stfi_walker {
    struct stfi_backend *backend;
    struct stfi_bound_job bound;

    /* Queues the operations from `first` up to `end`, in the order of the back end's other work. */
    stf_status (*run_stretch)(struct stfi_walker *walker, uint32_t first, uint32_t end);

    /* Called before and after the walker reads and writes a marker's scalars. May be NULL. */
    stf_status (*at_marker)(struct stfi_walker *walker, const struct stfi_op *marker, bool after);

    /* These start at zero. */
    bool started;                       /* some work may have been queued */
    uint32_t depth;                     /* of the repeats and whiles that it is in */
    int64_t iterations[STFI_MAX_DEPTH]; /* of each, from 0 */
};

/* Waits wherever there is a condition to read. */
stf_status stfi_walk_plan(struct stfi_walker *walker);

#endif
