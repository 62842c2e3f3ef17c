/* Conditional nodes. Stricter than CUDA in one way: a test uses up its condition's value, so a
 * loop that does not set it in each iteration is a violation and not a hang. */
#ifndef STF_TESTS_SIM_CONDITIONAL_H
#define STF_TESTS_SIM_CONDITIONAL_H

#include "snapshot.h"

/* In a source graph the node owns its body graphs. In a snapshot it has snapshots of them. */
struct sim_conditional {
    void *condition;
    bool loops;
    unsigned body_count;
    cudaGraph_t sources[2];
    struct sim_snapshot *bodies[2];
};

cudaError_t sim_conditional_add(cudaGraphNode_t *node, cudaGraph_t parent,
                                const cudaGraphNode_t *dependencies, size_t dependency_count,
                                struct cudaConditionalNodeParams *params);
void sim_conditional_free(struct sim_conditional *conditional);

/* These two take a source graph's node: itself and all in its bodies, and a snapshot's action. */
struct sim_graph_summary sim_conditional_summary(const struct sim_conditional *conditional);
struct sim_action *sim_conditional_freeze(const struct sim_conditional *conditional);

/* The rules that instantiation checks, for a graph with this many executables. */
cudaError_t sim_conditional_admit(const struct sim_snapshot *snapshot, size_t executable_count);

/* Where the snapshot keeps the action of a node in one of its bodies, or NULL. Launches that were
 * made before do not see a change there. */
struct sim_action **sim_conditional_site(struct sim_snapshot *snapshot, cudaGraphNode_t node);

/* One step of a running node. *body starts as NULL. Returns whether the node is done. */
bool sim_conditional_advance(const struct sim_conditional *conditional, struct sim_run **body);

/* The library kernel that sets conditions. */
extern const struct sim_stub sim_control_stub;

#endif
