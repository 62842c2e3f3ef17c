/* The simulation's one source of randomness. */
#ifndef STF_TESTS_SIM_CHANCE_H
#define STF_TESTS_SIM_CHANCE_H

#include <stdbool.h>
#include <stdint.h>

void sim_seed(uint64_t seed);
uint32_t sim_random(void);
bool sim_chance(unsigned percent);

#endif
