/* Adding the operations of a job that has a probe. */
#ifndef STF_GRAPH_LOWER_PROBED_H
#define STF_GRAPH_LOWER_PROBED_H

#include "graph/lower/nodes.h"

/* As stfi_node_add. Sets node->last if there is a stamp after the node. */
stf_status stfi_node_add_probed(struct stfi_lowering *lowering, struct stfi_node_site *site,
                                const struct stfi_job *job, const struct stfi_op *op,
                                struct stfi_node *node);

#endif
