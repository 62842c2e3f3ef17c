/* Graphs as nodes of other graphs. */
#ifndef STF_TESTS_SIM_CHILD_H
#define STF_TESTS_SIM_CHILD_H

#include "sim.h"

/* The parent gets the child itself if it moves, and otherwise a clone. */
cudaError_t sim_child_add(cudaGraphNode_t *node, cudaGraph_t parent,
                          const cudaGraphNode_t *dependencies, size_t dependency_count,
                          cudaGraph_t child, bool moves);

#endif
