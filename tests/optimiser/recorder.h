/* Gives a program's epochs to the library. */
#ifndef STF_TESTS_OPTIMISER_RECORDER_H
#define STF_TESTS_OPTIMISER_RECORDER_H

#include "geometry.h"

struct recorder {
    stf_context *ctx;
    const struct program *program;
    const struct geometry *geometry;
    stf_data handles[MAX_DATA];
};

/* Creates the epoch's temporaries, records its steps, and destroys them. It does not submit. */
void record_epoch(struct recorder *recorder, const struct epoch *epoch);

#endif
