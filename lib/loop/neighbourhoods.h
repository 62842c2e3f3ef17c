/* The elements near a point: whether a loop's text keeps to what it declares about them, whether a
 * call's data hold them, and what the key says about how the box lies in those data. */
#ifndef STF_LIB_LOOP_NEIGHBOURHOODS_H
#define STF_LIB_LOOP_NEIGHBOURHOODS_H

#include "lib/codegen/tokens.h"
#include "lib/data/datum.h"
#include "lib/ir/frame.h"

/* Whether the body may get a pointer to the array, which the declaration would not bound. These err
 * towards yes. */
bool stfi_body_hides_array(const struct stfi_tokens *body, const char *name);

/* The same for the STF_ARRAY_PARAMs of any functions among the definitions. */
bool stfi_helpers_hide_array(const struct stfi_tokens *definitions);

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

/* For a stencil: first for its box, and then for each indexed argument once that has been fitted.
 */
void stfi_begin_geometry(const struct stfi_frame_head *head, struct stfi_loop_traits *traits);
void stfi_note_geometry(const struct stfi_local_use *use);

#endif
