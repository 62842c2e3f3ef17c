/* A graph as it was at one moment: what an executable or a child node runs. */
#ifndef STF_TESTS_SIM_SNAPSHOT_H
#define STF_TESTS_SIM_SNAPSHOT_H

#include "graph.h"
#include "run.h"

struct sim_snapshot {
    struct sim_topology *topology;
    struct sim_action **actions;
    struct sim_graph_summary summary;
};

struct sim_graph_summary sim_summarise(const struct sim_graph *graph);

static inline bool sim_has_memory_nodes(struct sim_graph_summary summary) {
    return summary.allocs + summary.frees != 0;
}

struct sim_snapshot *sim_snapshot_take(const struct sim_graph *graph);
void sim_snapshot_free(struct sim_snapshot *snapshot);

/* Visits every action, those of children too, in a legal order, until a visit fails. */
cudaError_t sim_snapshot_visit(const struct sim_snapshot *snapshot,
                               cudaError_t (*visit)(const struct sim_action *));

/* Whether an update can turn one into the other. */
bool sim_snapshots_match(const struct sim_snapshot *a, const struct sim_snapshot *b);

/* A reference to an action that runs the graph as it is now. */
struct sim_action *sim_action_child(const struct sim_graph *graph);

#endif
