/* What a loop on the host needs for its upper bounds, its bins and its scans. Only the loop's own
 * functions know the types of these. */
#ifndef STF_LIB_LOOP_HOST_ARRAYS_H
#define STF_LIB_LOOP_HOST_ARRAYS_H

#include "lib/ir/frame.h"

#include <stf/host.h>

struct stfi_host_loop {
    const stf_host_call *call;
    const struct stfi_description *description;
    const struct stfi_frame *frame;
};

/* The points of the frame's box that the bounds leave. */
struct stfi_frame_head stfi_points_that_run(struct stfi_host_loop loop);

/* Worker 0 uses the bins themselves, and each other worker a copy of them all. */
struct stfi_private_bins {
    unsigned char *memory;
    size_t worker_bytes;
    int workers;
};

/* Sets all bins to the identity, but for data that accumulate. It takes fewer workers where the
 * copies would outweigh the points, and one for lack of memory. */
struct stfi_private_bins stfi_bins_begin(struct stfi_host_loop loop, int64_t points, int workers);

/* Points the operands to the worker's bins. */
void stfi_bins_lend(struct stfi_host_loop loop, const struct stfi_private_bins *bins, int worker,
                    stf_operand_ *operands);

/* Combines the copies with the data, and frees them. */
void stfi_bins_end(struct stfi_host_loop loop, const struct stfi_private_bins *bins);

/* Replaces the terms that the points have left with their prefixes. */
void stfi_scans_end(struct stfi_host_loop loop, const struct stfi_frame_head *points);

#endif
