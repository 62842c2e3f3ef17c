/* Source graphs. */
#ifndef STF_TESTS_SIM_GRAPH_H
#define STF_TESTS_SIM_GRAPH_H

#include "action.h"

struct sim_node {
    struct sim_action *action;
    size_t *predecessors;
    size_t predecessor_count;
    size_t programmatic_count; /* of those edges */
    size_t last_successor;     /* plus 1, to find duplicate edges and leaves */
    cudaGraph_t child;         /* owned */
};

struct sim_graph {
    struct sim_node *nodes;
    size_t node_count, node_capacity;
    size_t executable_count;
    bool is_child;
};

cudaGraph_t sim_graph_open(void);

/* NULL for a bad handle. */
struct sim_node *sim_node_get(cudaGraphNode_t handle);

/* Takes over the action's reference, also on failure. */
cudaError_t sim_graph_add(cudaGraphNode_t *node, cudaGraph_t handle,
                          const cudaGraphNode_t *dependencies, size_t dependency_count,
                          struct sim_action *action);

#endif
