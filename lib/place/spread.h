/* Readying an epoch's data for its places, before it is sealed, and settling them afterwards. */
#ifndef STF_LIB_PLACE_SPREAD_H
#define STF_LIB_PLACE_SPREAD_H

#include "lib/backend/spread.h"
#include "lib/place/costs.h"
#include "lib/record/epoch.h"

/* All zero is an empty one. Its memory is reused. */
struct stfi_spreader {
    struct stfi_spread spread;
    struct stfi_buffer tasks;
    struct stfi_buffer stores;
};

/* For an epoch that is spread: chooses the devices, checks the arguments' places, and gives the
 * data their replicas. No contents change. It may be called again after a failure. */
stf_status stfi_spread_prepare(struct stfi_spreader *spreader, const struct stfi_epoch *epoch,
                               struct stfi_storage *storage, const struct stfi_costs *costs);

/* For any other: gathers the data that it needs on device 0. */
stf_status stfi_spread_gather(const struct stfi_epoch *epoch, struct stfi_storage *storage);

/* Follows either, before stfi_epoch_settle. */
void stfi_spread_settle(const struct stfi_epoch *epoch, struct stfi_storage *storage,
                        enum stfi_outcome outcome);

void stfi_spreader_free(struct stfi_spreader *spreader);

#endif
