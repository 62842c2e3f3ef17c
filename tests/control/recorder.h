/* Records a program into a context. */
#ifndef STF_TESTS_CONTROL_RECORDER_H
#define STF_TESTS_CONTROL_RECORDER_H

#include "program.h"

struct recorder {
    stf_context *ctx;
    stf_data handles[NO_DATUM + 1]; /* the last stays null */
    uint64_t *witnesses;            /* by step, in pinned memory */
    cudaStream_t stream;            /* for placed tasks; NULL without CUDA */
};

static inline stf_shape datum_shape(const struct datum *datum) {
    return (stf_shape){datum->element_size, 1, {datum->count}, {datum->stride}, {0}};
}

void record(const struct program *program, struct recorder *recorder);

#endif
