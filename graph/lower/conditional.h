/* Blocks as conditional nodes, steered by the control kernel. */
#ifndef STF_GRAPH_LOWER_CONDITIONAL_H
#define STF_GRAPH_LOWER_CONDITIONAL_H

#include "graph/lower/range.h"

/* Adds the block that this operation opens, and leaves its last node as the site's only parent. */
stf_status stfi_add_block(const struct stfi_build *build, struct stfi_node_site *site,
                          uint32_t opening);

/* Gives one of a block's control nodes the job's values. */
stf_status stfi_control_patch(struct stfi_lowering *lowering, cudaGraphExec_t executable,
                              const struct stfi_node_copy *copy, struct stfi_placed_job placed,
                              const struct stfi_op *opening);

#endif
