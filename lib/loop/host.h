/* Running a loop on the host's threads, or one point at a time for the checking mode. */
#ifndef STF_LIB_LOOP_HOST_H
#define STF_LIB_LOOP_HOST_H

#include "lib/ir/loop.h"

#include <stf/host.h>

/* A host task whose arguments are a loop's and then its frame. It fails only if there is no memory
 * for a launch's blocks, or for the accumulators of rows. */
int stfi_loop_on_host(const stf_host_call *call);

/* A trial is for a loop with indices. It does not store the results of reductions. */
enum stfi_visit_order { STFI_AS_USUAL, STFI_TRIAL_FORWARDS, STFI_TRIAL_BACKWARDS };

struct stfi_point_visitor {
    /* Runs a sweep of one point, or of one block of a launch. */
    void (*visit)(struct stfi_point_visitor *visitor, const stf_operand_ *operands,
                  const stf_sweep_ *sweep);
    enum stfi_visit_order order;
};

/* As stfi_loop_on_host, but on the calling thread alone. Reductions combine in the same order. */
int stfi_visit_on_host(const stf_host_call *call, const struct stfi_description *description,
                       struct stfi_point_visitor *visitor);

/* Calls the loop's host version, whichever release's macros made it. */
void stfi_run_sweep(const stf_loop *loop, const stf_operand_ *operands, const stf_sweep_ *sweep);

#endif
