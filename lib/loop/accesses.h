/* How a body reaches its array parameters, as far as its text shows. An array that it passes on
 * with STF_ARRAY_ARG is followed into the helpers. Every doubt counts against the body. */
#ifndef STF_LIB_LOOP_ACCESSES_H
#define STF_LIB_LOOP_ACCESSES_H

#include "lib/ir/loop.h"

/* Each has a bit for each parameter. Bins have only the last two, and others lack the last. */
struct stfi_body_accesses {
    uint32_t watched;   /* it has an STF_AT, and each reads or writes a whole element at once */
    uint32_t read;      /* some STF_AT is not the target of a plain assignment */
    uint32_t hidden;    /* it is used in a way that a checker cannot follow */
    uint32_t addressed; /* the address of an STF_AT is taken, other than for an atomic */
    uint32_t unbounded; /* the body may get a pointer into it, which no declaration bounds */
    uint32_t set_to_constant; /* some bin is */
};

/* The loop has been checked. Returns false when out of memory. */
bool stfi_find_accesses(const stf_loop *loop, struct stfi_body_accesses *accesses);

#endif
