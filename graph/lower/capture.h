/* Capturing a stream task. Each goes into a graph of its own, which becomes a child node: a failed
 * capture then harms nothing else, and a later epoch can swap that one child. */
#ifndef STF_GRAPH_LOWER_CAPTURE_H
#define STF_GRAPH_LOWER_CAPTURE_H

#include "graph/op/params.h"

/* Finding out what a captured graph holds.
 *
 * Swapping a child graph updates its nodes' parameters, and CUDA refuses those that it cannot. But
 * it accepts other kernel attributes, such as a cluster size, and runs with the old ones. So a
 * graph has traits: its nodes' types, its kernels' attributes and contexts, and its edges with
 * their data. Only a graph with the same traits is swapped in. */

#define STFI_CAPTURE_REMEDY "declare it with stf_stream_uncaptured or STF_CAPTURE_NEVER"

struct stfi_capture {
    cudaGraph_t graph; /* the caller's to destroy */
    size_t node_count;

    /* It has memory nodes, so it can only be moved into its parent, and never swapped. */
    bool allocates;
    bool calls_host;
    bool has_copy_nodes;
    bool fits_conditional; /* a conditional node's body may hold all its nodes */
    bool urgent;           /* its kernels are given that priority */
};

/* Captures on the stream that the plan gives it, and surveys the graph. On failure no stream is
 * left capturing, and there is nothing to destroy. */
stf_status stfi_capture(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                        const struct stfi_op *op, struct stfi_capture *capture);

#endif
