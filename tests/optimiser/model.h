/* Runs a program one step and one point at a time, without the library. */
#ifndef STF_TESTS_OPTIMISER_MODEL_H
#define STF_TESTS_OPTIMISER_MODEL_H

#include "geometry.h"

struct model {
    const struct program *program;
    const struct geometry *geometry;
    stf_view data[MAX_DATA];
};

void model_run(const struct model *model, const struct epoch *epoch);

/* What a host task does to its data, whose elements have 4 bytes. */
void scramble(const stf_view *target, const stf_view *scalar);

#endif
