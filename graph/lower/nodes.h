/* Adding one operation of a plan to a graph, and patching its node. */
#ifndef STF_GRAPH_LOWER_NODES_H
#define STF_GRAPH_LOWER_NODES_H

#include "graph/op/params.h"

#if CUDART_VERSION < 13000
#define cudaGraphAddNode cudaGraphAddNode_v2 /* the one that takes edge data */
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#endif

struct stfi_node {
    cudaGraphNode_t handle;
    cudaGraphNode_t last;     /* what its children follow in its place, or NULL */
    const void *fixed_kernel; /* or NULL; see stfi_node_patch */
    bool fixed;               /* CUDA cannot patch it */
    bool is_kernel_move;      /* in place of a memcpy or memset node, at any later size too */

    /* A capture's, among its executable's: see capture.h. */
    size_t first_trait;
    size_t trait_count;
};

static inline cudaGraphNode_t stfi_node_exit(const struct stfi_node *node) {
    return node->last ? node->last : node->handle;
}

/* A graph under construction, and the node being added to it. */
struct stfi_node_site {
    cudaGraph_t graph;
    unsigned depth; /* of conditional nodes around it */
    const cudaGraphNode_t *parents;
    size_t parent_count;
    unsigned char *arena;       /* set by the mem-alloc node, which comes first */
    uint32_t host_count;        /* host nodes so far */
    size_t inner_nodes;         /* nodes of child graphs so far */
    struct stfi_buffer *traits; /* the executable's */
    bool has_conditionals;
    bool has_captures;
    bool has_copy_nodes; /* see struct stfi_executable */
    bool uses_priorities;
    bool fragile;  /* see discard.h */
    bool overlaps; /* the one parent is joined by a programmatic edge */
};

stf_status stfi_node_add(struct stfi_lowering *lowering, struct stfi_node_site *site,
                         const struct stfi_job *job, const struct stfi_op *op,
                         struct stfi_node *node);

stf_status stfi_node_add_idle_kernel(struct stfi_lowering *lowering,
                                     const struct stfi_node_site *site, struct stfi_node *node);

/* For kernel, memcpy, memset and child-graph nodes. It refuses another function for a cooperative
 * node, which driver 580 accepts and then does not run, and a capture with other traits. */
stf_status stfi_node_patch(struct stfi_lowering *lowering, cudaGraphExec_t executable,
                           const struct stfi_buffer *traits, struct stfi_node node,
                           struct stfi_bound_job bound, const struct stfi_op *op);

/* Adding the operations of a job that has a probe. */

/* As stfi_node_add. Sets node->last if there is a stamp after the node. */
stf_status stfi_node_add_probed(struct stfi_lowering *lowering, struct stfi_node_site *site,
                                const struct stfi_job *job, const struct stfi_op *op,
                                struct stfi_node *node);

#endif
