/* A rewrite: an epoch as it is after fusion, in which each fused kernel is one ordinary task. So
 * the planner and the back ends know nothing of fusion. Data keep their numbers and their bindings.
 */
#ifndef STF_LIB_FUSE_REWRITE_H
#define STF_LIB_FUSE_REWRITE_H

#include "lib/backend/backend.h"
#include "lib/fuse/fusion.h"
#include "lib/loop/grid.h"
#include "lib/optimise/tally.h"

/* Bytes of the recorded values that are the rewritten values' too. */
struct stfi_piece {
    size_t from;
    size_t to;
    size_t size;
};

/* A fused kernel's launch, which depends on the sizes of its boxes. */
struct stfi_fused_launch {
    const void *kernel;
    struct stfi_occupancy occupancy;
    size_t call_start; /* in the rewritten values, as are its heads */
    size_t heads_start;
    bool resident;
    bool compact;
    bool only_maps; /* it has no reduction, and no folded loop */
    uint32_t box_count;
    struct {
        uint8_t rank;
        uint8_t batch;
    } boxes[STFI_MAX_FUSED_LOOPS];
};

/* All zero is none. */
struct stfi_rewrite {
    struct stfi_buffer key;
    struct stfi_buffer tasks;      /* of uint32_t: for each, the recorded task that names it */
    struct stfi_buffer next_fused; /* for the job */
    struct stfi_buffer pieces;
    struct stfi_buffer launches;
    unsigned char *values;
    size_t value_size;
    struct stfi_tally tally;
};

/* Compiles the fusion's kernels. Called between enter and leave. On failure there is nothing to
 * free. STF_ERROR_LAUNCH_SHAPE says that the driver refuses a resident kernel. */
stf_status stfi_rewrite_make(const struct stfi_fusion *fusion, struct stfi_backend *backend,
                             struct stfi_rewrite *rewrite);

/* Turns a job with the recorded key into the rewritten one, which points into the rewrite. */
void stfi_rewrite_apply(struct stfi_rewrite *rewrite, struct stfi_job *job);

size_t stfi_rewrite_bytes(const struct stfi_rewrite *rewrite);
void stfi_rewrite_free(struct stfi_rewrite *rewrite);

#endif
