/* Lending a datum to the caller: what acquiring, reading and freezing have in common. */
#ifndef STF_LIB_CONTEXT_LEND_H
#define STF_LIB_CONTEXT_LEND_H

#include "lib/context/context.h"

struct stfi_loan {
    struct stfi_datum *part; /* what the caller named: a tile, or the whole */
    struct stfi_datum *whole;
    unsigned mode;
    unsigned char *memory; /* the whole's, once it has been brought */
};

/* Both report their own errors. */

/* Checks the access that was given to `function`. */
stf_status stfi_loan_open(stf_context *ctx, stf_arg access, const char *function,
                          struct stfi_loan *loan);

/* Submits if it must, and makes the datum valid at the place. On the host it then waits; on the
 * device it makes `stream` wait. */
stf_status stfi_loan_bring(stf_context *ctx, struct stfi_loan *loan, enum stfi_place place,
                           struct CUstream_st *stream);

static inline stf_view stfi_loan_view(const struct stfi_loan *loan) {
    return (stf_view){loan->memory ? loan->memory + loan->part->offset : NULL,
                      stfi_layout_shape(&loan->part->layout)};
}

#endif
