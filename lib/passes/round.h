/* A round of compiling: the kernels that a pass has asked for, which are compiled together. */
#ifndef STF_LIB_PASSES_ROUND_H
#define STF_LIB_PASSES_ROUND_H

#include "lib/passes/passes.h"

/* Start with the first two set. */
struct stfi_round {
    struct stfi_dag *dag;
    const struct stfi_pass_options *options;
    struct stfi_buffer
        queue; /* of struct stfi_program *, each the start of a struct stfi_generated */
    struct stfi_kernel tree; /* in hand */
};

/* Makes the scheduled tree of the operations from `first` up to `end`. */
void stfi_round_take(struct stfi_round *round, uint32_t first, uint32_t end, bool batches);

/* Finds the kernel of the tree in hand, or NULL if there may be no more. */
stf_status stfi_round_request(struct stfi_round *round, struct stfi_generated **kernel);

/* Compiles what has been requested. Empties the queue, also if `status` is a failure already. */
stf_status stfi_round_finish(struct stfi_round *round, stf_status status);

stf_status stfi_round_load(const struct stfi_round *round, struct stfi_generated *kernel);

#endif
