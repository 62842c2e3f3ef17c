/* Lending a datum to the caller: what acquiring, reading and freezing have in common. */
#ifndef STF_LIB_API_LEND_H
#define STF_LIB_API_LEND_H

#include "lib/api/context.h"

struct stfi_loan {
    struct stfi_datum *part; /* what the caller named: a tile, or the whole */
    struct stfi_datum *whole;
    unsigned mode;
    unsigned store;        /* of a freeze; 0 for a datum that has no copies in other stores */
    unsigned char *memory; /* the whole's, once it has been brought */
};

/* Checks the arguments of a function that reads a datum, and reports its own errors. */
stf_status stfi_loan_open_to_read(stf_context *ctx, stf_data data, const void *out, size_t size,
                                  const char *function, struct stfi_loan *loan);

/* Enters, and submits if the datum's contents depend on that, or if it is NULL. On success,
 * stfi_leave must follow. */
stf_status stfi_enter_for(stf_context *ctx, const struct stfi_datum *whole);

/* Orders the context's later work after the stream's, or if it is given, after the event. It
 * reports its own errors. */
stf_status stfi_follow(stf_context *ctx, struct CUstream_st *stream, struct CUevent_st *event);

/* Fails unless `what` is NULL, which is where the caller named only the default stream. */
stf_status stfi_refuse_on_host(stf_context *ctx, const char *what);

void stfi_freeze(struct stfi_datum *whole, bool to_write);

/* Follows stfi_follow. */
void stfi_unfreeze(stf_context *ctx, struct stfi_datum *whole);

#endif
