/* Adding and issuing the operations of a job that has a probe. */
#ifndef STF_GRAPH_WATCH_PROBED_H
#define STF_GRAPH_WATCH_PROBED_H

#include "graph/lower/nodes.h"
#include "graph/stream/issue.h"

/* As stfi_node_add. Sets node->last if there is a stamp after the node. */
stf_status stfi_node_add_probed(struct stfi_lowering *lowering, struct stfi_node_site *site,
                                const struct stfi_job *job, const struct stfi_op *op,
                                struct stfi_node *node);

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
