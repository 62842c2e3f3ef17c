/* One launch of a generated kernel. Blocks start in a seeded order and take long turns at random.
 * A cooperative launch has them all alive at once, and any other only two. */
#ifndef STF_TESTS_SIM_JIT_GRID_H
#define STF_TESTS_SIM_JIT_GRID_H

#include "../stub.h"
#include "module.h"

/* `args` is as for a stub. A deadlock is a violation, and faults the device. */
void sim_grid_run(struct sim_module *module, const struct sim_launch *launch, void *const *args);

#endif
