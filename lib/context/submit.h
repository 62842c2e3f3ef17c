/* Ending an epoch. */
#ifndef STF_LIB_CONTEXT_SUBMIT_H
#define STF_LIB_CONTEXT_SUBMIT_H

#include "lib/context/context.h"

/* As stfi_enter, for a call that is about to submit: if it fails, so does the pending epoch, unless
 * the stream is being captured. */
stf_status stfi_enter_to_submit(stf_context *ctx);

/* Launches the pending epoch, or drops it if it has failed. Either way the next one is empty. */
stf_status stfi_submit_pending(stf_context *ctx);

/* Launches an epoch whose uses are noted in its data, and settles it. */
stf_status stfi_launch_epoch(stf_context *ctx, struct stfi_epoch *epoch);

/* Empties the pending epoch without running it, and forgets its failure. */
void stfi_drop_pending(stf_context *ctx);

/* Whether the datum's contents depend on the pending epoch. A failed epoch may have been meant to
 * write any datum, so its error must not be passed by. */
static inline bool stfi_must_submit_for(const stf_context *ctx, const struct stfi_datum *datum) {
    return datum->use.number != 0 || ctx->epoch_error.status != STF_OK;
}

/* stfi_storage_to_host or stfi_storage_to_device, tried again after making room if need be. */
stf_status stfi_bring(stf_context *ctx, struct stfi_datum *whole, enum stfi_place place,
                      bool contents, void **memory);

/* Leaves; then, if all went well, takes a host task's failure; then reports. */
stf_status stfi_finish(stf_context *ctx, stf_status status);

#endif
