/* The graph back end's executable: one instantiated graph, or several around the operations that
 * must be issued directly. lib/exec/backend.h and gpu.h describe these functions. */
#ifndef STF_GRAPH_LOWER_EXECUTABLE_H
#define STF_GRAPH_LOWER_EXECUTABLE_H

#include "graph/builtin/control.h"
#include "graph/lower/nodes.h"
#include "lib/exec/backend.h"

/* What an instantiated graph takes from the driver. */
struct stfi_graph_size {
    size_t nodes;
    size_t streams; /* about one for each of its branches */
};

/* A run of the plan's operations: a graph, or one direct operation. Segments run one after another,
 * which stands in for the edges between them. */
struct stfi_segment {
    uint32_t first_op;
    uint32_t end_op;
    struct stfi_host_ops hosts;
    cudaGraph_t source; /* NULL if it is direct; patching names nodes by their handles in it */
    cudaGraphExec_t instance;
    struct stfi_graph_size lingering; /* its size, if it is to be left to the process; or zeros */
};

/* In an epoch with regions an operation may have several nodes: one in each unrolled copy of its
 * body, or for a marker that opens, each of its control kernels. */
struct stfi_node_copy {
    struct stfi_node node;
    struct stfi_control control;
    uint32_t next; /* of the same operation, plus one; or 0 */
};

struct stfi_graph_executable {
    struct stfi_executable base;
    struct stfi_segment *segments;
    uint32_t segment_count;

    uint32_t *host_ops;
    unsigned char *arena; /* from its mem-alloc node */

    /* The pool's, in place of mem-alloc and mem-free nodes, where the temporaries are used outside
     * the graph that would hold those. That includes a capture: CUDA refuses to capture a copy to
     * the inside of another graph's allocation. Also under a cap, and with the caller's allocator.
     */
    bool shares_arena;

    /* See discard.h. */
    bool fragile;
    cudaEvent_t finished;
    struct stfi_graph_executable *next_discarded;

    size_t node_count;
    struct stfi_buffer traits; /* of its captures */
    struct stfi_buffer copies;
    uint32_t *first_copies; /* by operation, plus one; NULL with no regions */

    struct stfi_node nodes[]; /* by operation, its latest */
};

static inline struct stfi_graph_executable *stfi_graph_of(struct stfi_executable *executable) {
    return (struct stfi_graph_executable *)executable;
}

static inline unsigned char *stfi_graph_arena(const struct stfi_lowering *lowering,
                                              const struct stfi_graph_executable *graph) {
    return graph->shares_arena ? lowering->pool->arena.memory : graph->arena;
}

stf_status stfi_graph_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                            struct stfi_executable **executable);
void stfi_graph_discard(struct stfi_lowering *lowering, struct stfi_executable *executable);

/* Adds a job that has no direct operations to the site's graph, after its parents and with its
 * arena. Lists the nodes that later work must follow in `exits`, unless it has added none. */
stf_status stfi_graph_add_whole(struct stfi_lowering *lowering, const struct stfi_job *job,
                                struct stfi_node_site *site, struct stfi_buffer *exits);

stf_status stfi_graph_patch(struct stfi_lowering *lowering, struct stfi_executable *executable,
                            const struct stfi_job *job, uint32_t op);
stf_status stfi_graph_launch(struct stfi_lowering *lowering, struct stfi_executable *executable,
                             struct stfi_job *job);

/* Running out of memory for the arena can show when its node is made, or only at launch. */
static inline stf_status stfi_mention_arena(const struct stfi_job *job, stf_status status,
                                            struct stfi_error *error) {
    if (status == STF_ERROR_OUT_OF_MEMORY && job->plan->arena_size != 0)
        stfi_error_prefix(error, "with %zu bytes of temporaries", job->plan->arena_size);
    return status;
}

#endif
