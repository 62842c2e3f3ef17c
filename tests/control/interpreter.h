/* Runs a program one step at a time, in plain memory. */
#ifndef STF_TESTS_CONTROL_INTERPRETER_H
#define STF_TESTS_CONTROL_INTERPRETER_H

#include "program.h"

struct machine {
    unsigned char data[SCRATCH + 1][MAX_SPAN];
    uint64_t witnesses[MAX_STEPS];
    uint64_t iterations; /* of all loops so far */
    uint64_t parallel_runs[PARALLEL_KINDS];
    uint64_t empty_boxes;
};

void interpret(const struct program *program, struct machine *machine);

#endif
