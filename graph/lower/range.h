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
 * parents. If `end` is a block's marker, the site's parents are then the nodes that it follows. */
stf_status stfi_add_range(const struct stfi_build *build, struct stfi_node_site *site,
                          uint32_t first, uint32_t end);

/* Adds those operations, which hold no marker, once more, right after stfi_add_range or this has.
 * `carried` is from stfi_plan_carried. */
stf_status stfi_add_next_copy(const struct stfi_build *build, struct stfi_node_site *site,
                              uint32_t first, uint32_t end, const struct stfi_edges *carried);

#define STFI_MAX_UNROLLED_NODES 256

/* Notes the operation's latest node, so that patching reaches it. `control` may be NULL. */
stf_status stfi_note_node(const struct stfi_build *build, uint32_t op,
                          const struct stfi_control *control);

#endif
