/* Slices: the tiles that the library takes of a datum, for the parts of a loop, the members of a
 * stream task, or a snapshot. Unlike the caller's tiles they may have any bounds, and their handles
 * end as soon as their tasks are recorded.
 *
 * A slicing is their split, so the plan lets its slices be used side by side. They may overlap only
 * if no task writes an element that a task on another of them touches. */
#ifndef STF_LIB_PLACE_SLICES_H
#define STF_LIB_PLACE_SLICES_H

#include "lib/data/table.h"

#include <stf/box.h>

/* Where a slice lies. It has no padding, so it can be compared as bytes. */
struct stfi_slice_bounds {
    size_t offset; /* in bytes, into the whole */
    struct stfi_layout layout;
    int64_t origin[STF_MAX_RANK];
};

/* These keep the elements' indices. The datum holds the box, whose rank may be lower. */
struct stfi_slice_bounds stfi_cut_all(const struct stfi_datum *datum);
struct stfi_slice_bounds stfi_cut_box(const struct stfi_datum *datum, const stf_box *box);

/* For a packed datum that is seen as one row that starts at 0. */
struct stfi_slice_bounds stfi_cut_row(const struct stfi_datum *datum, const stf_box *box);

/* A request's `cut`, for slices that are each all of the datum. */
struct stfi_slice_bounds stfi_cut_copy(const void *user, const struct stfi_datum *datum,
                                       size_t number);

struct stfi_slicing_request {
    stf_data data;
    size_t count;
    struct stfi_slice_bounds (*cut)(const void *user, const struct stfi_datum *datum,
                                    size_t number);
    const void *user;
    bool overwrites; /* the slices' tasks together write all of the datum */
};

enum { STFI_RECENT_SLICINGS = 2 * STF_MAX_LOOP_PARAMS };

/* Loops that cut a datum alike share its slices. A part then waits only for the same part of the
 * loop before, and can be fused with it. All zero is none. */
struct stfi_recent_slicings {
    stf_data of[STFI_RECENT_SLICINGS];
    unsigned next;
};

/* Gives a slicing with those slices: one of the pending epoch's, unless `recent` is NULL, or else a
 * new one. It may grow the table, and returns the null handle when out of memory. */
stf_data stfi_slicing_begin(struct stfi_table *table, struct stfi_recent_slicings *recent,
                            const struct stfi_slicing_request *request);

stf_data stfi_slice(const struct stfi_table *table, stf_data slicing, size_t number);

/* Ends a slicing with its slices, or a workspace that is new in this call. Takes a handle that is
 * null or has ended too. */
void stfi_slicing_end(struct stfi_table *table, stf_data handle);

#endif
