/* How a body reaches its STF_IN, STF_OUT and STF_INOUT parameters, as far as its text shows. */
#ifndef STF_LIB_CHECK_ACCESSES_H
#define STF_LIB_CHECK_ACCESSES_H

#include "lib/ir/loop.h"

/* Each has a bit for each parameter. */
struct stfi_body_accesses {
    uint32_t watched;   /* it has an STF_AT, and each reads or writes a whole element at once */
    uint32_t read;      /* some STF_AT is not the target of a plain assignment */
    uint32_t hidden;    /* it is used in a way that a checker cannot follow */
    uint32_t addressed; /* the address of an STF_AT is taken, other than for an atomic */
};

/* Returns false when out of memory. */
bool stfi_find_accesses(const stf_loop_source *source, struct stfi_body_accesses *accesses);

#endif
