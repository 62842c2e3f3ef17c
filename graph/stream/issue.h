/* Issuing a plan's operations on streams, one at a time. The stream executor issues them all, and
 * the graph back end those that a graph cannot hold. */
#ifndef STF_GRAPH_STREAM_ISSUE_H
#define STF_GRAPH_STREAM_ISSUE_H

#include "graph/op/params.h"
#include "graph/stream/devices.h"
#include "lib/exec/walker.h"

/* One launch. */
struct stfi_issuer {
    struct stfi_walker walker;
    struct stfi_lowering *lowering;
    uint32_t
        host_position; /* of the next host call, among those that the host queue was opened for */

    /* Of the next operation, on several devices. Its first member's stream is given with it. */
    struct stfi_device *device;
    struct stfi_member_stream *members;
    unsigned member_count;
};

static inline struct stfi_issuer stfi_issuer_for(struct stfi_lowering *lowering,
                                                 struct stfi_bound_job bound) {
    return (struct stfi_issuer){.walker = {.backend = lowering->backend, .bound = bound},
                                .lowering = lowering,
                                .device = lowering->device};
}

cudaStream_t stfi_placed_stream(const struct stfi_device *device, const struct stfi_job *job,
                                const struct stfi_op *op);

/* Comes first, so that a bad stream fails an epoch before any of it has run. A default stream of
 * another CUDA context has no handle in the back end's, whose own stream stands in for it. All of
 * the epoch then follows that stream from here, and precedes it from stfi_issuer_finish. */
stf_status stfi_admit_placed_streams(struct stfi_device *device, const struct stfi_job *job);

/* The same for a multi-device job, where each stream must be on its task's device. */
stf_status stfi_admit_streams_on(const struct stfi_devices *devices, const struct stfi_job *job);

/* Issues it in the order of `stream`, also if it is placed on a stream of the caller's. */
stf_status stfi_issue(struct stfi_issuer *issuer, const struct stfi_op *op, cudaStream_t stream);

/* The back-end interface's run_op. */
stf_status stfi_issue_alone(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                            uint32_t op);

/* Ends a launch. After a failure the streams may not have been joined, so it waits for each, and
 * notes in the job that part of it has run. */
stf_status stfi_issuer_finish(const struct stfi_issuer *issuer, struct stfi_job *job,
                              stf_status status);

#endif
