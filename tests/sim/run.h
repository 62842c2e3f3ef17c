/* One launch of a graph, from its first node to its last. */
#ifndef STF_TESTS_SIM_RUN_H
#define STF_TESTS_SIM_RUN_H

#include "action.h"

/* A graph's edges, shared by an executable and its launches. */
struct sim_topology {
    size_t references;
    size_t node_count;
    size_t *predecessor_counts;
    size_t *successor_starts; /* node_count + 1 positions in `successors` */
    size_t *successors;
};

void sim_topology_release(struct sim_topology *topology);

struct sim_run;

/* Takes references of its own to the topology and to each node's action. */
struct sim_run *sim_run_start(struct sim_topology *topology, struct sim_action *const *actions);

bool sim_run_is_over(const struct sim_run *run);

/* Runs one ready node. Returns false if only slow ones are ready and `even_slow` is not set. */
bool sim_run_step(struct sim_run *run, bool even_slow);

void sim_run_destroy(struct sim_run *run);

#endif
