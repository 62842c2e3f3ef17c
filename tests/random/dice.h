/* Seeded random choices. */
#ifndef STF_TESTS_RANDOM_DICE_H
#define STF_TESTS_RANDOM_DICE_H

#include "support/mix.h"

struct dice {
    uint64_t seed;
    uint64_t throws;
};

static inline uint64_t dice_bits(struct dice *dice) {
    return mix_fold(mix_fold(mix_fold(0, dice->seed), ++dice->throws), 0);
}

static inline unsigned dice_below(struct dice *dice, unsigned bound) {
    return (unsigned)((dice_bits(dice) >> 32) * bound >> 32);
}

/* Both ends included. */
static inline unsigned dice_between(struct dice *dice, unsigned low, unsigned high) {
    return low + dice_below(dice, high - low + 1);
}

static inline bool dice_chance(struct dice *dice, unsigned percent) {
    return dice_below(dice, 100) < percent;
}

#define DICE_PICK(dice, array) ((array)[dice_below((dice), sizeof(array) / sizeof *(array))])

static inline void random_bytes(unsigned char *bytes, size_t size, uint64_t seed) {
    struct dice dice = {seed, 0};
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++, bits >>= 8) {
        if (i % 8 == 0)
            bits = dice_bits(&dice);
        bytes[i] = (unsigned char)bits;
    }
}

#endif
