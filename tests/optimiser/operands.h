/* Chooses a step's data, so that it has no race and reads nothing unwritten. The choice leans
 * towards what the steps before it wrote, and towards temporaries. */
#ifndef STF_TESTS_OPTIMISER_OPERANDS_H
#define STF_TESTS_OPTIMISER_OPERANDS_H

#include "program.h"

struct author {
    struct program *program;
    struct dice *dice;
    struct place latest_array, latest_scalar; /* to be written */

    /* For temporaries. */
    bool in_scope[MAX_DATA];
    enum area written[MAX_DATA];
};

/* The step has all but its places. */
void choose_loop_operands(struct author *author, struct step *step);
void choose_task_operands(struct author *author, struct step *step);

#endif
