/* The memory that the process holds, by every measure that this world has. */
#ifndef STF_TESTS_LOAD_FOOTPRINT_H
#define STF_TESTS_LOAD_FOOTPRINT_H

#include "support/fixture.h"

enum measure {
    HEAP_BYTES,
    RESIDENT_BYTES,
    DEVICE_BYTES, /* all that is taken on the device, by other processes too */
    CONTEXT_DEVICE_BYTES,
    CACHE_BYTES,
    PINNED_BYTES,
    CUDA_OBJECTS,
    MEASURES
};

/* A measure that the world lacks is 0. */
struct footprint {
    int64_t of[MEASURES];
};

/* Waits for the context first. */
struct footprint take_footprint(stf_context *ctx);

/* Raises each measure of *most to that of `now`. */
void keep_most(struct footprint *most, struct footprint now);

/* Prints both, and fails if a measure has grown by more than it can drift. */
void assert_flat(struct footprint early, struct footprint late);

#endif
