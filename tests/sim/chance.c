#include "chance.h"

static uint64_t state;

void sim_seed(uint64_t seed) {
    state = seed;
}

/* The high half of a 64-bit linear congruential generator. */
uint32_t sim_random(void) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

bool sim_chance(unsigned percent) {
    return sim_random() % 100 < percent;
}
