/* Slices: the tiles that a snapshot, or the parts of one loop on a grid, take of their data. Unlike
 * the caller's tiles they may have any bounds, and they end as soon as the loop is recorded. */
#ifndef STF_LIB_LOOP_SLICES_H
#define STF_LIB_LOOP_SLICES_H

#include "lib/data/table.h"

#include <stf/box.h>

/* These may grow the table. They return the null handle when out of memory. */

/* A split of the whole that the datum is or is part of, for slices that are disjoint. */
stf_data stfi_slicing_begin(struct stfi_table *table, stf_data data);

/* The elements that a loop over the box sees of per-element data, at the same indices. The datum
 * holds the box. */
stf_data stfi_slice(struct stfi_table *table, stf_data slicing, stf_data data, const stf_box *box);

/* Ends a slice, a slicing, or a workspace that is new in this call. Takes the null handle too. */
void stfi_slice_end(struct stfi_table *table, stf_data handle);

#endif
