/* How long work takes on the simulated clock, in nanoseconds. sim.h describes the model. */
#ifndef STF_TESTS_SIM_COST_H
#define STF_TESTS_SIM_COST_H

#include "snapshot.h"

uint64_t sim_action_cost(const struct sim_action *action);
uint64_t sim_snapshot_cost(const struct sim_snapshot *snapshot);

/* The host's part. */
uint64_t sim_launch_cost(const struct sim_snapshot *snapshot);

void sim_reset_costs(void);

#endif
