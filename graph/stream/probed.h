/* Issuing the operations of a job that has a probe. */
#ifndef STF_GRAPH_STREAM_PROBED_H
#define STF_GRAPH_STREAM_PROBED_H

#include "graph/stream/issue.h"

/* As stfi_issue. */
stf_status stfi_issue_probed(struct stfi_issuer *issuer, const struct stfi_op *op,
                             cudaStream_t stream);

/* The back-end interface's run_op. */
stf_status stfi_issue_alone(struct stfi_lowering *lowering, struct stfi_placed_job placed,
                            uint32_t op);

static inline struct stfi_issuer stfi_issuer_for(struct stfi_lowering *lowering,
                                                 struct stfi_placed_job placed) {
    return (struct stfi_issuer){.lowering = lowering,
                                .placed = placed,
                                .issue = placed.job->probe ? stfi_issue_probed : stfi_issue};
}

#endif
