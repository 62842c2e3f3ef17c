/* Snapshots: temporaries that stand in for the inputs that a loop itself overwrites, so that every
 * point sees the values from before it. Each is filled by an ordinary copy task, so no pass knows
 * about them. */
#ifndef STF_LIB_LOOP_SNAPSHOTS_H
#define STF_LIB_LOOP_SNAPSHOTS_H

#include "lib/data/table.h"
#include "lib/ir/loop.h"
#include "lib/record/recorder.h"

#include <stf/box.h>

/* Slices: the tiles that a snapshot, or the parts of one loop on a grid, take of their data. Unlike
 * the caller's tiles they may have any bounds, and they end as soon as the loop is recorded. */

/* These may grow the table. They return the null handle when out of memory. */

/* A split of the whole that the datum is or is part of, for slices that are disjoint. */
stf_data stfi_slicing_begin(struct stfi_table *table, stf_data data);

/* The elements that a loop over the box sees through a parameter that stays at its point, at the
 * same indices. The datum holds the box. */
stf_data stfi_slice(struct stfi_table *table, stf_data slicing, stf_data data, stf_param_kind kind,
                    const stf_box *box);

/* Ends a slice, a slicing, or a workspace that is new in this call. Takes the null handle too. */
void stfi_slice_end(struct stfi_table *table, stf_data handle);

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
