/* From one operation of a plan to one node of a graph. Adding a node and patching it make its
 * parameters by the same code, so a patched graph is the graph that building anew would give. */
#ifndef STF_GRAPH_LOWER_NODES_H
#define STF_GRAPH_LOWER_NODES_H

#include "graph/builtin/mover.h"
#include "graph/host_queue.h"
#include "graph/memory/pool.h"

/* What lowering needs of its back end. */
struct stfi_lowering {
    const struct stfi_device *device;
    struct stfi_mover *mover;
    struct stfi_host_queue *host_queue;
    struct stfi_pool *pool;
    struct stfi_buffer arguments; /* working space for a kernel node's */
};

/* A graph under construction, and the node being added to it. */
struct stfi_node_site {
    cudaGraph_t graph;
    const cudaGraphNode_t *parents;
    size_t parent_count;
    unsigned char *arena; /* set by the mem-alloc node, which comes first */
    uint32_t host_count;  /* host nodes so far */
    bool uses_priorities;
};

stf_status stfi_node_add(struct stfi_lowering *lowering, struct stfi_node_site *site,
                         const struct stfi_job *job, const struct stfi_op *op,
                         cudaGraphNode_t *node);

/* For kernel, memcpy and memset nodes. */
stf_status stfi_node_patch(struct stfi_lowering *lowering, cudaGraphExec_t executable,
                           cudaGraphNode_t node, struct stfi_placed_job placed,
                           const struct stfi_op *op);

#endif
