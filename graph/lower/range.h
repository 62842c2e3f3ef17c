/* Adding a run of a plan's operations to a graph. */
#ifndef STF_GRAPH_LOWER_RANGE_H
#define STF_GRAPH_LOWER_RANGE_H

#include "graph/lower/executable.h"

struct stfi_build {
    struct stfi_lowering *lowering;
    const struct stfi_job *job;
    struct stfi_graph_executable *executable;
    cudaGraphNode_t
        *parents; /* working space, with room for every operation twice, and four more */
};

/* Adds the operations from `first` up to `end`. Those with no parent among them follow the site's
 * parents. If `end` is a region's marker, the site's parents are then the nodes that it follows. */
stf_status stfi_add_range(const struct stfi_build *build, struct stfi_node_site *site,
                          uint32_t first, uint32_t end);

#define STFI_MAX_UNROLLED_NODES 256

/* Regions as conditional nodes, steered by the control kernel. */

/* Gives one of a region's control nodes the job's values. */
stf_status stfi_control_patch(struct stfi_lowering *lowering, cudaGraphExec_t executable,
                              const struct stfi_node_copy *copy, struct stfi_bound_job bound,
                              const struct stfi_op *opening);

#endif
