/* The elements near a point: whether a call's data hold them, and what the key says about how the
 * box lies in those data. */
#ifndef STF_LIB_LOOP_NEIGHBOURHOODS_H
#define STF_LIB_LOOP_NEIGHBOURHOODS_H

#include "lib/data/datum.h"
#include "lib/ir/frame.h"

/* Whether a point touches only the elements at its own indices. */
static inline bool stfi_param_is_at_point(stf_param_kind kind) {
    return stfi_param_is_local(kind) && kind != STF_PARAM_NEAR;
}

/* A loop with one index sees packed per-element data of a higher rank as one row. */
static inline bool stfi_is_seen_flat(stf_param_kind kind, unsigned rank,
                                     const struct stfi_datum *datum) {
    return rank == 1 && stfi_param_is_each(kind) && datum->layout.rank > 1 && datum->layout.packed;
}

/* An indexed argument of a call, whose box is in the frame. */
struct stfi_local_use {
    struct stfi_frame *frame;
    struct stfi_loop_traits *traits;
    const stf_param *param;
    const struct stfi_datum *datum;
    stf_indexing_ *at;
};

/* Checks that the datum holds the box and the parameter's reach around it. Sets *covered if the box
 * is all of the datum. It changes the indexing of a datum that the loop sees as flat. */
stf_status stfi_fit_box(const struct stfi_local_use *use, bool *covered, struct stfi_error *error);

/* Likewise for a parameter with STF_BY, whose indexing it changes to go by the loop's indices. */
stf_status stfi_fit_by(const struct stfi_local_use *use, bool *covered, struct stfi_error *error);

/* For a stencil: first for its box, and then for each indexed argument once that has been fitted.
 */
void stfi_begin_geometry(const struct stfi_frame_head *head, struct stfi_loop_traits *traits);
void stfi_note_geometry(const struct stfi_local_use *use);

#endif
