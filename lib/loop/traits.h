/* What the key says about a loop's box. */
#ifndef STF_LIB_LOOP_TRAITS_H
#define STF_LIB_LOOP_TRAITS_H

#include "lib/ir/frame.h"

/* A box that comes back after more others than this gets a new number, which only costs fusion. */
enum { STFI_RECENT_BOXES = 16 };

/* Numbers the boxes of an epoch's loops, so that the key says which are equal and not how large.
 * All zero before an epoch's first loop. */
struct stfi_boxes {
    uint32_t count;
    uint32_t first_valid;
    stf_box recent[STFI_RECENT_BOXES];
};

/* After a datum's origin has moved: equal indices then no longer mean the same element. */
static inline void stfi_boxes_forget(struct stfi_boxes *boxes) {
    boxes->first_valid = boxes->count;
}

/* Finishes the traits that stfi_frame_fill has started. */
void stfi_traits_finish(struct stfi_loop_traits *traits, const struct stfi_frame *frame,
                        const stf_arg *args, struct stfi_boxes *boxes, bool is_in_region);

/* Those of a call on small packed data, with the first index fastest. */
struct stfi_loop_traits stfi_typical_traits(const struct stfi_description *description);

#endif
