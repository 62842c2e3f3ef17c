/* What one launch of a multi-device plan sets before it issues anything: the store of each operand,
 * and each device's counters and scratch for generated kernels. */
#ifndef STF_GRAPH_STREAM_PLACING_H
#define STF_GRAPH_STREAM_PLACING_H

#include "graph/stream/copies.h"

/* Working space, which lasts from launch to launch. All zero is none. */
struct stfi_placing_space {
    uint8_t *stores;
    struct stfi_binding *bindings;
    unsigned char *values;

    /* While a launch is issued. A device's kernels never overlap, so its fused ones share one. */
    void *scratch[STF_MAX_DEVICES];
    size_t scratch_sizes[STF_MAX_DEVICES];
};

/* Gives `job` bindings and values of its own. stfi_placing_end must follow, also after a failure.
 */
stf_status stfi_placing_begin(struct stfi_streams *streams, struct stfi_placing_space *space,
                              struct stfi_job *job);

/* Returns the first failure: `status`, or that of releasing the scratch. */
stf_status stfi_placing_end(struct stfi_streams *streams, struct stfi_placing_space *space,
                            stf_status status);

#endif
