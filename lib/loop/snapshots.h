/* Snapshots: temporaries that stand in for the inputs that a loop itself overwrites, so that every
 * point sees the values from before it. Each is filled by an ordinary copy task, so no pass knows
 * about them. */
#ifndef STF_LIB_LOOP_SNAPSHOTS_H
#define STF_LIB_LOOP_SNAPSHOTS_H

#include "lib/data/table.h"
#include "lib/ir/loop.h"
#include "lib/record/recorder.h"

#include <stf/box.h>

struct stfi_snapshots {
    uint32_t inputs;        /* a bit for each parameter that needs one */
    const stf_place *place; /* of the copies, with its members listed; NULL for device 0 alone */

    /* Set by taking them. */
    uint32_t taken;
    stf_arg args[STF_MAX_LOOP_PARAMS]; /* to record the loop with */
};

/* Records the copies for a call that has been checked. */
stf_status stfi_snapshots_take(struct stfi_snapshots *snapshots, struct stfi_recorder *recorder,
                               const stf_loop_params *params, const stf_site *site,
                               const stf_arg *args);

/* Once the loop is recorded, or after a failure. */
void stfi_snapshots_end(const struct stfi_snapshots *snapshots, struct stfi_table *table);

#endif
