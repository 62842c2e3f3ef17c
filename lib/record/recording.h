/* An epoch that is kept to be launched again: its buffers, and what recording had noted in its
 * data, which each launch checks and notes again. */
#ifndef STF_LIB_RECORD_RECORDING_H
#define STF_LIB_RECORD_RECORDING_H

#include "lib/record/epoch.h"

struct stfi_recorded_use;

/* All zero holds nothing. */
struct stfi_recorded_epoch {
    struct stfi_epoch epoch;
    struct stfi_recorded_use *uses; /* by datum */
};

/* Takes the pending epoch, which becomes empty. Data that were destroyed in it stay in their slots,
 * as the kept epoch's temporaries. On failure nothing has changed. */
stf_status stfi_recorded_epoch_take(struct stfi_recorded_epoch *kept, struct stfi_epoch *pending,
                                    struct stfi_storage *storage);

/* Makes the epoch's data look as if its tasks had just been recorded. No other epoch may be
 * pending. On failure nothing has changed. */
stf_status stfi_recorded_epoch_revive(const struct stfi_recorded_epoch *kept,
                                      struct stfi_storage *storage);

void stfi_recorded_epoch_free(struct stfi_recorded_epoch *kept, struct stfi_storage *storage);

#endif
