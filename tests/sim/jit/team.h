/* The threads of one block, with their barriers and shuffles. Warps take turns in a seeded order,
 * and each runs as far ahead of the others as it can, so that a missing barrier shows. */
#ifndef STF_TESTS_SIM_JIT_TEAM_H
#define STF_TESTS_SIM_JIT_TEAM_H

#include "../stub.h"
#include "module.h"

struct sim_team;

enum sim_turn {
    SIM_TURN_ADVANCED,
    SIM_TURN_SPUN, /* its threads did nothing but pause */
    SIM_TURN_FINISHED,
    SIM_TURN_FAILED /* a violation has been recorded */
};

/* `number` counts the blocks of the grid with x fastest. Shared memory starts out poisoned. */
struct sim_team *sim_team_new(struct sim_module *module, const struct sim_launch *launch,
                              void *const *args, size_t number);

/* Runs until every thread pauses, waits or has ended, and now and then only up to a barrier. */
enum sim_turn sim_team_take_turn(struct sim_team *team);

void sim_team_free(struct sim_team *team);

#endif
