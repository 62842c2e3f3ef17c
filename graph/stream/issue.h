/* Issuing a plan's operations on streams, one at a time. The stream back end issues them all, and
 * the graph back end those that a graph cannot hold. */
#ifndef STF_GRAPH_STREAM_ISSUE_H
#define STF_GRAPH_STREAM_ISSUE_H

#include "graph/op/params.h"
#include "lib/backend/drive.h"

/* One launch. */
struct stfi_issuer {
    struct stfi_lowering *lowering;
    struct stfi_placed_job placed;
    uint32_t host_count; /* host calls issued since the host queue was opened */
    bool started;        /* some work may have been queued */
    struct stfi_driver driver;

    /* stfi_issue, or what stands in for it in a launch that is watched. */
    stf_status (*issue)(struct stfi_issuer *issuer, const struct stfi_op *op, cudaStream_t stream);
};

cudaStream_t stfi_placed_stream(const struct stfi_device *device, const struct stfi_job *job,
                                const struct stfi_op *op);

/* Comes first, so that a bad stream fails an epoch before any of it has run. A default stream of
 * another CUDA context has no handle in the back end's, whose own stream stands in for it. All of
 * the epoch then follows that stream from here, and precedes it from stfi_issuer_finish. */
stf_status stfi_admit_placed_streams(struct stfi_device *device, const struct stfi_job *job);

stf_status stfi_issue(struct stfi_issuer *issuer, const struct stfi_op *op, cudaStream_t stream);

/* Issues it in the order of the context's stream, also if it is placed on another. */
stf_status stfi_issue_directly(struct stfi_issuer *issuer, const struct stfi_op *op);

/* Drives the marker *op on the context's stream, and sets *op to the operation that comes next. */
static inline stf_status stfi_issue_marker(struct stfi_issuer *issuer, uint32_t *op) {
    issuer->started = true;
    return stfi_drive(&issuer->driver, issuer->lowering->backend, issuer->placed, op);
}

/* Ends a launch. After a failure the streams may not have been joined, so it waits for each, and
 * notes in the job that part of it has run. */
stf_status stfi_issuer_finish(const struct stfi_issuer *issuer, struct stfi_job *job,
                              stf_status status);

#endif
